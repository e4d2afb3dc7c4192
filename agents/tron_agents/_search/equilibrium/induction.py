"""Backward induction that searches only the children on which a node's value depends.

Each cell of a node's matrix is an interval for seat 0. The values of the two matrix games, of the
lower ends and of the upper ends, bound the node's. While they differ, the interval that matters
most is narrowed: by `maximin` for one seat, then for the other, and last by solving the child.
"""

from tron_agents._search.equilibrium.matrix_game import solve_matrix
from tron_agents._search.equilibrium.maximin import maximin
from tron_agents._search.equilibrium.nodes import (
    SolverMemory,
    estimate,
    final_value,
    one_less,
    open_frame,
    play_cell,
    position_key,
    probe_bounds,
    store_bounds,
)
from tron_env._core.rng import mix
from tron_env._jit import Array, Record, as_records, assign, inline, kernel

TOLERANCE = 1e-8
NO_CELL = -1
_FIRST_SEAT_DONE, _SECOND_SEAT_DONE = 1, 2  # the bits of a cell's stage


@inline
def _value_key(bot: Record, state: Record) -> int:
    return mix(position_key(bot, state, 0))


@kernel
def _open_node(bot: Record, memory: SolverMemory, states: Array, ply: int, depth: int) -> None:
    """Fill the matrix with what the table knows of the children."""
    frame, state, child = memory.frames[ply], states[ply], states[ply + 1]
    open_frame(bot, frame, state, 0, depth, _value_key(bot, state))
    for cell in range(frame.rows * frame.columns):
        play_cell(frame, state, 0, cell, child)
        if child.active:
            low = probe_bounds(bot, memory.table, position_key(bot, child, 0), one_less(depth))[0]
            high = -probe_bounds(bot, memory.table, position_key(bot, child, 1), one_less(depth))[0]
        else:
            low = high = final_value(bot, child, 0)
        frame.lows[cell], frame.highs[cell] = low, max(low, high)
        frame.stages[cell] = 0
        frame.required[cell] = False


@kernel
def bound_node(bot: Record, frame: Record) -> int:
    """Update the node's bounds and the strategies. Returns the cell to narrow next, if any."""
    work, safe, hopeful = bot.solver.simplex, bot.solver.safe, bot.solver.hopeful
    low = solve_matrix(work, frame.lows, frame.rows, frame.columns, safe[0], hopeful[1])
    high = solve_matrix(work, frame.highs, frame.rows, frame.columns, hopeful[0], safe[1])
    frame.low, frame.high = max(frame.low, low), min(frame.high, high)
    is_open = frame.high - frame.low > TOLERANCE
    chosen, most = NO_CELL, 0.0
    for cell in range(frame.rows * frame.columns):
        weight = hopeful[0, cell // frame.columns] * hopeful[1, cell % frame.columns]
        weight = weight if is_open else float(frame.required[cell])
        if weight * (frame.highs[cell] - frame.lows[cell]) > most:
            chosen, most = cell, weight * (frame.highs[cell] - frame.lows[cell])
    return chosen


@inline
def _narrow_by_maximin(bot: Record, memory: SolverMemory, child: Record, ply: int) -> None:
    """For the seat that seems to be ahead, or else for the one whose bound is still missing."""
    frame = memory.frames[ply]
    cell, stage = frame.cell, frame.stages[frame.cell]
    seat = int(stage == _FIRST_SEAT_DONE if stage else estimate(bot, child, 0) < 0)
    frame.stages[cell] |= 1 << seat
    low, high = frame.lows[cell], frame.highs[cell]
    alpha, beta = (-high, -low) if seat else (low, high)
    value = maximin(bot, memory, child, ply + 1, seat, one_less(frame.depth), (alpha, beta))
    if value > alpha and not bot.budget.spent:
        if seat:
            frame.highs[cell] = -min(value, beta)
        else:
            frame.lows[cell] = min(value, beta)


@kernel
def resume(bot: Record, memory: SolverMemory, root: Record) -> None:
    """Go on until the root and its `required` cells are solved, or until the budget is spent."""
    states, ply = as_records(memory.states, root), 0
    while True:
        frame = memory.frames[ply]
        cell = bound_node(bot, frame)
        if cell == NO_CELL or bot.budget.spent:
            if ply == 0:
                return
            if not bot.budget.spent:
                frame.high = frame.low  # They are within the tolerance.
                store_bounds(bot, memory.table, frame, frame.low, frame.low)
            ply -= 1
            parent = memory.frames[ply]
            parent.lows[parent.cell], parent.highs[parent.cell] = frame.low, frame.high
            continue
        frame.cell, child = cell, states[ply + 1]
        play_cell(frame, states[ply], 0, cell, child)
        if frame.stages[cell] != _FIRST_SEAT_DONE | _SECOND_SEAT_DONE:
            _narrow_by_maximin(bot, memory, child, ply)
            continue
        depth = one_less(frame.depth)
        low, high = probe_bounds(bot, memory.table, _value_key(bot, child), depth)
        if low == high:
            frame.lows[cell] = frame.highs[cell] = low
        else:
            ply += 1
            _open_node(bot, memory, states, ply, depth)
            memory.frames[ply].low, memory.frames[ply].high = frame.lows[cell], frame.highs[cell]


@kernel
def induce(bot: Record, memory: SolverMemory, root: Record, depth: int) -> None:
    """Solve an unfinished game to `depth` steps, or to the end with NO_DEPTH_LIMIT.

    The first frame gets the bounds, and `bot.solver.safe` the strategies that guarantee them.
    """
    states, frame = as_records(memory.states, root), memory.frames[0]
    assign(states[0], root)
    bot.solver.horizon_hits = 0
    seat = int(estimate(bot, root, 0) < 0)
    ahead = maximin(bot, memory, root, 0, seat, depth, (-1.0, 1.0))
    if ahead < 1:
        maximin(bot, memory, root, 0, seat ^ 1, depth, (-1.0, -ahead))
    _open_node(bot, memory, states, 0, depth)
    frame.low, frame.high = -1.0, 1.0
    resume(bot, memory, root)
