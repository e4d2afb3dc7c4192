"""The observations `chambers` and `regions`. docs/tron.md has the layouts.

`chambers` is `local` with more features for each move, for policy networks. `regions` has features
of the Voronoi regions that are invariant under symmetry, for value networks.
"""

import math

import numpy as np

from tron_env._core import hooks
from tron_env._core.hooks import alive, rivals_of
from tron_env._games.tron.chambers import colours, fill_bound, fillable
from tron_env._games.tron.move_regions import REGION_WORDS, Regions, playable_moves, regions_of
from tron_env._games.tron.observations import (
    CHAMBER_FEATURES,
    LOCAL_SIZE,
    SIDE_FEATURES,
    nearest_rival,
    squash,
    write_local,
)
from tron_env._games.tron.territory import (
    count_edges,
    free_cells,
    heads,
    neighbours,
    rival_heads,
    split,
    voronoi_bfs,
)
from tron_env._jit import Array, Record, inline, kernel, popcount, scratch, variant
from tron_env._jit.bitboard import Bitboard, count, east, north, nothing, south, west

_RAW_FEATURES = CHAMBER_FEATURES // 2
# The indices of each move's features.
_FILL_LEAD, _CONTESTED_LEAD, _EDGE_LEAD, _SPACE, _NEARBY, _NEARBY_DEAD_ENDS = range(_RAW_FEATURES)
# Those of each side's. The first _AREAS grow with the map; a number is a distance in steps.
_AREAS = 7
_CELLS, _EDGES, _FILL, _CONTESTED_FILL, _SQUARES, _NARROW, _FRONT_6 = range(_AREAS)
_FRONT_0, _FRONT_1, _FRONT_3, _SURPLUS, _DEAD_ENDS, _TIED = range(_AREAS, 13)
_HEAD_1, _HEAD_2, _HEAD_3, _HEAD_5, _HEAD_8 = range(13, SIDE_FEATURES)
# Those of the whole board's.
_TOTAL, _SHARED, _SHORT_OFFSET, _LONG_OFFSET, _PARITY, _CLOSE, _WAITING, _PLAYERS = range(8)


@inline
def _with_exits(free: Bitboard) -> tuple[Bitboard, Bitboard]:
    """The cells with at least two free neighbours, and those with at least three."""
    n, s, e, w = north(free), south(free), east(free), west(free)
    return n & s | e & w | (n | s) & (e | w), n & s & (e | w) | e & w & (n | s)


@inline
def _dilate(cells: Bitboard, within: Bitboard, steps: int) -> Bitboard:
    for _ in range(steps):
        cells |= neighbours(cells) & within
    return cells


@kernel
def _write_move_features(
    state: Record, seat: int, regions: Regions, rivals_reach: Bitboard, out: Array
) -> None:
    """Write _RAW_FEATURES for one move, with the rivals on all their neighbours."""
    head = regions.head
    rivals = rival_heads(state, seat)
    free = free_cells(state) ^ head
    if neighbours(rivals) & head:  # The head is in their way, and they are a step ahead.
        steps = neighbours(rivals) & free
        ours, theirs, tied = voronoi_bfs(free ^ steps, head, steps)
        theirs |= steps
    else:
        ours = regions.ours_by_two ^ head
        theirs = rivals_reach & ~regions.ours
        tied = regions.ours ^ regions.ours_by_two
    others = max(1, popcount(rivals_of(state, seat)))
    our_fill, our_contested = fill_bound(ours, head, ours & neighbours(theirs | tied))
    their_fill = their_contested = count(theirs) // others
    if others == 1:
        their_fill, their_contested = fill_bound(theirs, rivals, theirs & neighbours(ours | tied))
    space = regions.space ^ head
    out[_FILL_LEAD] = our_fill - their_fill + 1
    out[_CONTESTED_LEAD] = our_contested - their_contested + 1
    out[_EDGE_LEAD] = (count_edges(ours) - count_edges(theirs) // others) / 2
    out[_SPACE] = 4 * (fill_bound(space, head, nothing(free))[0] if space ^ ours else our_fill)
    out[_NEARBY] = count(_dilate(head, free, 4))
    out[_NEARBY_DEAD_ENDS] = -8 * count(
        _dilate(head, free, 2) & free & ~_with_exits(free | head)[0]
    )


@inline
def write_chambers(view: Record, state: Record, seat: int, out: Array) -> None:
    buffer = scratch(REGION_WORDS, np.int64)
    rivals_reach = write_local(view, state, seat, buffer, out[:LOCAL_SIZE])
    moves = out[LOCAL_SIZE:]
    opened = playable_moves(state, seat, state.heading[seat] * view.turned)
    moves[: 4 * CHAMBER_FEATURES] = 0
    best = scratch(_RAW_FEATURES, np.float32)
    best[:] = -math.inf
    for move in range(4):
        if opened >> move & 1:
            regions = regions_of(buffer, move, rivals_reach)
            _write_move_features(
                state, seat, regions, rivals_reach, moves[move * CHAMBER_FEATURES :]
            )
            for k in range(_RAW_FEATURES):
                best[k] = max(best[k], moves[move * CHAMBER_FEATURES + k])
    for move in range(4):
        features = moves[move * CHAMBER_FEATURES :]
        for k in range(_RAW_FEATURES * (opened >> move & 1)):
            features[_RAW_FEATURES + k] = squash(2 * (features[k] - best[k]))
            features[k] = squash(features[k] / 2)


@variant(hooks.observe, "tron", "chambers")
def _chambers(view: Record, state: Record, seat: int, out: Array) -> None:
    write_chambers(view, state, seat, out)


@kernel
def _write_side_features(
    free: Bitboard, area: Bitboard, head: Bitboard, theirs: Bitboard, tied: Bitboard, out: Array
) -> Bitboard:
    """Write SIDE_FEATURES for one Voronoi region. Returns the cells within 3 steps of its head."""
    front = area & neighbours(theirs | tied)
    pairs = area & east(area)
    two_exits, three_exits = _with_exits(free | head)
    same, other = colours(area, head)
    out[_CELLS] = same + other
    out[_EDGES] = count_edges(area) / 2
    out[_FILL], out[_CONTESTED_FILL] = fill_bound(area, head, front)
    out[_SQUARES] = count(pairs & north(pairs))
    out[_NARROW] = count(area & ~three_exits)
    near_front = _dilate(front, area, 1)
    out[_FRONT_0] = count(front)
    out[_FRONT_1] = count(near_front) / 2
    near_front = _dilate(near_front, area, 2)
    out[_FRONT_3] = count(near_front) / 3
    out[_FRONT_6] = count(_dilate(near_front, area, 3))
    out[_SURPLUS] = same + other - fillable(same, other)
    out[_DEAD_ENDS] = count(area & ~two_exits)
    out[_TIED] = count(tied & neighbours(area))
    near_head = _dilate(head, free, 1)
    out[_HEAD_1] = 2 * count(near_head)
    near_head = _dilate(near_head, free, 1)
    out[_HEAD_2] = count(near_head)
    three_steps = _dilate(near_head, free, 1)
    near_head = _dilate(three_steps, free, 2)
    out[_HEAD_3] = count(three_steps) / 2
    out[_HEAD_5] = count(near_head) / 3
    out[_HEAD_8] = count(_dilate(near_head, free, 3)) / 5
    return three_steps


@inline
def write_regions(
    state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard, out: Array
) -> None:
    """The differences of the two sides' features, their sums, and 8 features of the whole board."""
    free = free_cells(state)
    rivals = rival_heads(state, seat)
    close = _write_side_features(free, ours, heads(state, 1 << seat), theirs, tied, out)
    close &= _write_side_features(free, theirs, rivals, ours, tied, out[SIDE_FEATURES:])
    shared = count(tied)
    total = out[_CELLS] + out[SIDE_FEATURES] + shared + 8
    for k in range(SIDE_FEATURES):
        lead, both = out[k] - out[SIDE_FEATURES + k], out[k] + out[SIDE_FEATURES + k]
        if k < _AREAS:
            out[k] = squash(4 * lead / math.sqrt(total))
            out[SIDE_FEATURES + k] = 2 * both / total - 1
        else:
            out[k] = squash(2 * lead)
            out[SIDE_FEATURES + k] = 2 * squash(both / 2) - 1
    dx, dy = nearest_rival(state, seat)
    features = out[2 * SIDE_FEATURES :]
    features[_TOTAL] = 2 * squash(total / 20) - 1
    features[_SHARED] = squash(shared)
    features[_SHORT_OFFSET] = squash(2 * min(abs(dx), abs(dy)))
    features[_LONG_OFFSET] = squash(2 * max(abs(dx), abs(dy)))
    features[_PARITY] = (dx + dy) & 1
    features[_CLOSE] = squash(2 * count(close))
    features[_WAITING] = state.active >> seat & 1 == 0
    features[_PLAYERS] = (popcount(alive(state)) - 2) / 2


@variant(hooks.observe, "tron", "regions")
def _regions(view: Record, state: Record, seat: int, out: Array) -> None:
    ours, theirs, tied = split(state, seat)
    write_regions(state, seat, ours, theirs, tied, out)
