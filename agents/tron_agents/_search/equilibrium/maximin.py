"""Serialised alpha-beta: what a seat can guarantee if the other always sees its move first.

That is a lower bound on the seat's value, and the other seat's gives an upper bound. Wherever no
mixed strategy is needed, the two meet (Bošanský et al. 2016).
"""

import numpy as np

from tron_agents._search.budget import spend
from tron_agents._search.equilibrium.nodes import (
    OPEN,
    SolverMemory,
    estimate,
    final_value,
    known_value,
    one_less,
    open_frame,
    play_cell,
    position_key,
    probe_bounds,
    store_bounds,
)
from tron_env._jit import Array, Record, as_records, inline, kernel

_WON, _LOST = 2.0, -2.0  # estimates of finished games that lie outside the window
_SEARCHED = np.inf


@inline
def _next_row(frame: Record) -> bool:
    """Begin the most promising row that is left, if any is."""
    best = 0
    for row in range(frame.rows):
        if frame.row_estimates[row] > frame.row_estimates[best]:
            best = row
    if frame.row_estimates[best] == -_SEARCHED:
        return False
    frame.row_estimates[best] = -_SEARCHED
    frame.cell = best * frame.columns
    frame.worst_in_row = 1.0
    return _next_column(frame)


@inline
def _next_column(frame: Record) -> bool:
    """Go to the most dangerous cell that is left in this row, if any is."""
    first = worst = frame.cell - frame.cell % frame.columns
    for cell in range(first, first + frame.columns):
        if frame.estimates[cell] < frame.estimates[worst]:
            worst = cell
    if frame.estimates[worst] == _SEARCHED:
        return False
    frame.estimates[worst] = _SEARCHED
    frame.cell = worst
    return True


@inline
def _estimate_cells(bot: Record, frame: Record, state: Record, seat: int, child: Record) -> None:
    for row in range(frame.rows):
        worst, total = _WON, 0.0
        for cell in range(row * frame.columns, (row + 1) * frame.columns):
            play_cell(frame, state, seat, cell, child)
            if child.active:
                value = estimate(bot, child, seat)
            else:
                value = child.returns[seat]
                value = _WON if value >= frame.beta else _LOST if value <= frame.alpha else value
            frame.estimates[cell] = value
            worst = min(worst, value)
            total += value
        frame.row_estimates[row] = worst + total / 1024


@inline
def _enter(
    bot: Record,
    memory: SolverMemory,
    states: Array,
    ply: int,
    seat: int,
    depth: int,
    window: tuple[float, float],
) -> float:
    """The value of the state at `ply`, or OPEN if its frame is now ready for a search."""
    state, (alpha, beta) = states[ply], window
    if not state.active:
        return final_value(bot, state, seat)
    bot.budget.spent |= ply + 1 >= min(len(states), len(memory.frames))
    if spend(bot.budget):
        return 0.0
    value = known_value(bot, memory.own, state, seat)
    if value != OPEN:
        return value
    if depth == 0:
        bot.solver.horizon_hits += 1
        return (estimate(bot, state, seat) - estimate(bot, state, seat ^ 1)) / 2

    frame, key = memory.frames[ply], position_key(bot, state, seat)
    low, high = probe_bounds(bot, memory.table, key, depth)
    if low >= beta or low == high:
        return low
    if high <= alpha:
        return high
    open_frame(bot, frame, state, seat, depth, key)
    frame.alpha, frame.beta = alpha, beta
    frame.best = -1.0
    _estimate_cells(bot, frame, state, seat, states[ply + 1])
    _next_row(frame)
    return OPEN


@inline
def _back_up(bot: Record, memory: SolverMemory, frame: Record, value: float) -> float:
    """Take a child's value. Returns the node's own, or OPEN if another child is to be searched."""
    frame.worst_in_row = min(frame.worst_in_row, value)
    if frame.worst_in_row > max(frame.alpha, frame.best) and _next_column(frame):
        return OPEN
    best: float = max(frame.best, frame.worst_in_row)
    frame.best = best
    if best < frame.beta and _next_row(frame):
        return OPEN
    low = best if best > frame.alpha else -1.0
    high = best if best < frame.beta else 1.0
    store_bounds(bot, memory.table, frame, low, high)
    return best


@kernel
def maximin(
    bot: Record,
    memory: SolverMemory,
    root: Record,
    base: int,
    seat: int,
    depth: int,
    window: tuple[float, float],
) -> float:
    """The fail-soft value of `root`, which is the stack's state at ply `base`.

    It means nothing if the budget is spent.
    """
    states, ply = as_records(memory.states, root), base
    while True:
        value = _enter(bot, memory, states, ply, seat, depth, window)
        while value != OPEN:
            if ply == base or bot.budget.spent:
                return value
            ply -= 1
            value = _back_up(bot, memory, memory.frames[ply], value)
        frame = memory.frames[ply]
        play_cell(frame, states[ply], seat, frame.cell, states[ply + 1])
        window = max(frame.alpha, frame.best), min(frame.beta, frame.worst_in_row)
        depth = one_less(frame.depth)
        ply += 1
