"""The 8 symmetries of a grid. Bit 0 mirrors x, bit 1 mirrors y, and bit 2 then swaps x and y."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tron_env._core.game import View
from tron_env._core.hooks import players_in
from tron_env._games.tron.observations import (
    LOCAL_SIZE,
    MOVES_GRAPH,
    SEAT_FEATURES,
    SIDE,
    WINDOW_SIZE,
    planes_shape,
)
from tron_env._jit import Array, Record, assign, inline, kernel, lowest_bit, specialize, widen
from tron_env._jit.bitboard import Bitboard, flip, load, row

MIRROR_X, MIRROR_Y, SWAP = 1, 2, 4
# For each number of starts, the symmetry groups that make them fair, the most common first.
GROUPS = {
    2: ((0, 3), (0, 1), (0, 2), (0, 4), (0, 7)),
    4: ((0, 3, 1, 2), (0, 3, 5, 6), (0, 3, 4, 7)),
}


@kernel
def image(symmetry: int, x: int, y: int, height: int, width: int) -> tuple[int, int]:
    """A cell's coordinates under a symmetry."""
    x = width - 1 - x if symmetry & MIRROR_X else x
    y = height - 1 - y if symmetry & MIRROR_Y else y
    return (y, x) if symmetry & SWAP else (x, y)


def transform_grid(grid: Array, symmetry: int) -> Array:
    """The last two axes are y and x."""
    grid = grid[..., :: -1 if symmetry & MIRROR_Y else 1, :: -1 if symmetry & MIRROR_X else 1]
    return grid.swapaxes(-1, -2) if symmetry & SWAP else grid


@kernel
def image_of_move(symmetry: int, direction: int) -> int:
    if symmetry & (MIRROR_X if direction & 1 else MIRROR_Y):
        direction ^= 2
    return 3 - direction if symmetry & SWAP else direction


def directions(symmetry: int) -> Array:
    """[4] what each direction becomes."""
    return np.array([image_of_move(symmetry, direction) for direction in range(4)])


def symmetries_of(grid: Array) -> list[int]:
    """The symmetries that leave a grid as it is."""
    return [s for s in range(8) if np.array_equal(grid, transform_grid(grid, s))]


@inline
def _flip_transformed(rows: Array, cells: Bitboard, symmetry: int, height: int, width: int) -> None:
    for y in range(height):
        left = row(cells, y)
        while left:
            x = lowest_bit(left)
            left ^= 1 << x
            new_x, new_y = image(symmetry, x, y, height, width)
            flip(rows, new_x, new_y)


@inline
def _transform_state(state: Record, symmetry: int, out: Record) -> None:
    height, width = widen(state.height), widen(state.width)
    assign(out, state)
    if symmetry & SWAP:
        out.height, out.width = width, height
    out.blocked[:] = -1
    _flip_transformed(out.blocked, ~load(state.blocked), symmetry, height, width)
    for seat in range(players_in(state)):
        out.trails[seat][:] = 0
        _flip_transformed(out.trails[seat], load(state.trails[seat]), symmetry, height, width)
        x, y = widen(state.x[seat]), widen(state.y[seat])
        out.x[seat], out.y[seat] = image(symmetry, x, y, height, width)
        x, y = widen(state.start_x[seat]), widen(state.start_y[seat])
        out.start_x[seat], out.start_y[seat] = image(symmetry, x, y, height, width)
        out.heading[seat] = image_of_move(symmetry, widen(state.heading[seat]))


@kernel
def _write_transforms(states: Array, out: Array) -> None:
    for symmetry in range(len(out)):
        _transform_state(states[0], symmetry, out[symmetry])


@functools.cache
def _transform_kernel(dtype: np.dtype[Any]) -> Callable[..., None]:
    return specialize(_write_transforms, np.zeros(1, dtype), np.zeros(8, dtype))


def transform_state(state: Array) -> Array:
    """[8] a state under each symmetry."""
    out = np.empty(8, state.dtype)
    _transform_kernel(state.dtype)(state, out)
    return out


def in_view(view: View, symmetry: int) -> int:
    """In the egocentric frame a rotation changes nothing, and a reflection swaps the sides."""
    return symmetry.bit_count() % 2 * MIRROR_X if view.actions == "relative" else symmetry


def transform_observations(view: View, symmetry: int, like: Array, obs: Array) -> Array:
    if view.observation in ("planes", "pixels"):
        return transform_grid(obs, symmetry)
    if view.observation == "flat":
        planes = obs.reshape(len(obs), *planes_shape(like))
        return transform_grid(planes, symmetry).reshape(obs.shape)
    if view.observation in ("regions", "zones"):
        return obs
    symmetry = in_view(view, symmetry)
    if view.observation.startswith(("ego", "ownership")):
        return transform_grid(obs, symmetry)
    order = np.argsort(directions(symmetry))
    if view.observation == "afterstates":
        moves, seat = MOVES_GRAPH.point_inputs, MOVES_GRAPH.global_inputs
        return obs.take(np.append(moves[order], seat), axis=1)
    ends = [WINDOW_SIZE, LOCAL_SIZE - SEAT_FEATURES, LOCAL_SIZE]
    window, moves, seat, chambers = np.split(np.arange(view.size), ends)
    window = transform_grid(window.reshape(-1, SIDE, SIDE), symmetry)
    moves, chambers = (part.reshape(4, len(part) // 4)[order].ravel() for part in (moves, chambers))
    return obs[:, np.concatenate([window.ravel(), moves, seat, chambers])]
