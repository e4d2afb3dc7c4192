"""The observation `distances`: one-hot inputs for a value network, as a list of those that are set.

They are seen by the seat to move, which attacks the top, and mirrored so that the puck is not in
the right half. docs/paper-hockey.md has the layout.
"""

import numpy as np

from tron_env._core import hooks
from tron_env._core.game import View
from tron_env._games.paper_hockey.board import (
    BOARD,
    CELLS,
    EAST,
    OFFSETS,
    SIDE,
    mouth,
    within_turn,
    write_board,
)
from tron_env._jit import (
    Array,
    Record,
    clone,
    inline,
    kernel,
    lowest_bit,
    popcount,
    record,
    scratch,
    variant,
    widen,
)
from tron_env._jit.uint128 import UInt128, bit, count, load, low_word
from tron_env._util.errors import InputError

NAME = "distances"
_LAYERS = 6  # of distance in turns; the last takes all that is farther
_MAX_EXITS = 15
_EDGES = CELLS * _LAYERS * 8  # where each group of inputs begins; the points come first
_PUCK = _EDGES + 4 * CELLS
_EXITS = _PUCK + CELLS
_UNTOUCHED = _EXITS + _MAX_EXITS + 1
_GOALS = _UNTOUCHED + (SIDE - 2) ** 2 + 3
INPUTS = _GOALS + (_LAYERS + 1) ** 2
MAX_ACTIVE = 512


def _images() -> tuple[Array, Array]:
    """The image of each cell [4, CELLS] and edge [4, 4 * CELLS], by `orientation`."""
    grid = np.arange(CELLS).reshape(SIDE, SIDE)
    cells = np.array([grid, grid[:, ::-1], grid[::-1, ::-1], grid[::-1]]).reshape(4, CELLS)
    slopes = OFFSETS[EAST : EAST + 4].tolist()
    edges = np.tile(np.arange(4 * CELLS), (4, 1))
    for image, slope, cell in np.ndindex(4, 4, CELLS):
        end = cell + slopes[slope]
        if end < CELLS and abs(end % SIDE - cell % SIDE) <= 1:
            low, high = sorted(cells[image, [cell, end]])
            edges[image, slope * CELLS + cell] = slopes.index(high - low) * CELLS + low
    return cells.astype(np.int32), edges.astype(np.int32)


_CELL_IMAGES, _EDGE_IMAGES = _images()
_POINT_INPUTS = _CELL_IMAGES * (_LAYERS * 8) - 1  # less 1, as a point has at least one way
_EDGE_INPUTS = _EDGE_IMAGES + _EDGES


def view(state: Array, actions: str) -> View:
    if max(state["width"][0], state["height"][0]) > SIDE:
        raise InputError(
            f"the observation {NAME} is for rinks of up to {SIDE}x{SIDE} points; "
            "local, which `policy` and `puct` observe, fits every rink"
        )
    fields = np.zeros(1, record(NAME, board=BOARD, turned=np.bool_))
    fields["turned"] = actions == "relative"
    return View(NAME, actions, fields, (INPUTS,), np.uint8, whole_board=False)


def mirrored(obs: Array) -> Array:
    """Only the puck's input differs, unless the puck is in the middle column."""
    order = np.arange(INPUTS)
    order[_PUCK:_EXITS] = _PUCK + _CELL_IMAGES[1]
    puck_mirrored = obs[:, order]
    order[:_EDGES] = order[:_EDGES].reshape(CELLS, -1)[_CELL_IMAGES[1]].ravel()
    order[_EDGES:_PUCK] = _EDGE_INPUTS[1]
    in_middle = obs[:, _PUCK + SIDE // 2 : _EXITS : SIDE].any(axis=1, keepdims=True)
    return np.where(in_middle, obs[:, order], puck_mirrored)


@inline
def orientation(board: Record) -> int:
    """Bit 1 is set for a half turn, and bit 0 for a mirror image after that."""
    column = _CELL_IMAGES[2 * board.seat, board.puck] % SIDE
    return 2 * board.seat + (column > SIDE // 2)


@inline
def list_edges(edges: UInt128, slope: int, image: int, rows: Array, listed: int) -> int:
    """Append the inputs of these used edges to `rows`, and return the new length."""
    for half in range(2):
        word = low_word(edges >> 64 * half)
        while word:
            edge = np.uint64(slope * CELLS + 64 * half + lowest_bit(word))
            rows[np.uint64(listed)] = _EDGE_INPUTS[np.uint64(image), edge]
            listed += 1
            word &= word - 1
    return listed


@inline
def _list_layer(
    board: Record, cells: UInt128, distance: int, image: int, rows: Array, listed: int
) -> int:
    for half in range(2):
        word = low_word(cells >> 64 * half)
        while word:
            cell = np.uint64(64 * half + lowest_bit(word))
            first = _POINT_INPUTS[np.uint64(image), cell] + 8 * distance
            rows[np.uint64(listed)] = first + popcount(board.ways[cell])
            listed += 1
            word &= word - 1
    return listed


@inline
def first_layer(board: Record) -> UInt128:
    """The points that this turn can pass or end on, apart from the puck's."""
    return within_turn(board, bit(board.puck), bit(board.puck))


@inline
def list_points(board: Record, layer: UInt128, image: int, rows: Array, listed: int) -> int:
    """Append all inputs but the edges, given the `first_layer`. Returns the new length."""
    untouched = load(board.untouched)
    exits = count(layer & untouched)
    reached = bit(board.puck)
    attack = defence = 0  # the distances to the goals, which end as _LAYERS if they are cut off
    for distance in range(_LAYERS):
        reached |= layer
        if distance == _LAYERS - 1:
            farther = layer
            while farther:
                farther = within_turn(board, farther & untouched, reached)
                reached |= farther
                layer |= farther
        listed = _list_layer(board, layer, distance, image, rows, listed)
        attack += not reached & mouth(board, widen(board.seat))
        defence += not reached & mouth(board, 1 - board.seat)
        layer = within_turn(board, layer & untouched, reached)
    rows[listed] = _PUCK + _CELL_IMAGES[2 * board.seat, board.puck]
    rows[listed + 1] = _EXITS + min(exits, _MAX_EXITS)
    rows[listed + 2] = _UNTOUCHED + count(reached & untouched)
    rows[listed + 3] = _GOALS + attack * (_LAYERS + 1) + defence
    return listed + 4


@kernel
def list_inputs(board: Record, rows: Array) -> int:
    """Write the indices of the inputs that are set, MAX_ACTIVE at most, and return their number."""
    image = orientation(board)
    listed = 0
    for slope in range(4):
        listed = list_edges(load(board.used[slope]), slope, image, rows, listed)
    return list_points(board, first_layer(board), image, rows, listed)


@variant(hooks.observe, "paper hockey", NAME)
def _observe(view: Record, state: Record, seat: int, out: Array) -> None:
    out[:] = 0
    if state.active >> seat & 1:
        board = clone(view.board)
        rows = scratch(MAX_ACTIVE, np.int32)
        write_board(board, state)
        for k in range(list_inputs(board, rows)):
            out[rows[k]] = 1


@variant(hooks.refresh, "paper hockey", NAME)
def _refresh(view: Record, state: Record, movers: int, actions: Array, obs: Array) -> None:
    for seat in range(2):
        hooks.observe(view, state, seat, obs[seat])
