"""`nash` in classic Tron.

A small area is solved exactly. Elsewhere alpha-beta, which assumes the worst reply, does nearly all
the work: its move is an equilibrium if no other does better against that reply (a saddle point).
Only if one does is the root's matrix game solved, with alpha-beta's values in its cells.
"""

from typing import Any

import numpy as np

from tron_agents._games.tron.endgame.solver import check_interval, new_memory
from tron_agents._games.tron.equilibrium.hooks import TAG
from tron_agents._games.tron.search import agents
from tron_agents._games.tron.search.alphabeta import MAX_PLY, search
from tron_agents._games.tron.search.deepening import iterative_deepening
from tron_agents._games.tron.search.moves import make_move, node_key
from tron_agents._games.tron.search.scores import value_of
from tron_agents._search.budget import Budget, open_budget
from tron_agents._search.equilibrium.induction import NO_CELL, bound_node, induce
from tron_agents._search.equilibrium.nodes import (
    SolverMemory,
    open_frame,
    solver_dtype,
    solver_memory,
)
from tron_agents._search.equilibrium.strategies import (
    report_root,
    require_values,
    sample_action,
    write_strategy,
    write_values,
)
from tron_agents._search.kernel_agent import select_action
from tron_agents._search.scores import EVAL_SCALE, INFINITE
from tron_agents._search.transposition_table import NO_MOVE, new_generation, probe
from tron_env._core.game import Game
from tron_env._core.hooks import key
from tron_env._games.tron.rules import open_moves
from tron_env._games.tron.territory import are_connected, flood_fill, free_cells, heads
from tron_env._jit import (
    Array,
    Record,
    assign,
    clone,
    inline,
    kernel,
    popcount,
    scratch,
    variant,
    widen,
)
from tron_env._jit.bitboard import count

_NASH = "tron nash"
_MAX_SMALL_AREA = 60
_SOLVER_SHARE = 0.7  # of the budget, in a small area
_FIRST_SHARE = 0.25  # of what is left, before the test for a saddle point
_SADDLE_MARGIN = 5 * EVAL_SCALE  # A smaller gain is noise, and a deeper search is worth more.


def init_search(
    game: Game, budget: Budget, weights: Array, **style: Any
) -> tuple[Array, SolverMemory]:
    # `max_nodes` and `deadline` are those of the whole move, and `budget` has a share of them.
    fields = {"solver": solver_dtype(game), "max_nodes": np.int64, "deadline": np.float64}
    bot = agents.new_bot(
        (agents.SOLVING, TAG, _NASH), fields, budget, weights, detects_separation=True, **style
    )
    bot["max_nodes"] = budget.max_nodes
    table_bytes = budget.table_bytes
    return bot, solver_memory(game, table_bytes // 4, new_memory(table_bytes * 3 // 4))


@inline
def _allow(bot: Record, share: float) -> None:
    """Let the search go on until that share of the whole budget is used."""
    budget = bot.budget
    if budget.max_nodes:  # Another thread stops a search by setting it to 0.
        budget.max_nodes = max(1, int(bot.max_nodes * share))
    if np.isfinite(budget.seconds):
        budget.deadline = bot.deadline - (1 - share) * budget.seconds
    budget.next_check = 0
    budget.spent = False


@inline
def _area(state: Record) -> int:
    return widen(count(flood_fill(free_cells(state), heads(state, 0b11))))


@inline
def _is_lost(frame: Record, seat: int) -> bool:
    return frame.low == 1 if seat else frame.high == -1


@inline
def _solve(bot: Record, memory: SolverMemory, state: Record, report: Record) -> bool:
    """Whether the exact solver finishes and has a move to offer: in a lost game it has none."""
    new_generation(bot.solver, memory.table)
    induce(bot, memory, state, bot.budget.max_depth)
    if bot.budget.spent or bot.solver.horizon_hits or _is_lost(memory.frames[0], bot.seat):
        return False
    _allow(bot, 1.0)
    bot.depth = min(_area(state) // 2 + 1, bot.budget.max_depth)  # The game ends by then.
    report.values[:] = -1
    report.proven[:] = True  # The moves that the solver leaves out crash.
    report_root(bot, memory, state, bot.seat, report)
    return True


@kernel
def _cell_score(
    bot: Record,
    table: Array,
    state: Record,
    move: int,
    reply: int,
    depth: int,
    alpha: int,
    beta: int,
) -> int:
    child = clone(state)
    make_move(bot, child, 1, reply, move)
    return search(bot, table, child, reply, 2, 2 * depth - 2, alpha, beta)


@inline
def _is_saddle(bot: Record, table: Array, state: Record, best: int) -> bool:
    entry = probe(bot, table, node_key(state, 1, best))
    if entry.move == NO_MOVE:
        return True
    to_beat = -entry.score + _SADDLE_MARGIN
    for move in range(4):
        if move != best and open_moves(state, bot.seat) >> move & 1:
            score = _cell_score(
                bot, table, state, move, entry.move, bot.depth, to_beat, to_beat + 1
            )
            if score > to_beat and not bot.budget.spent:
                return False
    return True


@kernel
def _solve_root_matrix(bot: Record, memory: SolverMemory, state: Record, depth: int) -> None:
    """Search just the cells on which its value depends, and for an analysis those `required`."""
    frame = memory.frames[0]
    while not bot.budget.spent:
        cell = bound_node(bot, frame)
        if cell == NO_CELL:
            return
        move = widen(frame.actions[0, cell // frame.columns])
        reply = widen(frame.actions[1, cell % frame.columns])
        if bot.seat:
            move, reply = reply, move
        score = _cell_score(bot, memory.own.table, state, move, reply, depth, -INFINITE, INFINITE)
        value = value_of(bot, state, score, False)
        frame.lows[cell] = frame.highs[cell] = -value if bot.seat else value


@inline
def _mix(bot: Record, memory: SolverMemory, state: Record, report: Record) -> None:
    """Iterative deepening on the root's matrix game."""
    frame, replies = memory.frames[0], scratch(4, np.float64)
    for depth in range(bot.depth, min(bot.budget.max_depth, MAX_PLY // 2) + 1):
        bot.horizon_hits = 0
        open_frame(bot, frame, state, 0, depth, 0)
        frame.low = frame.lows[:] = -1
        frame.high = frame.highs[:] = 1
        frame.required[:] = report.wanted
        _solve_root_matrix(bot, memory, state, depth)
        if bot.budget.spent or _is_lost(frame, bot.seat):
            return
        write_strategy(bot, frame, bot.seat, report)
        require_values(bot, frame, bot.seat, replies)
        write_values(frame, bot.seat, replies, False, report)
        bot.depth = depth
        if not bot.horizon_hits:
            return


@inline
def _search_pure(bot: Record, table: Array, state: Record, report: Record) -> int:
    move = iterative_deepening(bot, table, state, report)
    report.strategy[:] = 0
    report.strategy[move] = 1
    return move


@inline
def _find_strategy(bot: Record, memory: SolverMemory, state: Record, report: Record) -> None:
    table, used = memory.own.table, 0.0
    is_small = _area(state) <= _MAX_SMALL_AREA
    if is_small:
        _allow(bot, _SOLVER_SHARE)
        if _solve(bot, memory, state, report):
            return
        used = _SOLVER_SHARE
    _allow(bot, used + (1 - used) * _FIRST_SHARE)
    move = _search_pure(bot, table, state, report)
    _allow(bot, 1.0)
    if not _is_saddle(bot, table, state, move):
        _mix(bot, memory, state, report)
    elif not bot.budget.spent:
        # It begins again at depth 1, where the table makes it quick, and may end before it is back.
        depth, earlier = bot.depth, clone(report)
        _search_pure(bot, table, state, report)
        if bot.budget.spent and bot.depth < depth:
            assign(report, earlier)
            bot.depth = depth
    if not (is_small or bot.budget.spent or bot.horizon_hits):  # The end is in sight after all.
        _solve(bot, memory, state, report)


@variant(select_action, agents.SEARCH, _NASH)
def _select(bot: Record, memory: SolverMemory, state: Record, seat: int, report: Record) -> int:
    is_forced = popcount(open_moves(state, seat)) < 2 and not report.wanted
    _allow(bot, 1.0)
    if is_forced or not are_connected(free_cells(state), heads(state, 1), heads(state, 2)):
        return agents.search_root(bot, memory.own, state, seat, report)
    open_budget(bot.budget, check_interval(state))
    new_generation(bot, memory.own.table)
    bot.deadline = bot.budget.deadline
    bot.seat = seat
    bot.rival = seat ^ 1
    bot.depth = 0
    # Ties go by the position, so that the strategy is all that the agent leaves to chance.
    counter, bot.stream.counter = bot.stream.counter, key(state)
    _find_strategy(bot, memory, state, report)
    bot.stream.counter = counter
    report.depth = bot.depth
    return sample_action(bot, seat, report)
