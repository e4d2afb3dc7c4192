"""A rink of up to 11x11 points on bitboards, for the observation `distances` and its search.

The rink lies in the middle of an 11x11 frame, whose cells are numbered by rows. The goals are not
in the frame.
"""

import numpy as np

from tron_env._core.rng import mix
from tron_env._games.paper_hockey.rules import DX, DY, UNTOUCHED
from tron_env._jit import Record, inline, kernel, record, widen
from tron_env._jit.uint128 import UInt128, bit, load, store

SIDE = 11
CELLS = SIDE * SIDE
OFFSETS = np.array([SIDE * dy + dx for dx, dy in zip(DX, DY, strict=True)])  # by direction
EAST = 2  # An edge is stored at the end from which it runs E, SE, S or SW: four slopes.
BOARD = record(
    open=(np.int64, (4, 2)),  # by slope
    used=(np.int64, (4, 2)),
    untouched=(np.int64, 2),
    key=np.int64,  # a hash of the edges that were used since `write_board`
    ways=(np.uint8, CELLS),  # as in the game's state
    puck=np.int8,
    seat=np.int8,  # to move
    top=np.int8,  # the first cell of the frame's row that holds the rink's top wall
)


@inline
def _flip(words: Record, cell: int) -> None:
    store(words, load(words) ^ bit(cell))


@inline
def _is_edge(state: Record, x: int, y: int, direction: int) -> bool:
    """Whether the empty rink has this edge, which does not run north, outside the goals."""
    across = 2 * x + DX[direction] - (state.width - 1)
    down = 2 * y + DY[direction] - (state.height + 1)
    in_mouth = abs(across) == 1 and DY[direction] == 0
    return in_mouth or (abs(across) < state.width - 1 and abs(down) < state.height - 1)


@kernel
def write_board(board: Record, state: Record) -> None:
    """For an unfinished game on a rink that fits."""
    board.open[:] = board.used[:] = 0
    board.untouched[:] = 0
    board.ways[:] = 0
    board.key = 0
    board.seat = state.active >> 1
    board.top = (SIDE - state.height) // 2 * SIDE
    origin = board.top + (SIDE - state.width) // 2 - SIDE
    board.puck = origin + state.y * SIDE + state.x
    for y in range(1, state.height + 1):
        for x in range(widen(state.width)):
            cell = origin + y * SIDE + x
            board.ways[cell] = ways = state.ways[y, x]
            if ways == UNTOUCHED:
                _flip(board.untouched, cell)
            for slope in range(4):
                if _is_edge(state, x, y, EAST + slope):
                    _flip((board.open if ways >> (EAST + slope) & 1 else board.used)[slope], cell)


@inline
def mouth(board: Record, seat: int) -> UInt128:
    """The posts of the goal that `seat` attacks, and the point between them."""
    middle = board.top + SIDE // 2
    middle = CELLS - 1 - middle if seat else middle
    return bit(middle - 1) | bit(middle) | bit(middle + 1)


@inline
def scorer(board: Record, cell: int) -> int:
    """The seat that wins when the puck steps to `cell`, or -1 if that is no goal."""
    if cell < board.top:
        return 0
    return 1 if cell >= CELLS - board.top else -1


@inline
def edge_hash(cell: int, direction: int) -> int:
    """The same from either end."""
    return mix((2 * cell + OFFSETS[direction]) << 2 | direction & 3)


@inline
def use_edge(board: Record, cell: int, direction: int) -> None:
    """Close an open edge that leads into no goal. The puck and the seat stay."""
    end = cell + OFFSETS[direction]
    board.ways[cell] ^= 1 << direction
    board.ways[end] ^= 1 << (direction ^ 4)
    board.key ^= edge_hash(cell, direction)
    slope = (direction - EAST) & 3
    _flip(board.open[slope], min(cell, end))
    _flip(board.used[slope], min(cell, end))
    store(board.untouched, load(board.untouched) & ~(bit(cell) | bit(end)))


@inline
def _along(cells: UInt128, edges: UInt128, offset: int) -> UInt128:
    return (cells & edges) << offset | (cells >> offset) & edges


@inline
def neighbours(board: Record, cells: UInt128) -> UInt128:
    """The points that an open edge joins to any of `cells`."""
    return (
        _along(cells, load(board.open[0]), 1)
        | _along(cells, load(board.open[1]), SIDE + 1)
        | _along(cells, load(board.open[2]), SIDE)
        | _along(cells, load(board.open[3]), SIDE - 1)
    )


@inline
def within_turn(board: Record, starts: UInt128, excluded: UInt128) -> UInt128:
    """The points outside `excluded` that one turn from any of `starts` can pass or end on."""
    allowed = ~excluded
    front = starts
    while front:
        front = neighbours(board, front) & allowed
        allowed ^= front
        front &= ~load(board.untouched)
    return ~allowed ^ excluded
