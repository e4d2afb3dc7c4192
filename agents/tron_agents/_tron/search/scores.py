"""Leaf scores of Tron's search, from the side of the seat that searches.

A static evaluation is in hundredths of a cell. A finished game scores its return x MATE, adjusted
by the ply so that a sooner win and a later loss are better.
"""

from tron_agents._search.scores import EVAL_SCALE, MATE, MAX_EVAL, to_score, to_value
from tron_agents._tron.endgame.filling import fill_search
from tron_agents._tron.search.evaluation import evaluate_split
from tron_env._internal import (
    Array,
    Record,
    inline,
    kernel,
    lowest_bit,
    players_in,
    popcount,
    widen,
)
from tron_env._internal.tron import Bitboard, free_cells


@inline
def _eval_offset(state: Record) -> int:
    """The score of an even position: the mean of first and second place, however many are left.

    A bonus for each rival that goes out would trade any amount of space for a kill.
    """
    return MATE - MATE // (players_in(state) - 1)


@inline
def terminal_score(bot: Record, result: float, ply: int) -> int:
    """The score of a return that is settled at `ply`."""
    if result == 0:
        return -round(bot.contempt * EVAL_SCALE)
    return round(result * MATE) + (-ply if result == 1 else ply)


@inline
def _horizon_score(bot: Record, state: Record, cells: float) -> int:
    bot.horizon_hits += 1
    return _eval_offset(state) + to_score(cells)


@inline
def static_eval(
    bot: Record, state: Record, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> int:
    bot.evaluations += 1
    cells = evaluate_split(bot.weights, state, bot.seat, ours, theirs, tied)
    return _horizon_score(bot, state, cells)


@kernel
def separated_score(bot: Record, table: Array, state: Record, ply: int, depth: int) -> int:
    """The score of a duel whose players can no longer meet: each is searched alone."""
    free = free_cells(state)
    seat = bot.seat
    rival = lowest_bit(state.playing ^ 1 << seat)
    ours = fill_search(bot, table, free, widen(state.x[seat]), widen(state.y[seat]), depth)
    theirs = fill_search(bot, table, free, widen(state.x[rival]), widen(state.y[rival]), depth)
    # In turn-based play we move first, so with as many moves left we also crash first.
    lead = ours.length - theirs.length - (0.0 if state.active == state.playing else 0.5)
    if (ours.exact or lead < 0) and (theirs.exact or lead > 0):
        second_place = 1 - 2 / (players_in(state) - 1)
        result = 1.0 if lead > 0 else second_place if lead < 0 else (1 + second_place) / 2
        return terminal_score(bot, result, ply + 2 * min(ours.length, theirs.length) + 2)
    return _horizon_score(bot, state, bot.apart * lead if lead else -bot.contempt)


@inline
def value_of(state: Record, score: int, proven: bool) -> float:
    """A score as a value in [-1, 1]. An even one is the mean return of the places still open."""
    rivals = players_in(state) - 1
    nearest = round(score * rivals / MATE) / rivals
    if proven or abs(nearest) == 1:
        return nearest
    lead = score - nearest * MATE
    if abs(score - _eval_offset(state)) <= MAX_EVAL:
        nearest = 1 - (popcount(state.playing) - 1) / rivals
    return nearest + (1 - abs(nearest)) * to_value(lead / EVAL_SCALE)
