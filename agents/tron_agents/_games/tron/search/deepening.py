"""Iterative deepening at the root of Tron's search, and what it reports."""

import numpy as np

from tron_agents._games.tron.baselines import distance
from tron_agents._games.tron.search.alphabeta import MAX_PLY, search
from tron_agents._games.tron.search.moves import (
    MAX_MOVES,
    clear_history,
    insert_move,
    make_move,
    node_key,
    partner_directions,
)
from tron_agents._games.tron.search.scores import value_of
from tron_agents._search.alphabeta import move_to_front
from tron_agents._search.budget import start_iteration
from tron_agents._search.scores import INFINITE
from tron_agents._search.transposition_table import NO_MOVE, probe
from tron_env._core.hooks import alive, players_in, rivals_of
from tron_env._core.rng import randint
from tron_env._games.tron.rules import ahead, open_moves, walls_beside
from tron_env._games.tron.teams import moves_beside_partner
from tron_env._games.tron.territory import free_cells, heads
from tron_env._jit import Array, Record, clone, inline, kernel, popcount, scratch


@kernel
def nearest_rival(state: Record, seat: int) -> tuple[int, int]:
    """The rival that is fewest steps away, and those steps."""
    nearest, fewest = 0, 1 << 30
    for rival in range(players_in(state)):
        if rivals_of(state, seat) >> rival & 1:
            steps = distance(free_cells(state), heads(state, 1 << seat), heads(state, 1 << rival))
            if steps < fewest:
                nearest, fewest = rival, steps
    return nearest, fewest


@inline
def _root_moves(bot: Record, state: Record, allowed: int, out: Array) -> int:
    """The moves in the `allowed` directions, most adjacent walls first, and ties at random."""
    partners = partner_directions(bot, state, bot.seat)
    priorities = scratch(MAX_MOVES, np.int64)
    count = 0
    for move in range(MAX_MOVES):
        if allowed >> (move & 3) & partners >> (move >> 2) & 1:
            x, y = ahead(state, bot.seat, move & 3)
            is_open = open_moves(state, bot.seat) >> (move & 3) & 1
            walls = 1 + walls_beside(state, x, y) % 4 if is_open else 0
            priority = walls << 8 | randint(bot.stream, 256)
            count = insert_move(out, priorities, count, move, priority)
    return count


@inline
def _write_pv(bot: Record, table: Array, root: Record, move: int, report: Record) -> None:
    """Read the principal variation from the table. `make_move` records its steps in `bot.pv`."""
    state = clone(root)
    pending = bot.pv_length = 0
    for ply in range(MAX_PLY):
        make_move(bot, state, ply, move, pending)
        pending = move
        move = probe(bot, table, node_key(state, ply + 1, pending)).move
        if move == NO_MOVE or not state.playing >> bot.seat & 1:
            break
    for step in range(bot.pv_length):
        for seat in range(players_in(state)):
            report.pv[step, seat] = bot.pv[step, seat]
    report.pv_length = bot.pv_length


@inline
def _write_values(bot: Record, state: Record, scores: Array, solved: Array, report: Record) -> None:
    for move in range(4):
        report.values[move] = value_of(bot, state, scores[move], solved[move])
        decided = solved[move] or abs(report.values[move]) == 1
        report.proven[move] = decided and popcount(alive(state)) == 2


@kernel
def iterative_deepening(bot: Record, table: Array, state: Record, report: Record) -> int:
    """Search one round (two plies) deeper at a time, the best move first, until the budget ends.

    An unfinished iteration changes the best move only if another was searched whole and beat it.
    For a report it is multi-PV: every direction gets a full window, in whole iterations only.
    """
    moves = scratch(MAX_MOVES, np.int64)
    scores = scratch(4, np.int64)  # by the seat's own direction
    solved = scratch(4, np.bool_)
    allowed = 0b1111 if report.wanted else moves_beside_partner(state, bot.seat)
    count = _root_moves(bot, state, allowed, moves)
    clear_history(bot, state)
    bot.pv_length = -1
    for depth in range(1, min(bot.budget.max_depth, MAX_PLY // 2) + 1):
        start_iteration(bot.budget, depth)
        bot.horizon_hits = 0
        best, best_index = -INFINITE, 0
        scores[:] = -INFINITE
        solved[:] = True
        for k in range(count):
            move, direction = moves[k], moves[k] & 3
            child = clone(state)
            make_move(bot, child, 0, move, 0)
            alpha = scores[direction] if report.wanted else best
            old_hits = bot.horizon_hits
            score = -search(bot, table, child, move, 1, 2 * depth - 1, -INFINITE, -alpha)
            if bot.budget.spent:
                break
            scores[direction] = max(scores[direction], score)
            solved[direction] &= bot.horizon_hits == old_hits
            if score > best:
                best, best_index = score, k
        if not (bot.budget.spent and report.wanted):
            move_to_front(moves, best_index)
        if bot.budget.spent:
            break
        bot.depth = depth
        if report.wanted:
            _write_values(bot, state, scores, solved, report)
        elif value_of(bot, state, best, False) == 1:
            break
        if not bot.horizon_hits:
            break
    if report.wanted:
        _write_pv(bot, table, state, moves[0], report)
    return moves[0] & 3
