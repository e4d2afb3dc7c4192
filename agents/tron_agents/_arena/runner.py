"""Playing a set of openings from every seat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tron_agents._arena.openings import Openings
from tron_agents._core.agent import Agent
from tron_agents._core.replay import Replay
from tron_agents._core.seating import Seating, is_shared
from tron_env import BatchEnv, Position
from tron_env._internal import MAX_SEED, Array, Game, engine_of

INACTIVE = -2  # in `Played.moves`: the seat was not active
Lineup = tuple[int, ...]  # for each seat in the first rotation, the number of an agent


def rotations(lineup: Lineup) -> Array:
    """[P, P] the agent in each seat, for each of an opening's games."""
    return np.array([np.roll(lineup, shift) for shift in range(len(lineup))])


@dataclass(frozen=True)
class Job:
    game: Game
    lineup: Lineup
    openings: Openings
    seed: int

    def seeds(self) -> Array:
        """[G] They depend on the opening's number, and not on how games are split into jobs."""
        players = len(self.lineup)
        sequence = np.random.SeedSequence(self.seed)
        first = int(sequence.generate_state(1, np.uint64)[0]) % (MAX_SEED // 2)
        return np.ravel(first + self.openings.numbers[:, None] * players + np.arange(players))


@dataclass(frozen=True)
class Played:
    """The G = K x P games of K openings, opening after opening."""

    lineup: Lineup
    numbers: Array  # [K]
    seeds: Array  # [G]
    returns: Array  # [G, P]
    faults: list[tuple[int, int, str]]  # a game, a seat, and its agent's error
    steps: Array  # [G]
    moves: Array  # int16 [sum of steps, P], game after game: an action, FORFEIT or INACTIVE

    def replays(self, k: int, start: Position, names: Sequence[str]) -> Iterator[Replay]:
        """The games of the k-th opening here."""
        first = k * len(self.lineup)
        offset = int(self.steps[:first].sum())
        for i, agent_ids in enumerate(rotations(self.lineup), first):
            rows = self.moves[offset : offset + self.steps[i]].tolist()
            offset += self.steps[i]
            moves = tuple(tuple(action for action in row if action != INACTIVE) for row in rows)
            yield Replay(start, tuple(names[a] for a in agent_ids), int(self.seeds[i]), moves)

    def fingerprints(self) -> Array:
        """[G] a hash of each game's moves."""
        firsts = np.cumsum(self.steps) - self.steps
        keys = np.random.default_rng(0).integers(1 << 62, size=(self.steps.max(), len(self.lineup)))
        weights = keys[np.arange(len(self.moves)) - np.repeat(firsts, self.steps)]
        return np.add.reduceat(((self.moves + 3) * weights).sum(axis=1), firsts)


def play(agents: Sequence[Agent], job: Job) -> Played:
    """Play each opening once for each rotation of the line-up around the seats."""
    present, lineup = np.unique(job.lineup, return_inverse=True)
    agents = [agents[k] for k in present]
    openings = job.openings
    states = np.repeat(openings.states, len(lineup))
    seeds = job.seeds()
    agent_ids = np.tile(rotations(tuple(lineup)), (len(openings.numbers), 1))
    # Agents that get a copy for each game may be processes, so their games go one at a time.
    size = len(states) if all(map(is_shared, agents)) else 1
    like = job.game.options_like(states[:1])
    env = BatchEnv(size, job.game.name, autoreset=False, observe=False, **like)
    parts = []
    faults = []
    for first in range(0, len(states), size):
        part = slice(first, first + size)
        seating = Seating(env, agents, referee=True)
        engine_of(env).load(states[part], seeds[part], openings.map_name)
        parts.append(_play_out(seating, agent_ids[part]))
        faults += [(first + i, seat, text) for (i, seat), text in seating.faults.items()]
    returns, steps, moves = map(np.concatenate, zip(*parts, strict=True))
    return Played(job.lineup, openings.numbers, seeds, returns, faults, steps, moves)


def _play_out(seating: Seating, agent_ids: Array) -> tuple[Array, Array, Array]:
    states = seating.engine.states
    every = np.ones(len(agent_ids), bool)
    movers = []
    moves = []
    try:
        seating.seat(every, agent_ids)
        while len(running := np.flatnonzero(~states.over)):
            actions = np.full(agent_ids.shape, INACTIVE, np.int16)
            seating.act(actions)
            seating.step(actions)
            movers.append(running)
            moves.append(actions.take(running, axis=0))
    finally:
        seating.leave(every)
    games = np.concatenate(movers)
    order = np.argsort(games.astype(np.min_scalar_type(len(agent_ids))), kind="stable")
    return states.returns, np.bincount(games), np.concatenate(moves).take(order, 0)
