"""In words: who won a game, and why. People count seats from 1."""

from collections.abc import Sequence
from typing import NamedTuple

from tron_agents import Replay
from tron_agents._replays.replay import WALKOVER
from tron_env import Position
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.position import game_of, record_of

_PLACES = ("1st", "2nd", "3rd", "4th")


class Ending(NamedTuple):
    seat: int
    text: str
    point: tuple[float, float] | None  # of the drawing


def seat_name(replay: Replay, seat: int) -> str:
    return f"Seat {seat + 1} ({replay.agents[seat]})"


def results(position: Position) -> list[str | None]:
    """Each seat's result, such as "won" or "tied 3rd"; None while it is playing."""
    returns = position.returns
    out = [returns[seat] for seat in range(position.players) if seat not in position.playing]

    def result(value: float) -> str:
        if len(position.teams) == 2:
            return "won" if value > 0 else "lost" if value < 0 else "draw"
        place = _PLACES[len(position.playing) + sum(other > value for other in out)]
        return f"tied {place}" if out.count(value) > 1 else place

    return [None if seat in position.playing else result(v) for seat, v in enumerate(returns)]


def headline(replay: Replay, position: Position) -> str | None:
    """None unless the game is over."""
    if not position.over:
        return None
    best = max(position.returns)
    firsts = [seat_name(replay, seat) for seat, v in enumerate(position.returns) if v == best]
    if len(firsts) == position.players:
        return "A draw."
    return f"{' and '.join(firsts)} {'won' if best == 1 else 'tied for first place'}."


def summary(replay: Replay) -> list[str]:
    """The result of a whole game, and then its reasons."""
    reasons = [ending.text for ending in all_endings(replay)]
    return [headline(replay, replay.end) or "The game is unfinished.", *reasons]


def all_endings(replay: Replay) -> list[Ending]:
    positions = list(replay.positions())
    steps = zip(positions, replay.moves, positions[1:], strict=False)
    return [ending for step in steps for ending in endings(replay, *step)]


def endings(replay: Replay, before: Position, step: Sequence[int], now: Position) -> list[Ending]:
    """Why `step` put seats out or ended the game; nothing if it did neither."""
    game = game_of(now)
    actions = dict(zip(before.active, step, strict=True))
    leaving = [seat for seat, action in actions.items() if action == FORFEIT]
    if WALKOVER in step:
        leaving = [seat for seat in before.playing if seat not in actions]
    faults = {seat: f"forfeited by a fault: {error}" for seat, error in replay.faults}
    causes = [
        (seat, faults.get(seat, "forfeited"), game.locate(record_of(before), seat))
        for seat in leaving
    ]
    if leaving:
        before = before.forfeit(*leaving)
    played = {seat: action for seat, action in actions.items() if action >= 0}
    if played and not before.over:
        causes += game.explain(record_of(before), played, record_of(now))
    return [Ending(seat, f"{seat_name(replay, seat)} {text}.", at) for seat, text, at in causes]
