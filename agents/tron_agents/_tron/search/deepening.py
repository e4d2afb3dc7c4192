"""Iterative deepening at the root of Tron's search, and what it reports."""

import numpy as np

from tron_agents._search.budget import MAX_NODES
from tron_agents._search.transposition_table import NO_MOVE, probe
from tron_agents._tron.baselines import distance
from tron_agents._tron.search.alphabeta import (
    MAX_PLY,
    advance,
    clear_history,
    insert,
    node_key,
    search,
)
from tron_agents._tron.search.scores import INFINITE, value_of
from tron_env._internal import (
    Array,
    Record,
    clone,
    inline,
    kernel,
    players_in,
    popcount,
    randint,
    scratch,
)
from tron_env._internal.tron import ahead, free_cells, heads, open_moves, walls_beside


@kernel
def nearest_rival(state: Record, seat: int) -> tuple[int, int]:
    """The rival that is fewest steps away, and those steps."""
    nearest, fewest = 0, 1 << 30
    for rival in range(players_in(state)):
        if rival != seat and state.playing >> rival & 1:
            steps = distance(free_cells(state), heads(state, 1 << seat), heads(state, 1 << rival))
            if steps < fewest:
                nearest, fewest = rival, steps
    return nearest, fewest


@inline
def _root_moves(bot: Record, state: Record, allowed: int, out: Array) -> int:
    """List the `allowed` moves, those along walls first and equals by lot."""
    count, ranks = 0, scratch(4, np.int64)
    for move in range(4):
        if allowed >> move & 1:
            x, y = ahead(state, bot.seat, move)
            is_open = open_moves(state, bot.seat) >> move & 1
            rank = is_open * (1 + walls_beside(state, x, y) % 4) << 8 | randint(bot.stream, 256)
            count = insert(out, ranks, count, move, rank)
    return count


@inline
def _write_line(bot: Record, table: Array, root: Record, move: int, report: Record) -> None:
    """Follow the table's best moves."""
    state, pending, bot.line_length = clone(root), 0, 0
    for ply in range(MAX_PLY):
        advance(bot, state, ply, move, pending)
        pending, move = move, probe(bot, table, node_key(state, ply + 1, move))[3]
        if move == NO_MOVE or not state.playing >> bot.seat & 1:
            break
    for step in range(bot.line_length):
        for seat in range(players_in(state)):
            report.line[step, seat] = bot.line[step, seat]
    report.line_length, bot.line_length = bot.line_length, -1


@kernel
def deepen(bot: Record, table: Array, state: Record, report: Record) -> int:
    """Search one round deeper at a time, the best move first, until the budget ends.

    In an unfinished round a move takes over only if it was searched whole and beat the earlier best
    at the same depth. For a report every move gets a full window, and only whole rounds count.
    """
    moves, scores, proven = scratch(4, np.int64), scratch(4, np.int64), scratch(4, np.bool_)
    allowed = 0b1111 if report.wanted else open_moves(state, bot.seat)
    count = _root_moves(bot, state, allowed, moves)
    clear_history(bot, state)
    bot.line_length, best = -1, moves[0]
    for rounds in range(1, min(bot.budget.max_depth, MAX_PLY // 2) + 1):
        alpha, guesses, first = -INFINITE, bot.guesses, 0
        bot.budget.next_look = MAX_NODES if rounds == 1 else 0  # The first round always ends.
        for k in range(count):
            child, move, before = clone(state), moves[k], bot.guesses
            advance(bot, child, 0, move, 0)
            floor = -INFINITE if report.wanted else alpha
            score = -search(bot, table, child, move, 1, 2 * rounds - 1, -INFINITE, -floor)
            if bot.budget.spent:
                break
            scores[move], proven[move] = score, bot.guesses == before
            if score > alpha:
                alpha, first = score, k
        if bot.budget.spent and report.wanted:
            break
        best = moves[first]
        if bot.budget.spent:
            break
        for k in range(first, 0, -1):
            moves[k - 1], moves[k] = moves[k], moves[k - 1]
        bot.depth = rounds
        if report.wanted:
            for move in range(4):
                report.values[move] = value_of(bot, state, scores[move], proven[move])
                report.proven[move] = popcount(state.playing) == 2 and (
                    proven[move] or abs(report.values[move]) == 1
                )
        elif abs(value_of(bot, state, alpha, False)) == 1 and alpha > 0:
            break
        if bot.guesses == guesses:
            break
    if report.wanted:
        _write_line(bot, table, state, best, report)
    return best
