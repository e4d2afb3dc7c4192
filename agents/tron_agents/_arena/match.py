"""`match` and `evaluate`."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tron_agents._arena.pairing import Pairing
from tron_agents._arena.runner import Played
from tron_agents._arena.schedule import Progress, Schedule, seated, setting
from tron_agents._arena.stats import sprt as sequential
from tron_agents._arena.stats.intervals import Score
from tron_agents._core.replay import Replay, save_replays
from tron_agents._registry.specs import Spec, ladder
from tron_env import InputError
from tron_env._internal import MAX_SEATS, check_float, check_new

SPRT_GAMES = 20_000


@dataclass(frozen=True)
class MatchResult:
    games: int
    agents: tuple[Score, ...]  # in the order given
    sprt: sequential.Verdict | None
    replays: tuple[Replay, ...]  # the games of one opening, a long one
    facts: dict[str, Any]  # versions, game, maps, seed and warnings

    def __str__(self) -> str:
        return "\n".join(map(str, self.agents))

    def to_dict(self) -> dict[str, Any]:
        agents, sprt = list(map(asdict, self.agents)), self.sprt and asdict(self.sprt)
        return {**self.facts, "games": self.games, "agents": agents, "sprt": sprt}


@dataclass(frozen=True)
class Evaluation:
    agent: str
    games: int  # against each opponent
    opponents: tuple[Score, ...]  # the agent's result against each, under the opponent's name
    opponent_faults: tuple[int, ...]
    replays: tuple[Replay, ...]  # one game against each
    facts: dict[str, Any]

    def __str__(self) -> str:
        return "\n".join(f"against {row}" for row in self.opponents)

    def to_dict(self) -> dict[str, Any]:
        rows = zip(self.opponents, self.opponent_faults, strict=True)
        opponents = [{**asdict(row), "opponent_faults": faults} for row, faults in rows]
        return {**self.facts, "agent": self.agent, "games": self.games, "opponents": opponents}


def match(
    *agents: Spec,
    game: str | None = None,
    games: int | None = None,
    seed: int = 0,
    sprt: float | None = None,
    save: str | os.PathLike[str] | None = None,
    move_ms: float | None = None,
    first_move_ms: float | None = None,
    workers: int | None = 1,
    ray: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> MatchResult:
    """Play every opening once from each rotation of the seats. `options` are the game's own.

    With more `players` than agents, the last agent takes the spare seats. `games` is rounded up to
    whole rotations; by default it is about 100, and covers every map. With `sprt`, a margin in Elo,
    the match stops once it is clear whether the first agent is that much stronger or no stronger.
    `save` is a new file for the replays. `move_ms` and `first_move_ms` limit `exec:` agents.
    """
    if not 2 <= len(agents) <= (MAX_SEATS if sprt is None else 2):
        raise InputError(
            f"a match takes 2 to {MAX_SEATS} agents, and 2 for sprt, not {len(agents)}"
        )
    if sprt is not None:
        sprt, games = (
            check_float("the sprt margin", sprt, 1, 1000),
            SPRT_GAMES if games is None else games,
        )
    if save is not None:
        check_new(Path(save))
    made = seated(agents, move_ms, first_move_ms)
    if agents[2:] and options.get("players") is None:
        options["players"] = len(agents)
    game, options = setting(made, game, options)
    contest = Schedule(made, game, games, seed, options)
    if contest.players < len(agents):
        raise InputError(f"{len(agents)} agents need as many seats, not {contest.players}")
    lineup = tuple(min(seat, len(agents) - 1) for seat in range(contest.players))
    (pairing,), kept, verdict = contest.schedule([lineup]), [], None
    with contextlib.closing(contest.play(workers, ray, progress)) as jobs:
        for played in jobs:
            kept += [] if save is None else [played]
            verdict = None if sprt is None else _verdict(pairing, sprt)
            if verdict and verdict.stronger is not None:
                pairing.keep_first(verdict.openings)
                break
    if save is not None:
        save_replays(save, _in_order(contest, kept))
    scores = tuple(pairing.score_of(k, name) for k, name in enumerate(contest.names))
    return MatchResult(scores[0].games, scores, verdict, contest.examples(pairing), contest.facts())


def _verdict(pairing: Pairing, margin: float) -> sequential.Verdict:
    """On the openings up to the first unfinished one, in whatever order the jobs end."""
    returns = pairing.returns[: np.append(pairing.finished, False).argmin()]
    return sequential.decide((returns[:, pairing.seating == 0].mean(axis=1) + 1) / 2, margin)


def _in_order(contest: Schedule, jobs: list[Played]) -> Iterator[Replay]:
    """Pairing after pairing, the games of the openings that count."""
    places = {(one.lineup, int(n)): (one, k) for one in jobs for k, n in enumerate(one.numbers)}
    for lineup, pairing in contest.pairings.items():
        for number in range(len(pairing.returns)):
            played, k = places[lineup, number]
            yield from played.replays(k, contest.opening(number), contest.names)


def evaluate(
    agent: Spec,
    against: Spec | Sequence[Spec] | None = None,
    *,
    game: str | None = None,
    games: int | None = None,
    seed: int = 0,
    suite: bool = True,
    save: str | os.PathLike[str] | None = None,
    move_ms: float | None = None,
    first_move_ms: float | None = None,
    workers: int | None = 1,
    ray: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Evaluation:
    """A match against each opponent, by default those of the ladder, who take all other seats.

    With no option but `players`, the openings are the versioned suite's, so that two people's
    figures compare. `suite=False` plays the game's default map instead. `save` is a new file for
    the replays.
    """
    if save is not None:
        check_new(Path(save))
    made = seated([agent], move_ms, first_move_ms)
    game, options = setting(made, game, options)
    rivals = ladder(game) if against is None else against
    opponents: list[Any] = list(rivals) if isinstance(rivals, list | tuple) else [rivals]
    if not opponents:
        raise InputError("`against` is empty; name an opponent, or leave it out for the ladder")
    made += seated(opponents, move_ms, first_move_ms)
    contest = Schedule(made, game, games, seed, options, suite and options.keys() <= {"players"})
    pairings = contest.schedule([(0, *[k] * (contest.players - 1)) for k in range(1, len(made))])
    kept = [played for played in contest.play(workers, ray, progress) if save is not None]
    if save is not None:
        save_replays(save, _in_order(contest, kept))
    return Evaluation(
        contest.names[0],
        contest.count * contest.players,
        tuple(one.score_of(0, contest.names[one.lineup[1]]) for one in pairings),
        tuple(len(one.errors_of(one.lineup[1])) for one in pairings),
        tuple(contest.examples(one)[0] for one in pairings),
        contest.facts(),
    )
