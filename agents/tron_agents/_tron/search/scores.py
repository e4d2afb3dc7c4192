"""Scores inside Tron's search: integers, from the side of the seat that searches.

A heuristic's score is in hundredths of a cell. A finished game is worth its return x CERTAIN, moved
a little so that a sooner win and a later loss are better.
"""

from tron_agents._search.heuristics import as_value
from tron_agents._tron.endgame.filling import fill
from tron_agents._tron.search.evaluation import judge
from tron_env._internal import Array, Record, inline, kernel, lowest_bit, players_in, popcount
from tron_env._internal.tron import Bitboard, free_cells

CELL = 100
CERTAIN = 600_000_000
INFINITE = CERTAIN + CERTAIN // 2
_MAX_GUESS = CERTAIN // 20


@inline
def _still_playing(state: Record) -> int:
    """What guesses are added to: the mean return of the last duel, however many are left.

    A bonus for each rival that goes out would buy kills at any price in space, and first places
    are won by space.
    """
    return CERTAIN - CERTAIN // (players_in(state) - 1)


@inline
def outcome(bot: Record, paid: float, ply: int) -> int:
    """The score of a place that is fixed at `ply`."""
    if paid == 0:
        return -round(bot.contempt * CELL)
    return round(paid * CERTAIN) + (-ply if paid == 1 else ply)


@inline
def _guess(bot: Record, state: Record, cells: float) -> int:
    bot.guesses += 1
    bounded = max(-_MAX_GUESS, min(cells * CELL, _MAX_GUESS)) if cells == cells else 0.0
    return _still_playing(state) + round(bounded)


@inline
def at_horizon(bot: Record, state: Record, ours: Bitboard, theirs: Bitboard, tied: Bitboard) -> int:
    bot.evaluations += 1
    return _guess(bot, state, judge(bot.weights, state, bot.seat, ours, theirs, tied))


@kernel
def apart(bot: Record, table: Array, state: Record, ply: int, rounds: int) -> int:
    """The score of a duel whose two players can no longer meet: each is searched alone."""
    free, seat, rival = free_cells(state), bot.seat, lowest_bit(state.playing ^ 1 << bot.seat)
    ours, ours_exact, _ = fill(bot, table, free, state.x[seat] + 0, state.y[seat] + 0, rounds)
    theirs, theirs_exact, _ = fill(bot, table, free, state.x[rival] + 0, state.y[rival] + 0, rounds)
    # In turns we move first, so with as many moves we also crash first.
    lead = ours - theirs - 0.5 * (state.active != state.playing)
    if (ours_exact or lead < 0) and (theirs_exact or lead > 0):
        second = 1 - 2 / (players_in(state) - 1)
        paid = 1.0 if lead > 0 else second if lead < 0 else (1 + second) / 2
        return outcome(bot, paid, ply + 2 * min(ours, theirs) + 2)
    return _guess(bot, state, bot.apart * lead if lead else -bot.contempt)


@inline
def value_of(bot: Record, state: Record, score: int, proven: bool) -> float:
    """A score as a value in [-1, 1]. A guess is centred on the mean of the open places' returns."""
    steps = players_in(state) - 1
    nearest = round(score * steps / CERTAIN) / steps
    if proven or abs(nearest) == 1:
        return nearest
    lead = score - nearest * CERTAIN
    if abs(score - _still_playing(state)) <= _MAX_GUESS:
        nearest = 1 - (popcount(state.playing) - 1) / steps
    return nearest + (1 - abs(nearest)) * as_value(lead / CELL)
