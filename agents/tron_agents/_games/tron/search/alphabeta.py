"""Principal variation search for Tron, under both rule sets.

The search is a duel between the searching seat, on even plies, and its nearest rival, on odd ones.
Any other players, a partner too, move greedily. Simultaneous moves are serialised: the rival sees
our move before it chooses its own, so a score is what we get against the best reply. Depth is in
plies here.
"""

import numpy as np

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
    MAX_SEATS,
    alive,
    key,
    next_among,
    play,
    players_in,
    rivals_of,
    team_size,
)
from tron_env._core.rng import ODD, wrapping_mul_add
from tron_env._games.tron.rules import ahead, drive, walls_beside
from tron_env._games.tron.teams import moves_beside_partner
from tron_env._games.tron.territory import (
    are_connected,
    free_cells,
    heads,
    neighbours,
    rival_heads,
    split,
    voronoi_counts,
)
from tron_env._jit import Array, Record, clone, inline, kernel, lowest_bit, popcount, scratch

MAX_PLY = 120
_NULL_WINDOW_MIN_DEPTH = 3
HISTORY = (np.int32, (2, 64 * 64 * 4))  # the history heuristic: [side, cell and move]


@inline
def mover(bot: Record, state: Record, ply: int) -> int:
    if ply & 1 == 0:
        return own_seat(bot, state)
    rivals = rivals_of(state, bot.seat)
    return bot.rival if rivals >> bot.rival & 1 else next_among(rivals, bot.seat)


@kernel
def _greedy_move(state: Record, seat: int) -> int:
    moves = moves_beside_partner(state, seat)
    if popcount(moves) == 1:
        return lowest_bit(moves)
    best, best_score = 0, -(1 << 30)
    for move in range(4):
        if moves >> move & 1:
            after = clone(state)
            drive(after, seat, move)
            score, theirs = voronoi_counts(after, seat)
            if team_size(state) > 1:  # What the rivals lose is won. Ties go to adjacent walls.
                x, y = ahead(state, seat, move)
                score = (score - theirs) * 8 + walls_beside(after, x, y)
            if score > best_score:
                best, best_score = move, score
    return best


@inline
def _step(bot: Record, state: Record, actions: Array, searched: int) -> None:
    """Play one step, in which the active seats that are not `searched` move greedily."""
    if players_in(state) > 2:
        for seat in range(players_in(state)):
            if (state.active & ~searched) >> seat & 1:
                actions[seat] = _greedy_move(state, seat)
    if bot.pv_length >= 0:
        for seat in range(players_in(state)):
            bot.pv[bot.pv_length, seat] = actions[seat]
        bot.pv_length = min(bot.pv_length + 1, len(bot.pv) - 1)
    play(state, actions)


@inline
def make_move(bot: Record, state: Record, ply: int, move: int, pending: int) -> None:
    """With simultaneous moves, ours stays `pending` until the rival has chosen too."""
    seat = mover(bot, state, ply)
    actions = scratch(MAX_SEATS, np.int64)
    actions[own_seat(bot, state)] = pending
    actions[seat] = move
    if state.active == alive(state):
        if ply & 1:
            _step(bot, state, actions, 1 << seat | 1 << own_seat(bot, state))
        return
    _step(bot, state, actions, 1 << seat)
    while state.playing >> bot.seat & 1 and not state.active >> mover(bot, state, ply + 1) & 1:
        _step(bot, state, actions, 0)


@inline
def node_key(state: Record, ply: int, pending: int) -> int:
    return wrapping_mul_add(key(state), ODD, (ply & 1) * (2 + 2 * pending))


@inline
def _history_slot(state: Record, seat: int, move: int) -> int:
    return (state.y[seat] * len(state.blocked) + state.x[seat]) << 2 | move


@inline
def clear_history(bot: Record, state: Record) -> None:
    for side in range(2):
        bot.history[side][: 4 * len(state.blocked) ** 2] = 0


@inline
def insert_move(moves: Array, priorities: Array, count: int, move: int, priority: int) -> int:
    """Insert into `count` moves, sorted by falling priority. Returns the new count."""
    k = count
    while k > 0 and priorities[k - 1] < priority:
        priorities[k], moves[k] = priorities[k - 1], moves[k - 1]
        k -= 1
    priorities[k], moves[k] = priority, move
    return count + 1


@inline
def _ordered_moves(bot: Record, state: Record, ply: int, table_move: int, out: Array) -> int:
    """Move ordering: the table's move, then by history and adjacent walls. Returns the count."""
    seat = mover(bot, state, ply)
    moves = moves_beside_partner(state, seat) or 1  # Without a move, go north and crash.
    priorities = scratch(4, np.int64)
    count = 0
    for move in range(4):
        if moves >> move & 1:
            x, y = ahead(state, seat, move)
            priority = bot.history[ply & 1, _history_slot(state, seat, move)] * 4
            priority += (move == table_move) << 40 | walls_beside(state, x, y) & 3
            count = insert_move(out, priorities, count, move, priority)
    return count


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
    moves = scratch(4, np.int64)
    count = _ordered_moves(bot, state, ply, entry.move, moves)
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
            slot = _history_slot(state, mover(bot, state, ply), move)
            bot.history[ply & 1, slot] += depth * depth
            break

    stored_depth = DEPTH_SOLVED if bot.horizon_hits == old_hits else depth
    bound = bound_of(best, old_alpha, beta)
    store(bot, table, position_key, stored_depth, best, bound, best_move)
    if bound == EXACT and ply & 1 == 0:
        keep_node(bot, state, own_seat(bot, state), value_of(bot, state, best, False))
    return best
