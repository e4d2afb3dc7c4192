"""A schedule: line-ups of agents that all play the same openings, split into jobs."""

import contextlib
import functools
import itertools
import math
import platform
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from tron_agents._arena import runner
from tron_agents._arena.openings import SUITE_VERSION, Openings, fair_setups, joined, openings
from tron_agents._arena.pairing import Pairing
from tron_agents._arena.runner import Job, Played
from tron_agents._arena.seatings import Lineup, by_seat, permutations
from tron_agents._arena.settings import Settings
from tron_agents._core.agent import Agent
from tron_agents._core.batch_agent import BatchAgent
from tron_agents._core.built_in import traits
from tron_agents._parallel.pool import check_workers, cores, map_jobs
from tron_agents._replays.replay import Replay
from tron_env import Position
from tron_env._core.game import find_game
from tron_env._core.hooks import players_of
from tron_env._core.rng import check_seed
from tron_env._util.memory import check_memory
from tron_env._util.validate import check_int

MAX_GAMES = 10_000_000
DEFAULT_GAMES = 100
_JOB_SECONDS = 1.0
_MAX_JOB_GAMES = 4096
_MOVES_PER_GAME = 50  # an estimate, for each seat
_MIN_PARALLEL_SECONDS = 5.0
_MAX_REPEAT_SHARE = 0.1
_OPENING_COPIES = 4  # by map, joined, in a job, and one while they are sorted or drawn again


def unequal_sight(radii: Mapping[str, int | None]) -> Iterator[str]:
    """A note, if agents that see the whole state meet agents with a radius."""
    whole = [name for name, radius in radii.items() if radius is None]
    limited = [f"{name} (radius {radius})" for name, radius in radii.items() if radius]
    if whole and limited:
        yield f"the whole state is seen by {', '.join(whole)}, but not by {', '.join(limited)}"


class Schedule:
    """With `suite`, the openings are those of the evaluation suite, whatever the seed."""

    def __init__(self, agents: Sequence[Agent], settings: Settings, suite: bool = False) -> None:
        assert settings.game is not None
        self.agents = agents
        self.names = [agent.name for agent in agents]
        self.settings = settings
        self.game = find_game(settings.game)
        self.seed = check_seed(settings.seed)
        self._suite = suite
        suite_options = self.game.suite if suite else {}
        with warnings.catch_warnings(record=True, action="always") as caught:
            self._setups = fair_setups(self.game, {**suite_options, **settings.options})
        for one in caught:  # Such as of skipped maps. They belong in the results too.
            warnings.warn(one.message, stacklevel=3)
        self.players = players_of(self._setups[0].state)
        self.teams = self.game.teams(self._setups[0].state)  # Without teams, each seat is one.
        self.count = 0  # of the openings
        # How the arguments become openings. A resumed tournament sets both before `plan`.
        self.games_per_opening = 0  # by which `games` is divided
        self.map_numbers: list[int] = []  # the maps that take turns, by their places among all
        self.maps: list[str] = []
        self.pairings: dict[Lineup, Pairing] = {}
        self.warnings = [*(str(one.message) for one in caught), *settings.warnings(agents)]
        self._openings: list[Openings] = []

    def opening(self, number: int) -> Position:
        k, map_index = divmod(number, len(self._openings))
        part = self._openings[map_index]
        return Position(self.game, part.states[k : k + 1], part.map_name)

    def plan(self, groups: Sequence[Sequence[int]], may_stop: bool = False) -> list[Pairing]:
        """Check the limits, and then make the openings.

        Each group has an agent for each team or seat, and all have equally many seatings.
        """
        lineups = [by_seat(group, self.teams) for group in groups]
        per_opening = len(permutations(lineups[0], self.names, self.teams))
        unit = self.games_per_opening = self.games_per_opening or per_opening
        if self.settings.games is None:  # Enough for every map, and equally many on each.
            tours = math.ceil(DEFAULT_GAMES / (len(self._setups) * len(self.teams)))
            self.count = tours * len(self._setups)
        else:
            self.count = math.ceil(check_int("games", self.settings.games, 1, MAX_GAMES) / unit)
        self.map_numbers = self._chosen_maps(may_stop)
        setups = [self._setups[number] for number in self.map_numbers]
        self.maps = [setup.names[0] for setup in setups]
        check_int("the games in all", len(lineups) * self.count * per_opening, 1, MAX_GAMES)
        largest = max(setup.state.itemsize for setup in setups)
        size = _OPENING_COPIES * self.count * largest
        check_memory("the openings", size, "play fewer games at a time")
        self._openings = openings(setups, self.count, None if self._suite else self.seed)
        for agent, number in itertools.product(self.agents, range(len(self.maps))):
            traits(agent).check(self.opening(number))
        self.pairings = {
            lineup: Pairing(lineup, permutations(lineup, self.names, self.teams), self.count)
            for lineup in lineups
        }
        return list(self.pairings.values())

    def keep_first(self, openings: int) -> None:
        """For a match that stops early."""
        del self.maps[openings:]
        for pairing in self.pairings.values():
            pairing.keep_first(openings)

    def play(self) -> Generator[Played, None, None]:
        """Play the openings that the pairings still lack, earliest first, and record them."""
        jobs = [job for pairing in self.pairings.values() for job in self._jobs(pairing)]
        jobs.sort(key=lambda job: job.openings.numbers[0])
        total = sum(pairing.games for pairing in self.pairings.values())
        done = total - sum(job.games for job in jobs)
        results = map_jobs(runner.play, self.agents, jobs, self._workers(jobs), self.settings.ray)
        with contextlib.closing(results):
            for _, played in results:
                self.pairings[played.lineup].record(played)
                done += len(played.steps)
                yield played
                if self.settings.progress:
                    self.settings.progress(done, total)

    def facts(self) -> dict[str, Any]:
        """The metadata that reproduces the games, and any warnings about them."""
        packages = {name: version(name) for name in ("tron-env", "numba", "numpy")}
        options = self.settings.options
        weights = [traits(agent).weights_digest(self.game.name) for agent in self.agents]
        return {
            "versions": {**packages, "python": platform.python_version()},
            "game": self.game.name,
            "players": self.players,
            "options": {k: v for k, v in options.items() if k not in ("map", "players")},
            "maps": self.maps,  # opening k is on map k modulo their number
            "suite": SUITE_VERSION if self._suite else None,
            "seed": self.seed,
            "weights": {name: one for name, one in zip(self.names, weights, strict=True) if one},
            **({"radius": self._radii} if any(self._radii.values()) else {}),
            "warnings": list(dict.fromkeys([*self.warnings, *self._warnings()])),
        }

    def replays(self, jobs: Sequence[Played]) -> Iterator[Replay]:
        """The games that count, by pairing and then by opening."""
        places = {(one.lineup, int(n)): (one, k) for one in jobs for k, n in enumerate(one.numbers)}
        for lineup, pairing in self.pairings.items():
            for number in range(len(pairing.returns)):
                played, k = places[lineup, number]
                yield from played.replays(k, self.opening(number), self.names)

    def examples(self, pairing: Pairing) -> tuple[Replay, ...]:
        """The games of one opening: the longest of the first job."""
        played = pairing.first_job
        assert played is not None
        counted = played.numbers < len(pairing.returns)
        k = int((played.steps[:: len(played.seatings)] * counted).argmax())
        return tuple(played.replays(k, self.opening(played.numbers[k]), self.names))

    @functools.cached_property
    def _joined(self) -> list[Openings]:
        return joined(self.game, self._openings)

    @property
    def _radii(self) -> dict[str, int | None]:
        return {name: traits(one).radius for name, one in zip(self.names, self.agents, strict=True)}

    def _chosen_maps(self, may_stop: bool) -> list[int]:
        """Unless all maps get their turn, those that do are a random sample."""
        total = len(self._setups)
        if len(self.map_numbers) == min(self.count, total) and max(self.map_numbers) < total:
            return self.map_numbers
        order = np.random.default_rng(0 if self._suite else self.seed).permutation(total)
        numbers: list[int] = order[: self.count].tolist()
        return numbers if may_stop else sorted(numbers)

    def _warnings(self) -> Iterator[str]:
        yield from unequal_sight(self._radii)
        if len(self.maps) < len(self._setups):
            yield (
                f"the games cover a random {len(self.maps):,} of the {len(self._setups):,} maps; "
                "play more games for all"
            )
        keys = np.zeros(self.count, np.int64)
        for part in self._openings:
            keys[part.numbers] = part.keys
        for pairing in self.pairings.values():
            for agent, text in sorted(pairing.late_errors.items()):
                yield f"{self.names[agent]} raised after its last turn, which lost no game: {text}"
            repeats = pairing.repeats(keys)
            games = pairing.games
            if repeats > _MAX_REPEAT_SHARE * games:
                names = " and ".join(self.names[k] for k in dict.fromkeys(pairing.lineup))
                yield (
                    f"{repeats:,} of the {games:,} games of {names} repeat another move for move, "
                    "so they say less than their number suggests; vary the maps or the agents"
                )

    def _workers(self, jobs: Sequence[Job]) -> int:
        """If none were asked for: every core, if the games take long enough to gain by it."""
        if self.settings.workers is not None:
            return check_workers(self.settings.workers)
        seconds = sum(self._seconds(job.lineup) * job.games for job in jobs)
        return cores() if self.settings.ray or seconds > _MIN_PARALLEL_SECONDS else 1

    def _seconds(self, lineup: Lineup) -> float:
        """The estimated time for one game."""
        return _MOVES_PER_GAME * sum(traits(self.agents[k]).seconds_per_move for k in lineup)

    def _jobs(self, pairing: Pairing) -> Iterator[Job]:
        fitting = min(_JOB_SECONDS / self._seconds(pairing.lineup), _MAX_JOB_GAMES)
        size = max(1, int(fitting / len(pairing.seatings)))
        # Only a user's own `Agent` can see the name of a map.
        is_ours = all(isinstance(self.agents[k], BatchAgent) for k in pairing.lineup)
        for part in self._joined if is_ours else self._openings:
            # The seatings that each has, as bits. Only in an upgraded tournament are they a part.
            bits = 1 << np.arange(len(pairing.seatings))
            finished = pairing.finished[part.numbers] @ bits
            for done in np.setdiff1d(finished, bits.sum()):
                seatings = pairing.seatings[done & bits == 0]
                left = np.flatnonzero(finished == done)
                for first in range(0, len(left), size):
                    chosen = part[left[first : first + size]]
                    yield Job(self.game, pairing.lineup, seatings, chosen, self.seed)
