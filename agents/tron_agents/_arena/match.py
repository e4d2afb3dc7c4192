"""`match` and `evaluate`."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Unpack

import numpy as np

from tron_agents._arena.pairing import Pairing
from tron_agents._arena.runner import Played
from tron_agents._arena.schedule import Schedule, unequal_sight
from tron_agents._arena.settings import Progress, Settings
from tron_agents._arena.stats import sprt as sequential
from tron_agents._arena.stats.intervals import (
    Score,
    anytime_interval,
    first_distinct,
    score_to_dict,
)
from tron_agents._registry.specs import Spec, ladder
from tron_agents._replays.replay import Replay, write_replays
from tron_env import InputError
from tron_env._core.hooks import MAX_SEATS
from tron_env._core.options import GameOptions
from tron_env._util.files import check_new, expand_path
from tron_env._util.validate import check_float

SPRT_GAMES = 20_000


@dataclass(frozen=True)
class MatchResult:
    """The result of `match`.

    Attributes:
        games: The number of games that count.
        agents: Each agent's score, in the order given.
        sprt: With `sprt`, its verdict: `stronger` (None if the games ran out first), the margin
            `elo`, the log-likelihood ratio `llr`, and the number of `openings`.
        replays: The games of one long opening.
        facts: Metadata: `versions`, `game`, `players`, `options`, `maps`, `suite`, `seed`,
            `weights` (a hash for each agent that played a network, by name) and `warnings`.
            If an agent sees only a radius, `radius` has that of each agent by name, with None
            for those that see the whole state.
    """

    games: int
    agents: tuple[Score, ...]
    sprt: sequential.Verdict | None
    replays: tuple[Replay, ...]
    facts: dict[str, Any]

    def __str__(self) -> str:
        return "\n".join([*map(str, self.agents), *unequal_sight(self.facts.get("radius", {}))])

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values.

        Returns:
            What `tron match --json` prints.
        """
        agents = list(map(score_to_dict, self.agents))
        sprt = self.sprt and asdict(self.sprt)
        return {**self.facts, "games": self.games, "agents": agents, "sprt": sprt}


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    Attributes:
        agent: The name of the evaluated agent.
        games: The number of games against each opponent.
        opponents: The agent's score against each opponent, under that opponent's name.
        opponent_faults: The number of faults of each opponent.
        opponent_errors: The first few distinct messages of those faults.
        replays: One game against each opponent.
        facts: Metadata, as in `MatchResult`.
    """

    agent: str
    games: int
    opponents: tuple[Score, ...]
    opponent_faults: tuple[int, ...]
    opponent_errors: tuple[tuple[str, ...], ...]
    replays: tuple[Replay, ...]
    facts: dict[str, Any]

    def __str__(self) -> str:
        rows = [f"against {row}" for row in self.opponents]
        return "\n".join([*rows, *unequal_sight(self.facts.get("radius", {}))])

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values.

        Returns:
            What `tron eval --json` prints.
        """
        rows = zip(self.opponents, self.opponent_faults, self.opponent_errors, strict=True)
        opponents = [
            {**score_to_dict(row), "opponent_faults": faults, "opponent_errors": errors}
            for row, faults, errors in rows
        ]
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
    **options: Unpack[GameOptions],
) -> MatchResult:
    """Play agents against each other, on every opening in every permutation of the seats.

    Args:
        *agents: Two to four specs or agents. With more `players`, the last takes the spare seats.
            With `teams=2`, each of two plays both seats of a team; of four, the first two are
            partners against the last two, and each gets its team's score.
        game: The game's name. By default that of a trained agent, or else "tron".
        games: How many to play, rounded up to whole openings. By default the openings cover every
            map and number about 100 / `players`.
        seed: Seeds the openings and the agents' random choices.
        sprt: A margin in Elo. The match stops once it is clear whether the first of two agents is
            that much stronger or no stronger. `games` is then the limit, by default 20,000.
        save: A new file for the replays.
        move_ms: The time limit for a move of an `exec:` agent. By default its protocol's.
        first_move_ms: The limit for its first move, which includes its launch.
        workers: The number of processes. None uses every core for a long match.
        ray: The address of a Ray cluster to play on, or "local" to start one.
        progress: Called after each job with the number of games played and the total.
        **options: The game's options, such as `map` and `players`.

    Returns:
        The scores. An agent that raises or plays an illegal action loses that game by a fault.

    Raises:
        InputError: If a spec or an option is invalid, an agent cannot play the game, or `save`
            exists or cannot be written.
    """
    if not 2 <= len(agents) <= (MAX_SEATS if sprt is None else 2):
        raise InputError(
            f"a match takes 2 to {MAX_SEATS} agents, and 2 for sprt, not {len(agents)}"
        )
    if sprt is not None:
        sprt = check_float("the sprt margin", sprt, 1, 1000)
        games = SPRT_GAMES if games is None else games
    if save is not None:
        check_new(expand_path(save))
    if len(agents) > 2 and options.get("players") is None and options.get("teams") is None:
        options["players"] = len(agents)
    settings = Settings(game, games, seed, move_ms, first_move_ms, workers, ray, progress, options)
    made = settings.make_agents(agents)
    schedule = Schedule(made, settings.with_defaults(made))
    teams = _teams_of(len(agents), schedule)
    group = [agent for team in teams for agent in team]
    (pairing,) = schedule.plan([group], may_stop=sprt is not None)
    kept = []
    verdict = None
    with contextlib.closing(schedule.play()) as jobs:
        for played in jobs:
            if save is not None:
                kept.append(played)
            verdict = None if sprt is None else _verdict(pairing, sprt)
            if verdict and verdict.stronger is not None:
                schedule.keep_first(verdict.openings)
                break
    partners = {agent: team for team in teams for agent in team}
    scores = tuple(pairing.score_of(k, name, partners[k]) for k, name in enumerate(schedule.names))
    if sprt is not None:
        scores = tuple(
            replace(one, ci95=anytime_interval(np.array(one.openings))) for one in scores
        )
    if save is not None:
        _save(save, schedule, kept, scores)
    return MatchResult(
        scores[0].games, scores, verdict, schedule.examples(pairing), schedule.facts()
    )


def _teams_of(agents: int, schedule: Schedule) -> list[list[int]]:
    """The agents of each team: one for all its seats, or else one for each."""
    sides = len(schedule.teams)
    if agents <= sides:
        return [[min(side, agents - 1)] for side in range(sides)]
    if sides == schedule.players:
        raise InputError(f"{agents} agents need as many seats, not {sides}")
    if agents != schedule.players:
        raise InputError(
            f"{agents} agents need as many teams, not {sides}; for different partners name an "
            f"agent for each of the {schedule.players} seats, team after team"
        )
    teams: list[list[int]] = np.arange(agents).reshape(sides, -1).tolist()
    return teams


def _save(
    path: str | os.PathLike[str], schedule: Schedule, jobs: list[Played], scores: Sequence[Score]
) -> None:
    """If the file cannot be written, the error reports the scores, so that they are not lost."""
    hint = f"save it elsewhere. The scores were {'; '.join(map(str, scores))}"
    write_replays(path, schedule.replays(jobs), hint)


def _verdict(pairing: Pairing, margin: float) -> sequential.Verdict:
    """The SPRT on the openings before the first unfinished one, so job order does not matter."""
    returns = pairing.returns[: np.append(pairing.finished.all(axis=1), False).argmin()]
    return sequential.decide((returns[:, pairing.seatings == 0].mean(axis=1) + 1) / 2, margin)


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
    **options: Unpack[GameOptions],
) -> Evaluation:
    """Play a match against each opponent, who takes all the seats outside the agent's team.

    Args:
        agent: A spec or an agent.
        against: One opponent or a list. By default the ladder: `random` and the levels.
        game: As in `match`.
        games: As in `match`, for each opponent.
        seed: As in `match`.
        suite: With no option but `players` and `teams`, play the openings of the versioned suite,
            so that results compare between people. If false, play the game's default map instead.
        save: A new file for the replays.
        move_ms: As in `match`.
        first_move_ms: As in `match`.
        workers: As in `match`.
        ray: As in `match`.
        progress: As in `match`.
        **options: The game's options, such as `map` and `players`.

    Returns:
        The agent's score against each opponent.

    Raises:
        InputError: As in `match`, or if `against` is empty.
    """
    if save is not None:
        check_new(expand_path(save))
    settings = Settings(game, games, seed, move_ms, first_move_ms, workers, ray, progress, options)
    made = settings.make_agents([agent])
    settings = settings.with_defaults(made)
    rivals = ladder(str(settings.game)) if against is None else against
    opponents: list[Any] = list(rivals) if isinstance(rivals, list | tuple) else [rivals]
    if not opponents:
        raise InputError("`against` is empty; name an opponent, or leave it out for the ladder")
    made += settings.make_agents(opponents)
    schedule = Schedule(made, settings, suite and settings.options.keys() <= {"players", "teams"})
    pairings = schedule.plan([(0, *[k] * (len(schedule.teams) - 1)) for k in range(1, len(made))])
    kept = [played for played in schedule.play() if save is not None]
    scores = tuple(one.score_of(0, schedule.names[one.lineup[1]]) for one in pairings)
    if save is not None:
        _save(save, schedule, kept, scores)
    errors = [one.errors_of(one.lineup[1]) for one in pairings]
    return Evaluation(
        schedule.names[0],
        pairings[0].games,
        scores,
        tuple(map(len, errors)),
        tuple(map(first_distinct, errors)),
        tuple(schedule.examples(one)[0] for one in pairings),
        schedule.facts(),
    )


def check_faults(result: Evaluation) -> None:
    """Raise, with the first traceback, if a score comes from nothing but faults."""
    own_seats = len(result.replays[0].start.teams[0])
    other_seats = result.facts["players"] - own_seats
    for score, theirs in zip(result.opponents, result.opponent_faults, strict=True):
        if score.faults / own_seats + theirs / other_seats >= score.games:
            raise InputError(
                f"every game of {result.agent} against {score.name} ended in a fault. The first:\n"
                f"{score.traceback}"
            )
