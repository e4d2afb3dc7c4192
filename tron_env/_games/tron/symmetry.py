"""The 8 symmetries of a grid. Bit 0 mirrors x, bit 1 mirrors y, and bit 2 then swaps x and y."""

from dataclasses import replace

import numpy as np

from tron_env._core.game import View
from tron_env._games.tron import observations as seen_as
from tron_env._games.tron.state import Board
from tron_env._jit import Array, kernel

MIRROR_X, MIRROR_Y, SWAP = 1, 2, 4
# For each number of starts, the groups that can make them fair, the most usual first.
GROUPS = {
    2: ((0, 3), (0, 1), (0, 2), (0, 4), (0, 7)),
    4: ((0, 3, 1, 2), (0, 3, 5, 6), (0, 3, 4, 7)),
}


@kernel
def image(symmetry: int, x: int, y: int, height: int, width: int) -> tuple[int, int]:
    """Where a cell goes."""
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


def keeping(grid: Array) -> list[int]:
    """The symmetries that leave a grid as it is."""
    return [s for s in range(8) if np.array_equal(grid, transform_grid(grid, s))]


def transform_board(board: Board, symmetry: int) -> Board:
    def cells(points: Array) -> Array:
        return np.array([image(symmetry, x, y, *board.cells.shape) for x, y in points])

    return replace(
        board,
        cells=transform_grid(board.cells, symmetry),
        heads=cells(board.heads),
        starts=cells(board.starts),
        headings=directions(symmetry)[board.headings],
    )


def as_seen(view: View, symmetry: int) -> int:
    """To one who turns with the head, a rotation is nothing and a reflection swaps the sides."""
    return symmetry.bit_count() % 2 * MIRROR_X if view.actions == "relative" else symmetry


def transform_observations(view: View, symmetry: int, like: Array, seen: Array) -> Array:
    if view.observation == "planes":
        return transform_grid(seen, symmetry)
    if view.observation == "flat":
        planes = seen.reshape(len(seen), *seen_as.planes_shape(like))
        return transform_grid(planes, symmetry).reshape(seen.shape)
    if view.observation == "regions":
        return seen
    symmetry, size = as_seen(view, symmetry), seen_as.LOCAL_SIZE
    ends = [seen_as.WINDOW_SIZE, size - seen_as.SEAT_FEATURES, size]
    window, moves, rest, more = np.split(np.arange(view.size), ends)
    window = transform_grid(window.reshape(-1, seen_as.SIDE, seen_as.SIDE), symmetry)
    order = np.argsort(directions(symmetry))
    moves, more = (part.reshape(4, len(part) // 4)[order].ravel() for part in (moves, more))
    return seen[:, np.concatenate([window.ravel(), moves, rest, more])]
