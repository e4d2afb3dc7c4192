"""`tournament`: a round robin with Elo ratings."""

import contextlib
import itertools
import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Unpack

import numpy as np

from tron_agents._arena.pairing import Pairing
from tron_agents._arena.schedule import MAX_GAMES, Schedule
from tron_agents._arena.seatings import Lineup
from tron_agents._arena.settings import Progress, Settings
from tron_agents._arena.stats.elo import fit
from tron_agents._arena.stats.intervals import first_distinct
from tron_agents._core.batch_agent import BatchAgent
from tron_agents._registry.built_in import LEVELS
from tron_agents._registry.specs import Spec
from tron_env import InputError
from tron_env._core.options import GameOptions
from tron_env._jit import Array
from tron_env._util.files import expand_path
from tron_env._util.memory import check_memory
from tron_env._util.validate import check_int

MAX_AGENTS = 64
ANCHOR = "intermediate"
_BYTES_PER_PAIR = 40  # for each opening and each pair of agents, while the ratings are fitted


@dataclass(frozen=True)
class Rating:
    """One agent's result in a tournament.

    Attributes:
        name: Its name. Agents with the same name are numbered.
        elo: Its Bradley-Terry rating on the Elo scale.
        ci95: The 95% confidence interval of `elo`.
        score: Its share of the points against all its opponents.
        games: The number of games that it played.
        faults: The number of its errors, timeouts and illegal actions.
        errors: The first few distinct messages of those faults.
        against: Its score against each agent; None for itself and those that it did not meet.
        by_map: Its score on each map.
        openings: Its score in each opening.
    """

    name: str
    elo: float
    ci95: tuple[float, float]
    score: float
    games: int
    faults: int
    errors: tuple[str, ...]
    against: tuple[float | None, ...]
    by_map: tuple[float, ...]
    openings: tuple[float, ...]


@dataclass(frozen=True)
class TournamentResult:
    """The result of `tournament`.

    Attributes:
        games: The total number of games.
        agents: Each agent's rating, in the order given.
        anchor: The name of the agent that is rated 1500, or None if the mean is.
        facts: Metadata, as in `MatchResult`.
    """

    games: int
    agents: tuple[Rating, ...]
    anchor: str | None
    facts: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values.

        Returns:
            What `tron tournament --json` prints.
        """
        agents = list(map(asdict, self.agents))
        return {**self.facts, "games": self.games, "anchor": self.anchor, "agents": agents}


def tournament(
    agents: Sequence[Spec],
    out: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    gauntlet: bool = False,
    game: str | None = None,
    games: int | None = None,
    seed: int = 0,
    move_ms: float | None = None,
    first_move_ms: float | None = None,
    workers: int | None = 1,
    ray: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[GameOptions],
) -> TournamentResult:
    """Rate agents by a round robin, in which every group of `players` agents plays a match.

    With `teams=2` every pair does, and each of the two plays both seats of a team.

    Args:
        agents: A list of 2 to 64 specs or agents.
        out: A folder in which the games are stored as they end.
        resume: Play only the games that `out` lacks.
        gauntlet: Play only the groups that hold the first agent.
        game: As in `match`.
        games: As in `match`, for each group.
        seed: As in `match`.
        move_ms: As in `match`.
        first_move_ms: As in `match`.
        workers: As in `match`.
        ray: As in `match`.
        progress: As in `match`.
        **options: The game's options, such as `map` and `players`.

    Returns:
        The ratings and the cross table.

    Raises:
        InputError: As in `match`, or if `out` is in use, holds files but `resume` is false, or was
            begun with other arguments or before an agent's code or weights changed.
    """
    from tron_agents._arena import store

    if not isinstance(agents, list | tuple) or not 2 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"a tournament takes a list of 2 to {MAX_AGENTS} agents")
    if resume and out is None:
        raise InputError("resume needs `out`, the folder of the tournament")
    settings = Settings(game, games, seed, move_ms, first_move_ms, workers, ray, progress, options)
    made = settings.make_agents(agents)
    folder = None if out is None else expand_path(out)
    begun = store.begun_in(folder) if folder and resume else None
    if begun:
        version = begun.weights_version
        made = [agent.pinned(version) if isinstance(agent, BatchAgent) else agent for agent in made]
    schedule = Schedule(made, settings.with_defaults(made))
    schedule.names = _distinct(schedule.names)
    if begun:
        schedule.games_per_opening = begun.games_per_opening
        schedule.map_numbers = begun.map_numbers
    sides = len(schedule.teams)
    if not gauntlet:  # for one opening, before the line-ups are listed
        check_int("the games in all", math.perm(len(made), sides), 0, MAX_GAMES)
    pairings = schedule.plan(_lineups(len(made), sides, gauntlet))
    size = schedule.count * len(made) ** 2 * _BYTES_PER_PAIR
    check_memory("the ratings", size, "play fewer games, or rate fewer agents")
    with contextlib.ExitStack() as stack:
        save = folder and stack.enter_context(store.claim(folder, schedule, resume))
        for played in stack.enter_context(contextlib.closing(schedule.play())):
            if save:
                save(played)
    return _rated(schedule, pairings)


def _distinct(names: list[str]) -> list[str]:
    counts = Counter[str]()
    distinct = []
    for name in names:
        counts[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name} #{counts[name]}")
    return distinct


def _lineups(agents: int, players: int, gauntlet: bool) -> list[Lineup]:
    """With fewer agents than seats, each in turn takes the spare ones."""
    if agents < players:
        return [(*range(agents), *[spare] * (players - agents)) for spare in range(agents)]
    groups = itertools.combinations(range(agents), players)
    return [group for group in groups if group[0] == 0 or not gauntlet]


def _points(pairings: list[Pairing], agents: int) -> Array:
    """[openings, i, j] the points of i against j. A free-for-all counts for each pair in it."""
    points = np.zeros((len(pairings[0].returns), agents, agents))
    for pairing in pairings:
        for returns, seating in zip(pairing.returns.swapaxes(0, 1), pairing.seatings, strict=True):
            for (a, i), (b, j) in itertools.permutations(enumerate(seating), 2):
                if i != j:
                    points[:, i, j] += (np.sign(returns[:, a] - returns[:, b]) + 1) / 2
    return points


def _rated(schedule: Schedule, pairings: list[Pairing]) -> TournamentResult:
    names = schedule.names
    maps = len(schedule.maps)
    anchor = next((k for k, name in enumerate(names) if name in (ANCHOR, LEVELS[ANCHOR])), None)
    points = _points(pairings, len(names))
    meetings = points + points.swapaxes(1, 2)
    elos, halves = fit(points, anchor)
    rows = []
    for k, (name, elo, half) in enumerate(zip(names, elos.tolist(), halves.tolist(), strict=True)):
        errors = [text for pairing in pairings for text in pairing.errors_of(k)]
        scores = points[:, k].sum(axis=1) / meetings[:, k].sum(axis=1)
        taken = zip(
            points[:, k].sum(axis=0).tolist(), meetings[:, k].sum(axis=0).tolist(), strict=True
        )
        rows.append(
            Rating(
                name,
                elo,
                (elo - half, elo + half),
                float(scores.mean()),
                sum(pairing.games for pairing in pairings if k in pairing.lineup),
                len(errors),
                first_distinct(errors),
                tuple(won / met if met else None for won, met in taken),
                tuple(float(scores[first::maps].mean()) for first in range(maps)),
                tuple(scores.tolist()),
            )
        )
    games = sum(pairing.games for pairing in pairings)
    anchored = None if anchor is None else names[anchor]
    return TournamentResult(games, tuple(rows), anchored, schedule.facts())
