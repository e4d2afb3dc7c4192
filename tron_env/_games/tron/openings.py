"""Random opening moves that keep a symmetric position symmetric."""

import numpy as np

from tron_env._core import hooks
from tron_env._core.hooks import MAX_SEATS, alive, play, players_in, random_choice
from tron_env._games.tron.symmetry import SWAP, image, image_of_move
from tron_env._games.tron.territory import free_cells, heads
from tron_env._jit import Array, Record, inline, lowest_bit, scratch, variant, widen
from tron_env._jit.bitboard import Bitboard, row

_NONE = -1
_PREFERRED = (0, 3, 1, 2, 4, 7, 5, 6)  # In this order, the seats' symmetries make up a group.


@inline
def _bounds(floor: Bitboard, state: Record) -> tuple[int, int, int, int]:
    """Left, top, height and width of the bounding box of `floor`, without padding."""
    columns = 0
    top = widen(state.height)
    bottom = 0
    for y in range(state.height):
        if row(floor, y):
            columns = columns | row(floor, y)
            top = min(top, y)
            bottom = y
    left, right = lowest_bit(columns), state.width - 1
    while not columns >> right & 1:
        right -= 1
    return left, top, bottom - top + 1, right - left + 1


@inline
def _is_symmetric(symmetry: int, rows: Array, height: int, width: int) -> bool:
    for y in range(height):
        for x in range(width):
            image_x, image_y = image(symmetry, x, y, height, width)
            if (rows[y] >> x ^ rows[image_y] >> image_x) & 1:
                return False
    return True


@inline
def _seat_symmetries(state: Record, out: Array) -> None:
    """For each seat, a symmetry of the map that takes the head of seat 0 to its own, or _NONE."""
    floor = free_cells(state) | heads(state, state.playing)
    rows = scratch(64, np.int64)
    left, top, height, width = _bounds(floor, state)
    for y in range(height):
        rows[y] = row(floor, top + y) >> left
    for seat in range(players_in(state)):
        out[seat] = _NONE
        for symmetry in _PREFERRED:
            x, y = image(symmetry, state.x[0] - left, state.y[0] - top, height, width)
            if (
                (x + left == state.x[seat] and y + top == state.y[seat])
                and (height == width or not symmetry & SWAP)
                and (symmetry == 0 or _is_symmetric(symmetry, rows, height, width))
            ):
                out[seat] = symmetry
                break


@variant(hooks.random_opening, "tron")
def _random_opening(state: Record, rounds: int, stream: Record) -> None:
    symmetries, actions = scratch(MAX_SEATS, np.int64), scratch(MAX_SEATS, np.int64)
    _seat_symmetries(state, symmetries)
    everyone = alive(state)
    while alive(state) == everyone:
        if state.active & 1:
            if rounds == 0:
                return
            rounds -= 1
            first_move = random_choice(state, 0, stream)
            for seat in range(players_in(state)):
                if symmetries[seat] == _NONE:
                    actions[seat] = random_choice(state, seat, stream)
                else:
                    actions[seat] = image_of_move(symmetries[seat], first_move)
        play(state, actions)
