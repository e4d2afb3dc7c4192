"""The moves of Tron's search: whose they are, their order, and how they are played.

The search is a duel between the searching seat, on even plies, and its nearest rival, on odd ones.
Simultaneous moves are serialised: the rival sees our move before it chooses its own, so a score is
what we get against the best reply. Any other players move greedily, unless moves are joint: then
each side moves for both members of its team.
"""

import numpy as np

from tron_agents._games.tron.search.scores import own_seat
from tron_agents._search.network_heuristic import knows_places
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
from tron_env._games.tron.territory import voronoi_counts
from tron_env._jit import Array, Record, clone, inline, kernel, lowest_bit, popcount, scratch

MAX_MOVES = 16  # A move is the mover's direction + 4 x its partner's, which is 0 unless joint.
HISTORY = (np.int32, (2, 64 * 64 * 4))  # the history heuristic: [side, cell and direction]


@inline
def mover(bot: Record, state: Record, ply: int) -> int:
    if ply & 1 == 0:
        return own_seat(bot, state)
    rivals = rivals_of(state, bot.seat)
    return bot.rival if rivals >> bot.rival & 1 else next_among(rivals, bot.seat)


@inline
def _are_joint(bot: Record, state: Record) -> bool:
    """For a network in teams that move at once. It would count on a greedy player's blunders."""
    return team_size(state) > 1 and state.active == alive(state) and knows_places(bot.weights)


@inline
def _moves_partner(bot: Record, state: Record, seat: int) -> bool:
    return _are_joint(bot, state) and alive(state) >> (seat ^ 2) & 1 == 1


@inline
def partner_directions(bot: Record, state: Record, seat: int) -> int:
    """Those that combine with the seat's own into moves, one bit each."""
    return (moves_beside_partner(state, seat ^ 2) if _moves_partner(bot, state, seat) else 0) or 1


@kernel
def _greedy_move(state: Record, seat: int, by_margin: bool) -> int:
    """The move with the largest Voronoi region, or else margin, with ties to adjacent walls."""
    moves = moves_beside_partner(state, seat)
    if popcount(moves) == 1:
        return lowest_bit(moves)
    best, best_score = 0, -(1 << 30)
    for move in range(4):
        if moves >> move & 1:
            after = clone(state)
            drive(after, seat, move)
            score, theirs = voronoi_counts(after, seat)
            if by_margin:
                x, y = ahead(state, seat, move)
                score = (score - theirs) * 8 + walls_beside(after, x, y)
            if score > best_score:
                best, best_score = move, score
    return best


@inline
def _step(bot: Record, state: Record, actions: Array, searched: int) -> None:
    """Play one step, in which the active seats that are not `searched` move greedily."""
    if players_in(state) > 2 and not _are_joint(bot, state):
        by_margin = team_size(state) > 1 or knows_places(bot.weights)
        for seat in range(players_in(state)):
            if (state.active & ~searched) >> seat & 1:
                actions[seat] = _greedy_move(state, seat, by_margin)
    if bot.pv_length >= 0:
        for seat in range(players_in(state)):
            bot.pv[bot.pv_length, seat] = actions[seat]
        bot.pv_length = min(bot.pv_length + 1, len(bot.pv) - 1)
    play(state, actions)


@inline
def make_move(bot: Record, state: Record, ply: int, move: int, pending: int) -> None:
    """With simultaneous moves, ours stays `pending` until the rival has chosen too."""
    own, seat = own_seat(bot, state), mover(bot, state, ply)
    actions = scratch(MAX_SEATS, np.int64)
    if _are_joint(bot, state):
        actions[own ^ 2], actions[seat ^ 2] = pending >> 2, move >> 2
    actions[own], actions[seat] = pending & 3, move & 3
    if state.active == alive(state):
        if ply & 1:
            _step(bot, state, actions, 1 << seat | 1 << own)
        return
    _step(bot, state, actions, 1 << seat)
    while state.playing >> bot.seat & 1 and not state.active >> mover(bot, state, ply + 1) & 1:
        _step(bot, state, actions, 0)


@inline
def node_key(state: Record, ply: int, pending: int) -> int:
    return wrapping_mul_add(key(state), ODD, (ply & 1) * (2 + 2 * pending))


@inline
def _history_slot(state: Record, seat: int, direction: int) -> int:
    return (state.y[seat] * len(state.blocked) + state.x[seat]) << 2 | direction


@inline
def update_history(bot: Record, state: Record, ply: int, move: int, depth: int) -> None:
    """For a move that caused a cut-off."""
    seat = mover(bot, state, ply)
    bot.history[ply & 1, _history_slot(state, seat, move & 3)] += depth * depth
    if _moves_partner(bot, state, seat):
        bot.history[ply & 1, _history_slot(state, seat ^ 2, move >> 2)] += depth * depth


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
def _priority(bot: Record, state: Record, ply: int, seat: int, direction: int) -> int:
    x, y = ahead(state, seat, direction)
    history = bot.history[ply & 1, _history_slot(state, seat, direction)]
    return history * 4 + (walls_beside(state, x, y) & 3)


@inline
def ordered_moves(bot: Record, state: Record, ply: int, table_move: int, out: Array) -> int:
    """Move ordering: the table's move, then by history and adjacent walls. Returns the count."""
    seat = mover(bot, state, ply)
    own = moves_beside_partner(state, seat) or 1  # Without a move, go north and crash.
    partners = partner_directions(bot, state, seat)
    priorities = scratch(MAX_MOVES, np.int64)
    count = 0
    for move in range(MAX_MOVES if partners > 1 else 4):
        if own >> (move & 3) & partners >> (move >> 2) & 1:
            priority = _priority(bot, state, ply, seat, move & 3) + ((move == table_move) << 40)
            if partners > 1:
                priority += _priority(bot, state, ply, seat ^ 2, move >> 2)
            count = insert_move(out, priorities, count, move, priority)
    return count
