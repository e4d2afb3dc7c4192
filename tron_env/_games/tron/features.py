"""The observations that know about chambers. docs/environments.md has the layouts.

`chambers` is `local` with more about each move, for policies. `regions` sums up how the board is
divided, in terms that no symmetry changes, for values.
"""

import math

import numpy as np

from tron_env._core import hooks
from tron_env._games.tron.chambers import colours, fill_bound, fillable
from tron_env._games.tron.observations import (
    CHAMBER_FEATURES,
    LOCAL_SIZE,
    SIDE_FEATURES,
    nearest_rival,
    squash,
    write_local,
)
from tron_env._games.tron.rules import ahead, is_free
from tron_env._games.tron.territory import (
    count_edges,
    flood_fill,
    free_cells,
    heads,
    neighbours,
    split,
    voronoi_bfs,
)
from tron_env._jit import Array, Record, inline, kernel, popcount, scratch, variant
from tron_env._jit.bitboard import Bitboard, cell, count, east, north, nothing, south, west

_MOVE_MEASURES = CHAMBER_FEATURES // 2
_AREAS = 7  # of the SIDE_FEATURES, these first ones grow with the map


@inline
def _with_exits(free: Bitboard) -> tuple[Bitboard, Bitboard]:
    """The cells beside at least two of `free`, and those beside at least three."""
    n, s, e, w = north(free), south(free), east(free), west(free)
    return n & s | e & w | (n | s) & (e | w), n & s & (e | w) | e & w & (n | s)


@inline
def _grown(cells: Bitboard, within: Bitboard, steps: int) -> Bitboard:
    for _ in range(steps):
        cells |= neighbours(cells) & within
    return cells


@kernel
def _measure_move(state: Record, seat: int, x: int, y: int, out: Array) -> None:
    """Write _MOVE_MEASURES for a head on (x, y), with the rivals on every cell beside theirs."""
    head, rivals = cell(free_cells(state), x, y), heads(state, ~(1 << seat))
    free = free_cells(state) ^ head
    steps = neighbours(rivals) & free
    ours, theirs, tied = voronoi_bfs(free ^ steps, head, steps)
    theirs |= steps
    others = max(1, popcount(state.playing) - 1)
    our_fill, our_hurry = fill_bound(ours, head, ours & neighbours(theirs | tied))
    their_fill = their_hurry = count(theirs) // others
    if others == 1:
        their_fill, their_hurry = fill_bound(theirs, rivals, theirs & neighbours(ours | tied))
    space = flood_fill(free, head)
    out[0], out[1] = our_fill - their_fill + 1, our_hurry - their_hurry + 1
    out[2] = (count_edges(ours) - count_edges(theirs) // others) / 2
    out[3] = 4 * (fill_bound(space, head, nothing(free))[0] if space ^ ours else our_fill)
    out[4] = count(_grown(head, free, 4))
    out[5] = -8 * count(_grown(head, free, 2) & free & ~_with_exits(free | head)[0])


@variant(hooks.observe, "tron", "chambers")
def _chambers(view: Record, state: Record, seat: int, out: Array) -> None:
    write_local(view, state, seat, out[:LOCAL_SIZE])
    moves, up, opened = out[LOCAL_SIZE:], state.heading[seat] * view.turned, 0
    moves[: 4 * CHAMBER_FEATURES] = 0
    best = scratch(_MOVE_MEASURES, np.float32)
    best[:] = -math.inf
    for move in range(4 * (state.playing >> seat & 1)):
        x, y = ahead(state, seat, (move + up) & 3)
        if is_free(state, x, y):
            opened |= 1 << move
            _measure_move(state, seat, x, y, moves[move * CHAMBER_FEATURES :])
            for k in range(_MOVE_MEASURES):
                best[k] = max(best[k], moves[move * CHAMBER_FEATURES + k])
    for move in range(4):
        features = moves[move * CHAMBER_FEATURES :]
        for k in range(_MOVE_MEASURES * (opened >> move & 1)):
            features[_MOVE_MEASURES + k] = squash(2 * (features[k] - best[k]))
            features[k] = squash(features[k] / 2)


@kernel
def _measure_side(
    free: Bitboard, area: Bitboard, head: Bitboard, theirs: Bitboard, tied: Bitboard, out: Array
) -> Bitboard:
    """Write SIDE_FEATURES for one Voronoi region. Returns the cells within 3 steps of its head."""
    front, pairs = area & neighbours(theirs | tied), area & east(area)
    two_exits, three_exits = _with_exits(free | head)
    same, other = colours(area, head)
    out[0], out[1] = same + other, count_edges(area) / 2
    out[2], out[3] = fill_bound(area, head, front)
    out[4], out[5] = count(pairs & north(pairs)), count(area & ~three_exits)
    near_front = _grown(front, area, 1)
    out[7], out[8] = count(front), count(near_front) / 2
    near_front = _grown(near_front, area, 2)
    out[9], out[6] = count(near_front) / 3, count(_grown(near_front, area, 3))
    out[10] = same + other - fillable(same, other)
    out[11], out[12] = count(area & ~two_exits), count(tied & neighbours(area))
    near_head = _grown(head, free, 1)
    out[13] = 2 * count(near_head)
    near_head = _grown(near_head, free, 1)
    out[14] = count(near_head)
    three_steps = _grown(near_head, free, 1)
    near_head = _grown(three_steps, free, 2)
    out[15], out[16] = count(three_steps) / 2, count(near_head) / 3
    out[17] = count(_grown(near_head, free, 3)) / 5
    return three_steps


@inline
def write_regions(
    state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard, out: Array
) -> None:
    """The differences of the two sides' measures, their sums, and 8 features of the whole."""
    free, rivals = free_cells(state), heads(state, ~(1 << seat))
    close = _measure_side(free, ours, heads(state, 1 << seat), theirs, tied, out)
    close &= _measure_side(free, theirs, rivals, ours, tied, out[SIDE_FEATURES:])
    shared = count(tied)
    total = out[0] + out[SIDE_FEATURES] + shared + 8
    for k in range(SIDE_FEATURES):
        lead, both = out[k] - out[SIDE_FEATURES + k], out[k] + out[SIDE_FEATURES + k]
        if k < _AREAS:
            out[k], out[SIDE_FEATURES + k] = (
                squash(4 * lead / math.sqrt(total)),
                2 * both / total - 1,
            )
        else:
            out[k], out[SIDE_FEATURES + k] = squash(2 * lead), 2 * squash(both / 2) - 1
    dx, dy = nearest_rival(state, seat)
    whole = out[2 * SIDE_FEATURES :]
    whole[0], whole[1] = 2 * squash(total / 20) - 1, squash(shared)
    whole[2], whole[3] = squash(2 * min(abs(dx), abs(dy))), squash(2 * max(abs(dx), abs(dy)))
    whole[4], whole[5] = (dx + dy) & 1, squash(2 * count(close))
    whole[6] = state.active >> seat & 1 == 0
    whole[7] = (popcount(state.playing) - 2) / 2


@variant(hooks.observe, "tron", "regions")
def _regions(view: Record, state: Record, seat: int, out: Array) -> None:
    ours, theirs, tied = split(state, seat)
    write_regions(state, seat, ours, theirs, tied, out)
