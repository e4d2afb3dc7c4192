"""A contest: line-ups of agents that all play the same openings, split into jobs."""

import contextlib
import itertools
import math
import platform
from collections.abc import Callable, Generator, Iterator, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from tron_agents._arena import runner
from tron_agents._arena.openings import SUITE_VERSION, Openings, fair_setups, openings
from tron_agents._arena.pairing import Pairing
from tron_agents._arena.runner import Job, Lineup, Played
from tron_agents._core.agent import Agent
from tron_agents._core.built_in import traits
from tron_agents._core.replay import Replay
from tron_agents._external.agent import External
from tron_agents._parallel.pool import check_workers, cores, map_jobs
from tron_agents._registry.specs import Spec, make
from tron_env import Position
from tron_env._internal import (
    DEFAULT_GAME,
    check_int,
    check_memory,
    check_seed,
    find_game,
    players_of,
)

MAX_GAMES = 10_000_000
DEFAULT_GAMES = 100
_JOB_SECONDS, _MOVES_A_GAME, _MAX_JOB_GAMES = 1.0, 50, 4096
_WORTH_PROCESSES_SECONDS = 5.0
_TOO_MANY_REPEATS = 0.1
_COPIES = 3  # of an opening: the contest's, its job's, and one while repeats are tried again

Progress = Callable[[int, int], object]  # called with the games played and the games in all


def seated(specs: Sequence[Spec], move_ms: float | None, first_ms: float | None) -> list[Agent]:
    """The agents, with these limits for those that are programs."""
    agents = [make(spec) for spec in specs]
    return [a.with_limits(move_ms, first_ms) if isinstance(a, External) else a for a in agents]


def setting(
    agents: Sequence[Agent], game: str | None, options: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The game and its options: those given, else those of a trained agent, else the default."""
    home_game, players = next(
        filter(None, (traits(agent).trained_for for agent in agents)), (DEFAULT_GAME, 2)
    )
    trained = {"players": players} if players > 2 and game in (None, home_game) else {}
    given = {"map" if k == "maps" else k: v for k, v in options.items() if v is not None}
    return home_game if game is None else game, {**trained, **given}


class Schedule:
    """With `suite`, the openings are those of the evaluation suite, whatever the seed."""

    def __init__(
        self,
        agents: Sequence[Agent],
        game: str,
        games: int | None,
        seed: int,
        options: dict[str, Any],
        suite: bool = False,
    ) -> None:
        self.game, self.seed, self._suite = find_game(game), check_seed(seed), suite
        self.agents, self.names, self._options = agents, [agent.name for agent in agents], options
        self._setups = fair_setups(self.game, {**(self.game.suite if suite else {}), **options})
        self.players = players_of(self._setups[0].state)
        if games is None:  # Enough for every map, and as many on each.
            tour = len(self._setups) * self.players
            games = math.ceil(DEFAULT_GAMES / tour) * tour
        self.count = math.ceil(check_int("games", games, 1, MAX_GAMES) / self.players)
        self.maps = [setup.names[0] for setup in self._setups[: self.count]]
        self._openings: list[Openings] = []
        self.pairings: dict[Lineup, Pairing] = {}

    def opening(self, number: int) -> Position:
        k, part = number // len(self.maps), self._openings[number % len(self.maps)]
        return Position(self.game, part.states[k : k + 1], part.map_name)

    def schedule(self, lineups: Sequence[Lineup]) -> list[Pairing]:
        """Check the limits, and then make the openings."""
        check_int("the games in all", len(lineups) * self.count * self.players, 1, MAX_GAMES)
        largest = max(setup.state.itemsize for setup in self._setups)
        check_memory("the openings", _COPIES * self.count * largest, "play fewer games at a time")
        self._openings = openings(self._setups, self.count, None if self._suite else self.seed)
        for agent, number in itertools.product(self.agents, range(len(self.maps))):
            traits(agent).check(self.opening(number))
        self.pairings = {lineup: Pairing(lineup, self.count) for lineup in lineups}
        return list(self.pairings.values())

    def play(
        self, workers: int | None, ray: str | None, progress: Progress | None
    ) -> Generator[Played, None, None]:
        """Play the openings that the pairings still lack, the earliest first, and enter them.

        With no `workers`, use every core if the games will take long enough to gain by it.
        """
        jobs = [job for pairing in self.pairings.values() for job in self._jobs(pairing)]
        jobs.sort(key=lambda job: job.openings.numbers[0])
        if workers is None:
            seconds = sum(self._seconds(job.lineup) * len(job.openings.numbers) for job in jobs)
            workers = cores() if ray or seconds > _WORTH_PROCESSES_SECONDS else 1
        else:
            workers = check_workers(workers)
        total = self.count * len(self.pairings)
        done = total - sum(len(job.openings.numbers) for job in jobs)
        with contextlib.closing(map_jobs(runner.play, self.agents, jobs, workers, ray)) as results:
            for _, played in results:
                self.pairings[played.lineup].enter(played)
                done += len(played.numbers)
                yield played
                if progress:
                    progress(done * self.players, total * self.players)

    def facts(self) -> dict[str, Any]:
        """What someone needs to know to play the same games, and to trust them."""
        packages = {name: version(name) for name in ("tron-env", "numba", "numpy")}
        return {
            "versions": {**packages, "python": platform.python_version()},
            "game": self.game.name,
            "players": self.players,
            "options": {k: v for k, v in self._options.items() if k not in ("map", "players")},
            "maps": self.maps,  # opening k is on map k modulo their number
            "suite": SUITE_VERSION if self._suite else None,
            "seed": self.seed,
            "warnings": list(self._warnings()),
        }

    def examples(self, pairing: Pairing) -> tuple[Replay, ...]:
        """The games of one opening, a long one."""
        played = pairing.first_job
        assert played is not None
        counted = played.numbers < len(pairing.returns)
        k = int((played.steps[:: self.players] * counted).argmax())
        return tuple(played.replays(k, self.opening(played.numbers[k]), self.names))

    def _warnings(self) -> Iterator[str]:
        keys = np.zeros(self.count, np.int64)
        for part in self._openings:
            keys[part.numbers] = part.keys
        for pairing in self.pairings.values():
            repeats, games = pairing.repeats(keys), pairing.fingerprints.size
            if repeats > _TOO_MANY_REPEATS * games:
                names = " and ".join(self.names[k] for k in dict.fromkeys(pairing.lineup))
                yield (
                    f"{repeats:,} of the {games:,} games of {names} repeat another move for move, "
                    "so they say less than their number suggests; vary the maps or the agents"
                )

    def _seconds(self, lineup: Lineup) -> float:
        """A guess at the time for one opening."""
        return (
            self.players
            * _MOVES_A_GAME
            * sum(traits(self.agents[k]).seconds_per_move for k in lineup)
        )

    def _jobs(self, pairing: Pairing) -> Iterator[Job]:
        fitting = min(_JOB_SECONDS / self._seconds(pairing.lineup), _MAX_JOB_GAMES / self.players)
        size = max(1, int(fitting))
        for part in self._openings:
            left = np.flatnonzero(~pairing.finished[part.numbers])
            for first in range(0, len(left), size):
                yield Job(self.game, pairing.lineup, part[left[first : first + size]], self.seed)
