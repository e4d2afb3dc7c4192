"""Principal variation search for Tron, under both rule sets. Depth is in plies here."""

import numpy as np

from tron_agents._games.tron.search.moves import (
    MAX_MOVES,
    make_move,
    node_key,
    ordered_moves,
    update_history,
)
from tron_agents._games.tron.search.scores import (
    own_seat,
    separated_score,
    static_eval,
    terminal_score,
    value_of,
)
from tron_agents._search.budget import spend
from tron_agents._search.inner_nodes import keep_node
from tron_agents._search.scores import INFINITE
from tron_agents._search.transposition_table import (
    DEPTH_SOLVED,
    EXACT,
    NO_MOVE,
    bound_of,
    cuts_off,
    probe,
    store,
)
from tron_env._core.hooks import (
    alive,
)
from tron_env._games.tron.territory import (
    are_connected,
    free_cells,
    heads,
    neighbours,
    rival_heads,
    split,
)
from tron_env._jit import Array, Record, clone, inline, kernel, popcount, scratch

MAX_PLY = 120
_NULL_WINDOW_MIN_DEPTH = 3


@inline
def _is_duel(bot: Record, state: Record) -> bool:
    return bot.detects_separation and popcount(alive(state)) == 2


@inline
def _are_separated(bot: Record, state: Record) -> bool:
    ours, theirs = heads(state, 1 << own_seat(bot, state)), rival_heads(state, bot.seat)
    return _is_duel(bot, state) and not are_connected(free_cells(state), ours, theirs)


@kernel
def _leaf(bot: Record, table: Array, state: Record, ply: int) -> int:
    ours, theirs, tied = split(state, own_seat(bot, state))
    contact = tied | neighbours(ours) & (theirs | rival_heads(state, bot.seat))
    if _is_duel(bot, state) and not contact:
        return separated_score(bot, table, state, ply, 0)
    return static_eval(bot, state, ours, theirs, tied)


@kernel
def search(
    bot: Record,
    table: Array,
    state: Record,
    pending: int,
    ply: int,
    depth: int,
    alpha: int,
    beta: int,
) -> int:
    """The fail-soft negamax score, for the side that moves at `ply`."""
    # 1. The game's end, the budget's, and the horizon.
    if not state.playing >> bot.seat & 1:
        score = terminal_score(bot, state, state.returns[bot.seat], ply)
        return -score if ply & 1 else score
    if spend(bot.budget):
        return 0
    if ply & 1 == 0 and (depth <= 0 or ply >= MAX_PLY):
        return _leaf(bot, table, state, ply)

    # 2. Transposition table cut-off.
    position_key = node_key(state, ply, pending)
    entry = probe(bot, table, position_key)
    if cuts_off(entry, depth, alpha, beta):
        bot.horizon_hits += entry.depth != DEPTH_SOLVED
        return entry.score

    # 3. Separated players. An entry with a move was searched before, so they are not.
    if ply & 1 == 0 and entry.move == NO_MOVE and _are_separated(bot, state):
        return separated_score(bot, table, state, ply, depth // 2)

    # 4. The moves, with a one-reply extension. Each after the first gets a late move reduction of
    # one round, then a null window at full depth, and a full window only if it raises alpha.
    moves = scratch(MAX_MOVES, np.int64)
    count = ordered_moves(bot, state, ply, entry.move, moves)
    new_depth = depth if count == 1 and bot.selective else depth - 1
    old_alpha = alpha
    old_hits = bot.horizon_hits
    best, best_move = -INFINITE, entry.move
    for k in range(count):
        move = moves[k]
        child = clone(state)
        make_move(bot, child, ply, move, pending)
        null_window = k > 0 and depth >= _NULL_WINDOW_MIN_DEPTH
        score = alpha + 1
        if null_window and bot.selective:
            score = -search(bot, table, child, move, ply + 1, new_depth - 2, -alpha - 1, -alpha)
        if null_window and score > alpha:
            score = -search(bot, table, child, move, ply + 1, new_depth, -alpha - 1, -alpha)
        if not null_window or alpha < score < beta:
            score = -search(bot, table, child, move, ply + 1, new_depth, -beta, -alpha)
        if bot.budget.spent:
            return 0
        if score > best:
            best, best_move = score, move
            alpha = max(alpha, score)
        if best >= beta:
            update_history(bot, state, ply, move, depth)
            break

    stored_depth = DEPTH_SOLVED if bot.horizon_hits == old_hits else depth
    bound = bound_of(best, old_alpha, beta)
    store(bot, table, position_key, stored_depth, best, bound, best_move)
    if bound == EXACT and ply & 1 == 0:
        keep_node(bot, state, own_seat(bot, state), value_of(bot, state, best, False))
    return best
