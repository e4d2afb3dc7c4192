"""Playing a set of openings in every seating."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tron_agents._arena.openings import Openings
from tron_agents._arena.seatings import Lineup
from tron_agents._core.agent import Agent
from tron_agents._core.seating import Seating, is_shared
from tron_agents._replays.replay import Replay
from tron_env import BatchEnv, Position
from tron_env._core.batch_env import DrivenBatch, engine_of
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.game import Game
from tron_env._core.rng import MAX_SEED
from tron_env._jit import Array

INACTIVE = -2  # in `Played.moves`: the seat was not active


@dataclass(frozen=True)
class Job:
    game: Game
    lineup: Lineup
    seatings: Array  # [R, P]
    openings: Openings
    seed: int

    @property
    def games(self) -> int:
        return len(self.openings.numbers) * len(self.seatings)

    def seeds(self) -> Array:
        """[G] They depend on the opening's number, and not on how games are split into jobs."""
        games = len(self.seatings)
        sequence = np.random.SeedSequence(self.seed)
        first = int(sequence.generate_state(1, np.uint64)[0]) % (MAX_SEED // 2)
        return np.ravel(first + self.openings.numbers[:, None] * games + np.arange(games))


@dataclass(frozen=True)
class Played:
    """The G = K x R games of K openings, opening after opening."""

    lineup: Lineup
    seatings: Array  # [R, P]
    numbers: Array  # [K]
    seeds: Array  # [G]
    returns: Array  # [G, P]
    faults: list[tuple[int, int, str]]  # a game, a seat, and its agent's error
    steps: Array  # [G]
    moves: Array  # int16 [sum of steps, P], game after game: an action, FORFEIT or INACTIVE
    tracebacks: dict[int, str] = field(default_factory=dict)  # the first of each agent; not stored

    def replays(self, k: int, start: Position, names: Sequence[str]) -> Iterator[Replay]:
        """The games of the k-th opening here."""
        games = range(k * len(self.seatings), (k + 1) * len(self.seatings))
        return (self.replay(game, start, names) for game in games)

    def replay(self, game: int, start: Position, names: Sequence[str]) -> Replay:
        rows = self._moves_of(game).tolist()
        moves = tuple(tuple(action for action in row if action != INACTIVE) for row in rows)
        agents = tuple(names[agent] for agent in self.seatings[game % len(self.seatings)])
        faults = tuple(
            (s, text) for s, text in self._errors.get(game, ()) if self.forfeited(game, s)
        )
        return Replay(start, agents, int(self.seeds[game]), moves, faults)

    def forfeited(self, game: int, seat: int) -> bool:
        """An error after a seat's last turn, such as in `on_end`, forfeits nothing."""
        return FORFEIT in self._moves_of(game)[:, seat]

    def _moves_of(self, game: int) -> Array:
        return self.moves[self._offsets[game] : self._offsets[game] + self.steps[game]]

    @functools.cached_property
    def _offsets(self) -> Array:
        offsets: Array = np.cumsum(self.steps) - self.steps
        return offsets

    @functools.cached_property
    def _errors(self) -> dict[int, list[tuple[int, str]]]:
        by_game = itertools.groupby(sorted(self.faults), key=lambda fault: fault[0])
        return {game: [fault[1:] for fault in faults] for game, faults in by_game}

    def fingerprints(self) -> Array:
        """[G] a hash of each game's moves."""
        keys = np.random.default_rng(0).integers(1 << 62, size=(self.steps.max(), len(self.lineup)))
        weights = keys[np.arange(len(self.moves)) - np.repeat(self._offsets, self.steps)]
        return np.add.reduceat(((self.moves + 3) * weights).sum(axis=1), self._offsets)


def play(agents: Sequence[Agent], job: Job) -> Played:
    """Play each opening once in each seating."""
    present = np.unique(job.lineup)
    agents = [agents[k] for k in present]
    openings = job.openings
    states = np.repeat(openings.states, len(job.seatings))
    seeds = job.seeds()
    agent_ids = np.tile(np.searchsorted(present, job.seatings), (len(openings.numbers), 1))
    # Agents that get a copy for each game may be processes, so their games go one at a time.
    size = len(states) if all(map(is_shared, agents)) else 1
    like = job.game.options_like(states[:1])
    env = DrivenBatch(size, job.game.name, like, may_forfeit=True)
    parts = []
    faults = []
    tracebacks: dict[int, str] = {}
    for first in range(0, len(states), size):
        part = slice(first, first + size)
        seating = Seating(env, agents, referee=True)
        engine_of(env).load(states[part], seeds[part], openings.map_name)
        parts.append(_play_out(env, seating, agent_ids[part]))
        faults += [(first + i, seat, text) for (i, seat), text in seating.faults.items()]
        for (i, seat), text in seating.tracebacks.items():
            tracebacks.setdefault(int(present[agent_ids[first + i, seat]]), text)
    returns, steps, moves = map(np.concatenate, zip(*parts, strict=True))
    return Played(
        job.lineup, job.seatings, openings.numbers, seeds, returns, faults, steps, moves, tracebacks
    )


def _play_out(env: BatchEnv, seating: Seating, agent_ids: Array) -> tuple[Array, Array, Array]:
    states = seating.engine.states
    every = np.ones(len(agent_ids), bool)
    movers = []
    moves = []
    try:
        seating.seat(every, agent_ids)
        while len(running := np.flatnonzero(~states.over)):
            actions = np.full(agent_ids.shape, INACTIVE, np.int16)
            seating.act(actions)
            env.step(actions)
            movers.append(running)
            moves.append(actions.take(running, axis=0))
    finally:
        seating.leave(every)
    games = np.concatenate(movers)
    order = np.argsort(games.astype(np.min_scalar_type(len(agent_ids))), kind="stable")
    return states.returns, np.bincount(games), np.concatenate(moves).take(order, 0)
