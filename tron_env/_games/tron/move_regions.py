"""The Voronoi regions after each of a seat's moves, from one BFS that serves them all.

The rivals' distances are the same whichever way the seat goes: blocking the new head changes them
only for cells behind it, and those are the seat's anyway. So all fronts advance together, and each
cell is sorted by the seat's lead there, which is the rivals' distance minus that of the new head.
"""

from typing import NamedTuple

from tron_env._core.hooks import alive
from tron_env._games.tron.rules import ahead, open_moves
from tron_env._games.tron.territory import flood_fill, free_cells, neighbours, rival_heads
from tron_env._jit import Array, Record, inline, lowest_bit
from tron_env._jit.bitboard import MAX_WORDS, Bitboard, cell, nothing, one, put, take

_SETS = 5
_HEAD, _SPACE, _OURS_OR_TIED, _OURS, _OURS_BY_TWO = range(_SETS)
REGION_WORDS = 4 * _SETS * MAX_WORDS


class Regions(NamedTuple):
    """The sets for one move. All but the last include the new head."""

    head: Bitboard
    space: Bitboard  # all that it can reach
    ours_or_tied: Bitboard  # a lead of 0 or more
    ours: Bitboard  # 1 or more
    ours_by_two: Bitboard  # 2 or more


class _Search(NamedTuple):
    front: Bitboard
    ours_or_tied: Bitboard
    ours: Bitboard
    ours_by_two: Bitboard


@inline
def playable_moves(state: Record, seat: int, up: int) -> int:
    """A bit for each move that does not crash, clockwise from `up`. None for a seat that is out."""
    moves = open_moves(state, seat) * (alive(state) >> seat & 1)
    return (moves | moves << 4) >> up & 0b1111


@inline
def _start(state: Record, seat: int, direction: int) -> _Search:
    x, y = ahead(state, seat, direction)
    head = cell(free_cells(state), x, y)
    return _Search(head, head, nothing(head), nothing(head))


@inline
def _advance(search: _Search, now: Bitboard, after: Bitboard) -> _Search:
    """The rivals have not reached `now` yet, nor will they reach `after` in their next step."""
    front = neighbours(search.front) & now & ~search.ours_or_tied
    return _Search(
        front,
        search.ours_or_tied | front,
        search.ours | search.front & now,
        search.ours_by_two | search.front & after,
    )


@inline
def _store(buffer: Array, move: int, search: _Search) -> None:
    put(buffer, move * _SETS + _OURS_OR_TIED, search.ours_or_tied)
    put(buffer, move * _SETS + _OURS, search.ours)
    put(buffer, move * _SETS + _OURS_BY_TWO, search.ours_by_two)


@inline
def _search_three(state: Record, seat: int, up: int, moves: int, buffer: Array) -> Bitboard:
    """Search the first three of `moves`. If there are fewer, the last is repeated."""
    later = moves & moves - 1 or moves
    first, second, third = (
        lowest_bit(moves),
        lowest_bit(later),
        lowest_bit(later & later - 1 or later),
    )
    a = _start(state, seat, up + first)
    b = _start(state, seat, up + second)
    c = _start(state, seat, up + third)
    front = rival_heads(state, seat)
    now = free = free_cells(state)
    while a.front | b.front | c.front:
        front = neighbours(front) & now
        after = now ^ front
        a, b, c = _advance(a, now, after), _advance(b, now, after), _advance(c, now, after)
        now = after
    _store(buffer, first, a)
    _store(buffer, second, b)
    _store(buffer, third, c)
    return free ^ now | flood_fill(now & ~(a.ours & b.ours & c.ours), front)


@inline
def _rivals_share_a_space(state: Record, seat: int) -> bool:
    """Whether a few steps show that all the rivals' moves lead into one space."""
    free = free_cells(state)
    entries = neighbours(rival_heads(state, seat)) & free
    reached = one(entries)
    for _ in range(4):  # halfway around a head
        reached |= neighbours(reached) & free
    return not entries & ~reached


@inline
def find_regions(state: Record, seat: int, up: int, buffer: Array) -> Bitboard:
    """Fill `buffer` (int64 [REGION_WORDS]) for the `playable_moves`.

    Returns the cells that the rivals can reach, perhaps without some that are ours after any move.
    """
    free = free_cells(state)
    moves = playable_moves(state, seat, up)
    if not moves:
        return flood_fill(free, rival_heads(state, seat))
    rivals_reach = space = nothing(free)
    waiting = moves
    while waiting:  # Only a head without a trail has a fourth move.
        rivals_reach |= _search_three(state, seat, up, waiting, buffer)
        waiting = 0b1000 if waiting == 0b1111 else 0
    while moves:
        move = lowest_bit(moves)
        moves = moves & moves - 1
        head = _start(state, seat, up + move).front
        if not space & head:  # Most often all moves lead into the same space.
            known = take(buffer, move * _SETS + _OURS_OR_TIED, free)
            if neighbours(known) & rivals_reach and _rivals_share_a_space(state, seat):
                space = known | rivals_reach
            else:
                space = known | flood_fill(free ^ known, known)
        put(buffer, move * _SETS + _HEAD, head)
        put(buffer, move * _SETS + _SPACE, space)
    return rivals_reach


@inline
def regions_of(buffer: Array, move: int, like: Bitboard) -> Regions:
    """One move's sets from `find_regions`."""
    first = move * _SETS
    return Regions(
        take(buffer, first + _HEAD, like),
        take(buffer, first + _SPACE, like),
        take(buffer, first + _OURS_OR_TIED, like),
        take(buffer, first + _OURS, like),
        take(buffer, first + _OURS_BY_TWO, like),
    )
