"""Alpha-beta for Tron, under both rule sets.

The search is a duel between the searching seat, on even plies, and its nearest rival, on odd ones.
Any other players move greedily. Under the classic rules the rival sees our move before it chooses
its own, so a score is what we get against the worst reply. Depth is counted in plies here.
"""

import numpy as np

from tron_agents._search.budget import spend
from tron_agents._search.transposition_table import (
    DEPTH_SOLVED,
    EXACT,
    LOWER,
    NO_MOVE,
    UPPER,
    probe,
    store,
)
from tron_agents._tron.search.scores import INFINITE, apart, at_horizon, outcome
from tron_env._internal import (
    MAX_SEATS,
    ODD,
    Array,
    Record,
    clone,
    inline,
    kernel,
    key,
    lowest_bit,
    next_seat,
    play,
    players_in,
    popcount,
    scratch,
    wrapping_mul_add,
)
from tron_env._internal.tron import (
    ahead,
    are_connected,
    drive,
    free_cells,
    heads,
    neighbours,
    open_moves,
    split,
    voronoi_counts,
    walls_beside,
)

MAX_PLY = 120
_SCOUTING_DEPTH = 3
HISTORY = (np.int32, (2, 64 * 64 * 4))  # for each side, the cut-offs by cell and move


@inline
def mover(bot: Record, state: Record, ply: int) -> int:
    if ply & 1 == 0:
        return bot.seat
    return bot.rival if state.playing >> bot.rival & 1 else next_seat(state, bot.seat)


@kernel
def _greedy_move(state: Record, seat: int) -> int:
    moves, best, best_cells = open_moves(state, seat), 0, -1
    if popcount(moves) == 1:
        return lowest_bit(moves)
    for move in range(4):
        if moves >> move & 1:
            after = clone(state)
            drive(after, seat, move)
            cells = voronoi_counts(after, seat)[0]
            if cells > best_cells:
                best, best_cells = move, cells
    return best


@inline
def _step(bot: Record, state: Record, actions: Array, searched: int) -> None:
    """Play one step, in which the active seats that are not `searched` move greedily."""
    if players_in(state) > 2:
        for seat in range(players_in(state)):
            if (state.active & ~searched) >> seat & 1:
                actions[seat] = _greedy_move(state, seat)
    if bot.line_length >= 0:
        for seat in range(players_in(state)):
            bot.line[bot.line_length, seat] = actions[seat]
        bot.line_length = min(bot.line_length + 1, len(bot.line) - 1)
    play(state, actions)


@inline
def advance(bot: Record, state: Record, ply: int, move: int, pending: int) -> None:
    """Make the move of a ply. Under the classic rules ours is only `pending` until the rival's."""
    actions, seat = scratch(MAX_SEATS, np.int64), mover(bot, state, ply)
    actions[bot.seat] = pending
    actions[seat] = move
    if state.active == state.playing:
        if ply & 1:
            _step(bot, state, actions, 1 << seat | 1 << bot.seat)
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
def insert(moves: Array, ranks: Array, count: int, move: int, rank: int) -> int:
    """Add to a list of `count` moves that has the highest rank first. Returns the new count."""
    k = count
    while k > 0 and ranks[k - 1] < rank:
        ranks[k], moves[k] = ranks[k - 1], moves[k - 1]
        k -= 1
    ranks[k], moves[k] = rank, move
    return count + 1


@inline
def _ordered_moves(bot: Record, state: Record, ply: int, first: int, out: Array) -> int:
    """List the moves to try, and return their number: the table's, then by history and walls."""
    seat = mover(bot, state, ply)
    moves, count, ranks = open_moves(state, seat) or 1, 0, scratch(4, np.int64)
    for move in range(4):
        if moves >> move & 1:
            x, y = ahead(state, seat, move)
            rank = bot.history[ply & 1, _history_slot(state, seat, move)] * 4
            rank += (move == first) << 40 | walls_beside(state, x, y) & 3
            count = insert(out, ranks, count, move, rank)
    return count


@inline
def _is_duel(bot: Record, state: Record) -> bool:
    return bot.splits and popcount(state.playing) == 2


@inline
def _are_apart(bot: Record, state: Record) -> bool:
    ours, theirs = heads(state, 1 << bot.seat), heads(state, ~(1 << bot.seat))
    return _is_duel(bot, state) and not are_connected(free_cells(state), ours, theirs)


@kernel
def _leaf(bot: Record, table: Array, state: Record, ply: int) -> int:
    ours, theirs, tied = split(state, bot.seat)
    touch = tied | neighbours(ours) & (theirs | heads(state, ~(1 << bot.seat)))
    if _is_duel(bot, state) and not touch:
        return apart(bot, table, state, ply, 0)
    return at_horizon(bot, state, ours, theirs, tied)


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
    """The score for the side that moves at `ply`, as a fail-soft principal variation search."""
    # 1. The game's end, the budget's, and the horizon.
    if not state.playing >> bot.seat & 1:
        return outcome(bot, state.returns[bot.seat], ply) * (1 - 2 * (ply & 1))
    if spend(bot.budget):
        return 0
    if ply & 1 == 0 and (depth <= 0 or ply >= MAX_PLY):
        return _leaf(bot, table, state, ply)

    # 2. The table.
    here, guesses = node_key(state, ply, pending), bot.guesses
    known_depth, known, kind, best_move = probe(bot, table, here)
    if known_depth >= depth and (
        kind == EXACT or (known >= beta if kind == LOWER else known <= alpha)
    ):
        bot.guesses += known_depth != DEPTH_SOLVED
        return known

    # 3. Separated players. A position whose entry has a move was searched, so it is not one.
    if ply & 1 == 0 and best_move == NO_MOVE and _are_apart(bot, state):
        return apart(bot, table, state, ply, depth // 2)

    # 4. The moves. A forced one costs no depth. Those after the first must show that they may be
    # better: first one round less deep, then with a null window.
    moves, best, floor = scratch(4, np.int64), -INFINITE, alpha
    count = _ordered_moves(bot, state, ply, best_move, moves)
    deeper = depth - 1 + (count == 1) * bot.selective
    for k in range(count):
        child, move = clone(state), moves[k]
        advance(bot, child, ply, move, pending)
        score, after = alpha + 1, ply + 1
        scouts = k > 0 and depth >= _SCOUTING_DEPTH
        if scouts and bot.selective:
            score = -search(bot, table, child, move, after, deeper - 2, -alpha - 1, -alpha)
        if scouts and score > alpha:
            score = -search(bot, table, child, move, after, deeper, -alpha - 1, -alpha)
        if not scouts or alpha < score < beta:
            score = -search(bot, table, child, move, after, deeper, -beta, -alpha)
        if bot.budget.spent:
            return 0
        if score > best:
            best, best_move, alpha = score, move, max(alpha, score)
        if best >= beta:
            slot = _history_slot(state, mover(bot, state, ply), move)
            bot.history[ply & 1, slot] += depth * depth
            break

    kind = LOWER if best >= beta else UPPER if best <= floor else EXACT
    store(
        bot, table, here, DEPTH_SOLVED if bot.guesses == guesses else depth, best, kind, best_move
    )
    return best
