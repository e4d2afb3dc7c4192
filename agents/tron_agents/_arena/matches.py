"""`match` and `evaluate`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tron_agents._arena.contest import Contest, Progress
from tron_agents._arena.scores import Score
from tron_agents._replay import Replay
from tron_agents._specs import Spec, ladder, make
from tron_env import InputError
from tron_env._rules import MAX_SEATS


@dataclass(frozen=True)
class MatchResult:
    games: int
    agents: tuple[Score, ...]  # in the order given
    replays: tuple[Replay, ...]  # the games of one opening, a long one
    facts: dict[str, Any]  # versions, game, maps and seed

    def to_dict(self) -> dict[str, Any]:
        return {**self.facts, "games": self.games, "agents": list(map(asdict, self.agents))}


@dataclass(frozen=True)
class Evaluation:
    agent: str
    games: int  # against each opponent
    opponents: tuple[Score, ...]  # the agent's result against each, under the opponent's name
    opponent_faults: tuple[int, ...]
    replays: tuple[Replay, ...]  # one game against each
    facts: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        rows = zip(self.opponents, self.opponent_faults, strict=True)
        opponents = [{**asdict(row), "opponent_faults": faults} for row, faults in rows]
        return {**self.facts, "agent": self.agent, "games": self.games, "opponents": opponents}


def match(
    *agents: Spec,
    game: str | None = None,
    games: int | None = None,
    seed: int = 0,
    move_ms: float | None = None,
    first_move_ms: float | None = None,
    workers: int | None = 1,
    progress: Progress | None = None,
    **options: Any,
) -> MatchResult:
    """Play every opening once from each rotation of the seats. `options` are the game's own.

    With more `players` than agents, the last agent takes the spare seats. `games` is rounded up to
    whole rotations; by default it is about 100, and covers every map. `move_ms` and
    `first_move_ms` are the limits for `exec:` agents, by default their protocol's.
    """
    if not 2 <= len(agents) <= MAX_SEATS:
        raise InputError(f"a match takes 2 to {MAX_SEATS} agents, not {len(agents)}")
    game, options = _setting(agents, game, {"players": len(agents)} if agents[2:] else {}, options)
    contest = Contest(agents, game, games, seed, options, (move_ms, first_move_ms))
    if contest.players < len(agents):
        raise InputError(
            f"{len(agents)} agents do not fit in {contest.players} seats; raise players"
        )
    lineup = [min(seat, len(agents) - 1) for seat in range(contest.players)]
    (pairing,) = contest.play([lineup], workers, progress)
    scores = [pairing.score_of(k, agent.name) for k, agent in enumerate(contest.agents)]
    return MatchResult(contest.games, tuple(scores), tuple(pairing.replays), contest.facts())


def evaluate(
    agent: Spec,
    against: Spec | Sequence[Spec] | None = None,
    *,
    game: str | None = None,
    games: int | None = None,
    seed: int = 0,
    suite: bool = True,
    move_ms: float | None = None,
    first_move_ms: float | None = None,
    workers: int | None = 1,
    progress: Progress | None = None,
    **options: Any,
) -> Evaluation:
    """A match against each opponent, by default those of the ladder, who take all other seats.

    With no option but `players`, the openings are the versioned suite's, so that two people's
    figures compare. `suite=False` plays the game's default map instead.
    """
    game, options = _setting([agent], game, {}, options)
    rivals = ladder(game) if against is None else against
    opponents: list[Any] = list(rivals) if isinstance(rivals, list | tuple) else [rivals]
    if not opponents:
        raise InputError("`against` is empty; name an opponent, or leave it out for the ladder")
    suite = suite and options.keys() <= {"players"}
    contest = Contest(
        [agent, *opponents], game, games, seed, options, (move_ms, first_move_ms), suite
    )
    lineups = [[0, *[k] * (contest.players - 1)] for k in range(1, len(contest.agents))]
    pairings = contest.play(lineups, workers, progress)
    return Evaluation(
        contest.agents[0].name,
        contest.games,
        tuple(one.score_of(0, contest.agents[one.lineup[1]].name) for one in pairings),
        tuple(sum(culprit != 0 for culprit, _ in one.errors) for one in pairings),
        tuple(one.replays[0] for one in pairings),
        contest.facts(),
    )


def _setting(
    specs: Sequence[Spec], game: str | None, defaults: dict[str, Any], options: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The game and its options: those given, else those of a trained agent, else classic Tron."""
    home_game, players = next(filter(None, (make(spec)._home for spec in specs)), ("tron", 2))
    trained = {"players": players} if players > 2 and game in (None, home_game) else {}
    given = {"map" if k == "maps" else k: v for k, v in options.items() if v is not None}
    return home_game if game is None else game, {**trained, **defaults, **given}
