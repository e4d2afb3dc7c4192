"""Random opening moves that keep a symmetric position symmetric."""

import numpy as np

from tron_env._core import hooks
from tron_env._core.hooks import MAX_SEATS, play, players_in, random_choice
from tron_env._games.tron.symmetry import SWAP, image, image_of_move
from tron_env._games.tron.territory import free_cells, heads
from tron_env._jit import Array, Record, inline, lowest_bit, scratch, variant
from tron_env._jit.bitboard import Bitboard, row

_NONE = -1
_PREFERRED = (0, 3, 1, 2, 4, 7, 5, 6)  # In this order, the seats' symmetries make up a group.


@inline
def _bounds(floor: Bitboard, state: Record) -> tuple[int, int, int, int]:
    """Left, top, height and width of the box round `floor`, which leaves out any padding."""
    columns, top, bottom = 0, state.height + 0, 0
    for y in range(state.height):
        if row(floor, y):
            columns, top, bottom = columns | row(floor, y), min(top, y), y
    left, right = lowest_bit(columns), state.width - 1
    while not columns >> right & 1:
        right -= 1
    return left, top, bottom - top + 1, right - left + 1


@inline
def _keeps(symmetry: int, rows: Array, height: int, width: int) -> bool:
    for y in range(height):
        for x in range(width):
            image_x, image_y = image(symmetry, x, y, height, width)
            if (rows[y] >> x ^ rows[image_y] >> image_x) & 1:
                return False
    return True


@inline
def _mirrors(state: Record, out: Array) -> None:
    """For each seat, a symmetry of the map that takes the head of seat 0 to its own, or _NONE."""
    floor, rows = free_cells(state) | heads(state, state.playing), scratch(64, np.int64)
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
                and (symmetry == 0 or _keeps(symmetry, rows, height, width))
            ):
                out[seat] = symmetry
                break


@variant(hooks.random_opening, "tron")
def _scramble(state: Record, rounds: int, stream: Record) -> None:
    mirrors, actions = scratch(MAX_SEATS, np.int64), scratch(MAX_SEATS, np.int64)
    _mirrors(state, mirrors)
    everyone = state.playing
    while state.playing == everyone:
        if state.active & 1:
            if rounds == 0:
                return
            rounds -= 1
            lead = random_choice(state, 0, stream)
            for seat in range(players_in(state)):
                if mirrors[seat] == _NONE:
                    actions[seat] = random_choice(state, seat, stream)
                else:
                    actions[seat] = image_of_move(mirrors[seat], lead)
        play(state, actions)
