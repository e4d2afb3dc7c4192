"""Playing a set of openings from every seat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tron_agents._arena.openings import Openings
from tron_agents._external import External
from tron_agents._specs import Spec, make
from tron_agents._table import Table, is_shared
from tron_env import BatchEnv
from tron_env._game import Game
from tron_env._jit import Array
from tron_env._random import MAX_SEED

NO_MOVE = -2  # in `Played.moves`: the seat was not active


@dataclass(frozen=True)
class Job:
    """Each opening is played once for each rotation of the `lineup` round the seats."""

    game: Game
    agents: Sequence[Spec]
    lineup: Sequence[int]  # for each seat in the first rotation, one of `agents`
    openings: Openings
    seed: int
    limits: tuple[float | None, float | None]  # for programs: ms a move, and for the first

    def seating(self) -> Array:
        """[G, P] indices of `agents`, for the G = K x P games."""
        rotations = [np.roll(self.lineup, shift) for shift in range(len(self.lineup))]
        return np.tile(rotations, (len(self.openings.numbers), 1))

    def seeds(self) -> Array:
        """[G] They depend on the opening alone, so how a match is split into jobs does not show."""
        players = len(self.lineup)
        first = int(np.random.SeedSequence(self.seed).generate_state(1, np.uint64)[0]) % (
            MAX_SEED // 2
        )
        return np.ravel(first + self.openings.numbers[:, None] * players + np.arange(players))


@dataclass(frozen=True)
class Played:
    returns: Array  # [G, P]
    faults: dict[tuple[int, int], str]  # what an agent did wrong, by (game, seat)
    steps: Array  # [G]
    moves: Array  # int16 [sum of steps, P], game after game: an action, FORFEIT or NO_MOVE


def play(job: Job) -> Played:
    agents = [make(spec) for spec in job.agents]
    agents = [a.with_limits(*job.limits) if isinstance(a, External) else a for a in agents]
    states = np.repeat(job.openings.states, len(job.lineup))
    seating, seeds, like = job.seating(), job.seeds(), job.game.options_like(states[:1])
    # Agents that get a copy for each game may be processes, so their games go one at a time.
    size = len(states) if all(map(is_shared, agents)) else 1
    env = BatchEnv(size, job.game.name, autoreset=False, observe=False, illegal="lose", **like)
    parts = []
    for first in range(0, len(states), size):
        part = slice(first, first + size)
        env._load(states[part], seeds[part], job.openings.map_name)
        parts.append(_play_out(Table(env, agents, referee=True), seating[part]))
    faults = {
        (k * size + int(i), int(seat)): message
        for k, played in enumerate(parts)
        for (i, seat), message in played.faults.items()
    }
    returns, steps, moves = (
        np.concatenate([getattr(played, name) for played in parts])
        for name in ("returns", "steps", "moves")
    )
    return Played(returns, faults, steps, moves)


def _play_out(table: Table, seating: Array) -> Played:
    env, every = table.env, np.ones(len(seating), bool)
    movers, moves = [], []
    try:
        table.seat(every, seating)
        while len(running := np.flatnonzero(env._states["active"])):
            actions = np.full(seating.shape, NO_MOVE, np.int16)
            table.act(actions)
            table.step(actions)
            movers.append(running)
            moves.append(actions[running])
    finally:
        table.leave(every)
    games = np.concatenate(movers)
    by_game = np.concatenate(moves)[np.argsort(games, kind="stable")]
    return Played(env._states["returns"].copy(), table.faults, np.bincount(games), by_game)
