"""`tournament`: many agents, rated."""

import contextlib
import itertools
import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tron_agents._arena.pairing import Pairing
from tron_agents._arena.runner import Lineup
from tron_agents._arena.schedule import MAX_GAMES, Progress, Schedule, seated, setting
from tron_agents._arena.stats.elo import fit
from tron_agents._registry.built_in import LEVELS
from tron_agents._registry.specs import Spec
from tron_env import InputError
from tron_env._internal import Array, check_int, check_memory

MAX_AGENTS = 64
ANCHOR = "intermediate"
_BYTES_A_MEETING = 40  # for each opening and each two agents, while the ratings are fitted


@dataclass(frozen=True)
class Rating:
    name: str
    elo: float
    ci95: tuple[float, float]
    score: float  # its share of the points in all its meetings
    games: int
    faults: int
    errors: tuple[str, ...]  # the first few different messages behind `faults`
    against: tuple[float | None, ...]  # its row of the cross table; None where two did not meet
    by_map: tuple[float, ...]  # its score on each of the maps
    openings: tuple[float, ...]  # its score in each


@dataclass(frozen=True)
class TournamentResult:
    games: int
    agents: tuple[Rating, ...]  # in the order given
    anchor: str | None  # who is at 1500; else the mean is
    facts: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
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
    **options: Any,
) -> TournamentResult:
    """Every group of `players` agents plays a `match`; in a `gauntlet`, those with the first.

    With `out`, games are stored there as they end, and `resume` plays only those that are missing.
    """
    from tron_agents._arena import store  # Bots start faster without pydantic.

    if not isinstance(agents, list | tuple) or not 2 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"a tournament takes a list of 2 to {MAX_AGENTS} agents")
    if resume and out is None:
        raise InputError("resume needs `out`, the folder of the tournament")
    made = seated(agents, move_ms, first_move_ms)
    game, options = setting(made, game, options)
    contest = Schedule(made, game, games, seed, options)
    contest.names = _distinct(contest.names)
    check_int(
        "the games in all", math.comb(len(made), contest.players) * contest.players, 0, MAX_GAMES
    )
    size = contest.count * len(made) ** 2 * _BYTES_A_MEETING
    check_memory("the ratings", size, "play fewer games, or rate fewer agents")
    pairings = contest.schedule(_lineups(len(made), contest.players, gauntlet))
    with contextlib.ExitStack() as stack:
        if out is not None:
            stack.enter_context(store.claim(Path(out), contest, [move_ms, first_move_ms], resume))
        for played in stack.enter_context(contextlib.closing(contest.play(workers, ray, progress))):
            if out is not None:
                store.save(Path(out), played)
    return _rated(contest, pairings)


def _distinct(names: list[str]) -> list[str]:
    seen, distinct = Counter[str](), []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return distinct


def _lineups(agents: int, players: int, gauntlet: bool) -> list[Lineup]:
    """With fewer agents than seats, each in turn takes the spare ones."""
    if agents < players:
        return [(*range(agents), *[spare] * (players - agents)) for spare in range(agents)]
    groups = itertools.combinations(range(agents), players)
    return [group for group in groups if group[0] == 0 or not gauntlet]


def _points(pairings: list[Pairing], agents: int) -> Array:
    """[openings, i, j] what i took from j: a game of several is a meeting of each two in it."""
    points = np.zeros((len(pairings[0].returns), agents, agents))
    for pairing in pairings:
        for returns, seating in zip(pairing.returns.swapaxes(0, 1), pairing.seating, strict=True):
            for (a, i), (b, j) in itertools.permutations(enumerate(seating), 2):
                points[:, i, j] += (i != j) * (np.sign(returns[:, a] - returns[:, b]) + 1) / 2
    return points


def _rated(contest: Schedule, pairings: list[Pairing]) -> TournamentResult:
    names, maps = contest.names, len(contest.maps)
    anchor = next((k for k, name in enumerate(names) if name in (ANCHOR, LEVELS[ANCHOR])), None)
    points = _points(pairings, len(names))
    meetings, (elos, halves) = points + points.swapaxes(1, 2), fit(points, anchor)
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
                sum(pairing.fingerprints.size for pairing in pairings if k in pairing.lineup),
                len(errors),
                tuple(dict.fromkeys(errors))[:5],
                tuple(won / met if met else None for won, met in taken),
                tuple(float(scores[first::maps].mean()) for first in range(maps)),
                tuple(scores.tolist()),
            )
        )
    games = sum(pairing.fingerprints.size for pairing in pairings)
    anchored = None if anchor is None else names[anchor]
    return TournamentResult(games, tuple(rows), anchored, contest.facts())
