"""The observation `lines`: counts that no symmetry changes, as the input of a value network."""

from typing import SupportsInt

import numpy as np

from tron_env._core import hooks
from tron_env._core.game import View
from tron_env._games.yinsh.board import (
    ACROSS,
    AXES,
    BOARD,
    MOVE,
    PLACE,
    POINTS,
    SLANT,
    STEPS,
    TAKE_RING,
    TAKE_ROW,
    UP,
)
from tron_env._games.yinsh.evaluation import in_fives, rings_won
from tron_env._games.yinsh.rules import MARKERS, count_moves, flips, landings, row_starts
from tron_env._jit import Array, Record, clone, inline, kernel, record, scratch, variant
from tron_env._jit.uint128 import UInt128, count, halves, load, store


def _inner(points: list[int]) -> list[int]:
    """Those whose six neighbours are among them too."""
    return [point for point in points if all(point + step in points for step in STEPS)]


_INNER = halves(_inner(POINTS))
_CENTRE = halves(_inner(_inner(_inner(POINTS))))
_KINDS = 7  # of lines of five
_LAST_MARKERS = 8
# What each count is divided by, so that most features are below 2. docs/yinsh.md has the layout.
_LINE_UNITS = [
    *(16, 8, 4, 2, 2, 2, 2),  # for each kind with two markers
    *(8, 4, 2, 2, 1, 1, 1),  # with three
    *(4, 2, 1, 1, 1, 1, 1),  # with four
]
_SIDE_UNITS = [*_LINE_UNITS, 8, 4, 4, 4, 32, 2, 2, 1, 1, 1]
_GAME_UNITS = [1, 1, 1, 1, 1, 32, 4, 1]
_SCALES = 1 / np.array([*_SIDE_UNITS, *_SIDE_UNITS, *_GAME_UNITS], np.float32)
_LINE_COUNTS = len(_LINE_UNITS)
_SIDE_COUNTS = len(_SIDE_UNITS)
_SIZE = len(_SCALES)
VIEW = View("lines", "absolute", np.zeros(1, record("lines")), (_SIZE,), np.float32, high=128)


@inline
def _remove_rows(state: Record) -> None:
    """Take off every marker that is in a row, since it is about to go."""
    for seat in range(2):
        own = kept = load(state.markers[seat])
        for axis in AXES:
            starts = row_starts(own, axis)
            for k in range(5):
                kept &= ~(starts << k * axis)
        store(state.markers[seat], kept)


@inline
def _count_lines(
    state: Record,
    seat: int,
    axis: int,
    flippable: UInt128,
    reachable: UInt128,
    exposed: UInt128,
    counts: Array,
) -> None:
    """Add the lines of five along an axis, by their own markers and by what the rest holds.

    The seat can flip the `flippable` markers and land on the `reachable` points, and the opponent
    can flip the `exposed` markers.
    """
    own, theirs = load(state.markers[seat]), load(state.markers[1 - seat])
    manned = own | load(state.rings[seat])
    ready = manned | flippable
    every = row_starts(load(BOARD), axis)
    ready_lines = row_starts(ready, axis)
    near_lines = row_starts(ready | reachable, axis)
    safe_lines = row_starts(~(own & exposed), axis)
    kinds = (
        every,
        row_starts(load(BOARD) & ~theirs, axis),
        near_lines,
        near_lines & safe_lines,
        ready_lines,
        ready_lines & safe_lines,
        row_starts(manned, axis),
    )
    ones, twos, fours = in_fives(own, axis)
    for kind in range(_KINDS):
        counts[kind] += count(kinds[kind] & twos & ~ones)
        counts[_KINDS + kind] += count(kinds[kind] & twos & ones)
        counts[2 * _KINDS + kind] += count(kinds[kind] & fours)


@inline
def _write(counts: Array, first: int, values: tuple[SupportsInt, ...]) -> None:
    for k in range(len(values)):
        counts[first + k] = values[k]


@kernel
def _count(state: Record, seat: int, counts: Array) -> None:
    board = clone(state)
    if state.phase > MOVE:
        _remove_rows(board)
    moves = landings(board, seat), landings(board, 1 - seat)
    jumped = flips(board, moves[0]), flips(board, moves[1])
    for side in range(2):
        player = seat ^ side
        out = counts[side * _SIDE_COUNTS :]
        up, across, slant = jumped[side]
        exposed = jumped[1 - side][0] | jumped[1 - side][1] | jumped[1 - side][2]
        reachable = moves[side][0]
        for points in moves[side]:
            reachable |= points
        # A jump along a line flips its own markers too, so only the other two axes count.
        _count_lines(board, player, UP, across | slant, reachable, exposed, out)
        _count_lines(board, player, ACROSS, up | slant, reachable, exposed, out)
        _count_lines(board, player, SLANT, up | across, reachable, exposed, out)
        own, rings = load(board.markers[player]), load(board.rings[player])
        lacking = state.goal - rings_won(state, player)
        pieces = (
            count(own),
            count(own & ~load(_INNER)),
            count(own & exposed),
            count(own & (up | across | slant)),
            count_moves(moves[side]),
            count(rings & ~load(_INNER)),
            count(rings & load(_CENTRE)),
            max(0, 3 - lacking),
            max(0, 2 - lacking),
            max(0, 1 - lacking),
        )
        _write(out, _LINE_COUNTS, pieces)
    left = MARKERS - count(load(board.markers[0]) | load(board.markers[1]))
    game = (
        np.int64(state.phase == PLACE),
        np.int64(state.phase == TAKE_ROW),
        np.int64(state.phase == TAKE_RING),
        state.active >> seat & 1,
        np.int64(state.next_mover == seat),
        left,
        max(0, _LAST_MARKERS - left),
        left & np.int64(left < _LAST_MARKERS),
    )
    _write(counts, 2 * _SIDE_COUNTS, game)


@variant(hooks.observe, "yinsh", "lines")
def _lines(view: Record, state: Record, seat: int, out: Array) -> None:
    counts = scratch(_SIZE, np.int32)
    counts[:] = 0
    _count(state, seat, counts)
    for k in range(_SIZE):
        out[k] = np.float32(counts[k]) * _SCALES[k]
