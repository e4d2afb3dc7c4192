"""A contest: line-ups of agents that all play the same openings, split into jobs."""

import itertools
import math
import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from tron_agents._arena import referee
from tron_agents._arena.jobs import cores, map_jobs
from tron_agents._arena.openings import SUITE_VERSION, fair_setups, openings
from tron_agents._arena.referee import NO_MOVE, Job, Played
from tron_agents._arena.scores import Score, score
from tron_agents._budget import MAX_MS
from tron_agents._replay import Replay
from tron_agents._specs import Spec, make
from tron_env import Position
from tron_env._errors import real, whole
from tron_env._game import find_game
from tron_env._jit import Array
from tron_env._random import checked_seed
from tron_env._rules import players_of

MAX_GAMES = 10_000_000
MAX_WORKERS = 1024
DEFAULT_GAMES = 100
_JOB_SECONDS, _MOVES_A_GAME, _MAX_JOB_GAMES = 1.0, 50, 2048
_WORTH_PROCESSES_SECONDS = 5.0

Progress = Callable[[int, int], object]  # called with the games played and the games in all


@dataclass(frozen=True)
class Pairing:
    """The games of one line-up, as arrays [openings, rotations, seats]."""

    lineup: Sequence[int]
    returns: Array
    seating: Array
    errors: list[tuple[int, str]]  # the agent and what it did
    replays: list[Replay]  # the games of one opening

    def score_of(self, agent: int, name: str) -> Score:
        errors = [message for culprit, message in self.errors if culprit == agent]
        return score(name, self.returns, self.seating == agent, errors)


class Contest:
    """With `suite`, the openings are those of the evaluation suite, whatever the seed."""

    def __init__(
        self,
        specs: Sequence[Spec],
        game: str,
        games: int | None,
        seed: int,
        options: dict[str, Any],
        limits: tuple[float | None, float | None],
        suite: bool = False,
    ) -> None:
        self.game, self.seed, self._suite = find_game(game), checked_seed(seed), suite
        self._specs, self._options = list(specs), options
        self.agents = [make(spec) for spec in specs]
        setups = fair_setups(self.game, {**(self.game.suite if suite else {}), **options})
        self.players = players_of(setups[0].state)
        if games is None:  # Enough for every map, and as many on each.
            games = (
                math.ceil(DEFAULT_GAMES / (len(setups) * self.players)) * len(setups) * self.players
            )
        self._count = math.ceil(whole("games", games, 1, MAX_GAMES) / self.players)
        self.games = self._count * self.players  # for each line-up
        self._openings = openings(setups, self._count, None if suite else self.seed)
        for agent, part in itertools.product(self.agents, self._openings):
            agent._check(Position(self.game, part.states[:1]))
        move_ms, first_ms = (
            None if ms is None else real(name, ms, 1, MAX_MS)
            for name, ms in zip(("move_ms", "first_move_ms"), limits, strict=True)
        )
        self._limits = move_ms, first_ms

    def facts(self) -> dict[str, Any]:
        """What someone needs to know to play the same games."""
        packages = {name: version(name) for name in ("tron-env", "numba", "numpy")}
        maps = [part.map_name for part in self._openings]
        return {
            "versions": {**packages, "python": platform.python_version()},
            "game": self.game.name,
            "players": self.players,
            "options": {k: v for k, v in self._options.items() if k not in ("map", "players")},
            "maps": maps,  # opening k is on map k modulo their number
            "suite": SUITE_VERSION if self._suite else None,
            "seed": self.seed,
        }

    def play(
        self, lineups: Sequence[Sequence[int]], workers: int | None, progress: Progress | None
    ) -> list[Pairing]:
        """With no `workers`, use every core if the games will take long enough to gain by it."""
        if workers is None:
            seconds = sum(map(self._seconds_a_game, lineups)) * self.games
            workers = cores() if seconds > _WORTH_PROCESSES_SECONDS else 1
        workers = whole("workers", workers, 1, MAX_WORKERS)
        specs = self.agents if workers == 1 else self._specs
        planned = [
            (k, job) for k, lineup in enumerate(lineups) for job in self._jobs(specs, lineup)
        ]
        shape = self._count, self.players, self.players
        pairings = [
            Pairing(one, np.zeros(shape), np.zeros(shape, np.int16), [], []) for one in lineups
        ]
        done = 0
        for index, played in map_jobs(referee.play, [job for _, job in planned], workers):
            self._enter(pairings[planned[index][0]], planned[index][1], played)
            done += len(played.returns)
            if progress:
                progress(done, self.games * len(lineups))
        return pairings

    def _seconds_a_game(self, lineup: Sequence[int]) -> float:
        return _MOVES_A_GAME * sum(self.agents[k]._seconds_a_move for k in lineup)

    def _jobs(self, specs: Sequence[Spec], lineup: Sequence[int]) -> Iterator[Job]:
        games = min(_JOB_SECONDS / self._seconds_a_game(lineup), _MAX_JOB_GAMES)
        size = max(1, int(games) // self.players)
        present = list(dict.fromkeys(lineup))
        agents, seats = [specs[k] for k in present], [present.index(k) for k in lineup]
        for part in self._openings:
            for first in range(0, len(part.numbers), size):
                yield Job(
                    self.game, agents, seats, part[first : first + size], self.seed, self._limits
                )

    def _enter(self, pairing: Pairing, job: Job, played: Played) -> None:
        numbers, shape = job.openings.numbers, (-1, self.players, self.players)
        seating = np.array(list(dict.fromkeys(pairing.lineup)))[job.seating()]
        pairing.returns[numbers] = played.returns.reshape(shape)
        pairing.seating[numbers] = seating.reshape(shape)
        pairing.errors.extend((int(seating[place]), text) for place, text in played.faults.items())
        pairing.errors.sort()
        if numbers[0] == 0:
            pairing.replays.extend(self._longest_opening(job, played, seating))

    def _longest_opening(self, job: Job, played: Played, seating: Array) -> Iterator[Replay]:
        k = int(played.steps[:: self.players].argmax())
        start = Position(self.game, job.openings.states[k : k + 1], job.openings.map_name)
        ends = np.cumsum(played.steps)
        for i in range(k * self.players, (k + 1) * self.players):
            names = tuple(self.agents[agent].name for agent in seating[i])
            moves = played.moves[ends[i] - played.steps[i] : ends[i]].tolist()
            steps = tuple(tuple(action for action in step if action != NO_MOVE) for step in moves)
            yield Replay(start, names, int(job.seeds()[i]), steps)
