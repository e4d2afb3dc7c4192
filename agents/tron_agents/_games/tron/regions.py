"""The regions of a Tron position, as arrays [H, W] for people and heuristics to look at."""

import numpy as np

from tron_env import InputError, Position
from tron_env._core.hooks import players_in
from tron_env._core.position import record_of
from tron_env._games.tron.rules import is_free, moved
from tron_env._games.tron.territory import free_cells, heads, voronoi_bfs
from tron_env._jit import Array, Record, inline, kernel
from tron_env._jit.bitboard import row

NOBODY = -1
LEGENDS = {
    "Territory": "Territory: the cells that each seat reaches first, in its colour.",
    "Chambers": "Chambers: areas that no single cell cuts in two, each in its own colour.",
    "Articulation": "Articulation: cells that cut their area in two once they are filled.",
}


def tron_state(position: Position) -> Array:
    if not isinstance(position, Position) or "tron" not in (record_of(position).dtype.names or ()):
        raise InputError("this takes a Position of tron or codingame")
    return record_of(position)


def _grid(state: Array, fill: int) -> Array:
    return np.full((state["height"][0], state["width"][0]), fill, np.int64)


@kernel
def _mark_voronoi(states: Array, owner: Array) -> None:
    state = states[0]
    for seat in range(players_in(state)):
        rivals = heads(state, ~(1 << seat))
        ours, _, _ = voronoi_bfs(free_cells(state), heads(state, 1 << seat), rivals)
        for y in range(state.height):
            for x in range(state.width):
                if row(ours, y) >> x & 1:
                    owner[y, x] = seat


def voronoi(position: Position) -> Array:
    """The Voronoi partition of a Tron position.

    Args:
        position: A position of `tron` or `codingame`.

    Returns:
        int [H, W]: for each free cell the playing seat that is strictly nearest to it, or -1.

    Raises:
        InputError: If the game is not Tron.
    """
    state = tron_state(position)
    owner = _grid(state, NOBODY)
    _mark_voronoi(state, owner)
    return owner


@inline
def _explore(
    state: Record,
    x: int,
    y: int,
    order: Array,
    low: Array,
    parent: Array,
    tried: Array,
    visited: int,
) -> int:
    """Hopcroft and Tarjan's depth-first search from one cell. Returns the new `visited`."""
    order[y, x] = low[y, x] = visited
    visited += 1
    while True:
        if tried[y, x] < 4:
            move = tried[y, x]
            tried[y, x] += 1
            next_x, next_y = moved(x, y, move)
            if not is_free(state, next_x, next_y):
                continue
            if order[next_y, next_x] == NOBODY:
                x, y = next_x, next_y
                order[y, x] = low[y, x] = visited
                parent[y, x] = move ^ 2  # the opposite move
                visited += 1
            else:
                low[y, x] = min(low[y, x], order[next_y, next_x])
        elif parent[y, x] == NOBODY:
            return visited
        else:
            back_x, back_y = moved(x, y, parent[y, x])
            low[back_y, back_x] = min(low[back_y, back_x], low[y, x])
            x, y = back_x, back_y


@kernel
def _search_all(
    states: Array,
    order: Array,
    low: Array,
    parent: Array,
    tried: Array,
    blocks: Array,
    labels: Array,
    cells: Array,
) -> None:
    """Number each cell's component, and the block that holds the edge to its parent."""
    state = states[0]
    visited = block_count = label_count = 0
    for y in range(state.height):
        for x in range(state.width):
            if is_free(state, x, y) and order[y, x] == NOBODY:
                visited = _explore(state, x, y, order, low, parent, tried, visited)
            if order[y, x] != NOBODY:
                cells[order[y, x], 0], cells[order[y, x], 1] = x, y
    for k in range(visited):
        x, y = cells[k, 0], cells[k, 1]
        if parent[y, x] == NOBODY:
            labels[y, x] = label_count
            label_count += 1
            continue
        back_x, back_y = moved(x, y, parent[y, x])
        labels[y, x] = labels[back_y, back_x]
        blocks[y, x] = blocks[back_y, back_x]
        if low[y, x] >= order[back_y, back_x]:
            blocks[y, x] = block_count
            block_count += 1


def _decompose(position: Position) -> tuple[Array, Array]:
    """The components [H, W], and the chambers [K, H, W]."""
    state = tron_state(position)
    order, low, parent, blocks, labels = (_grid(state, NOBODY) for _ in range(5))
    cells = np.zeros((order.size, 2), np.int64)
    _search_all(state, order, low, parent, _grid(state, 0), blocks, labels, cells)
    found = np.zeros((blocks.max() + 1, *blocks.shape), bool)
    y, x = np.nonzero(blocks != NOBODY)
    dx, dy = np.array([[0, 1, 0, -1], [-1, 0, 1, 0]])[:, parent[y, x]]
    found[blocks[y, x], y, x] = found[blocks[y, x], y + dy, x + dx] = True
    return labels, found


def components(position: Position) -> Array:
    """The connected components of the free cells in a Tron position.

    Args:
        position: A position of `tron` or `codingame`.

    Returns:
        int [H, W]: each free cell's component, numbered from 0; -1 for a blocked cell.

    Raises:
        InputError: If the game is not Tron.
    """
    labels, _ = _decompose(position)
    return labels


def chambers(position: Position) -> Array:
    """The chambers of a Tron position: the biconnected components of its free cells.

    Args:
        position: A position of `tron` or `codingame`.

    Returns:
        bool [K, H, W]: the cells of each of K chambers. Chambers share articulation vertices, and
            each two adjacent cells of a corridor are one.

    Raises:
        InputError: If the game is not Tron.
    """
    _, masks = _decompose(position)
    return masks


def articulation_vertices(position: Position) -> Array:
    """The cut vertices of the free cells in a Tron position. Chambers meet at them.

    Args:
        position: A position of `tron` or `codingame`.

    Returns:
        bool [H, W]: the free cells whose loss would split their component.

    Raises:
        InputError: If the game is not Tron.
    """
    return chambers(position).sum(axis=0) > 1


def overlays(position: Position) -> dict[str, str]:
    rooms = chambers(position)
    cuts = rooms.sum(axis=0) > 1
    rooms = rooms[rooms.sum(axis=(1, 2)) > 2]
    colours = np.full(cuts.shape, NOBODY)
    for number, room in enumerate(sorted(rooms, key=np.count_nonzero, reverse=True)):
        colours[room] = (number + 2) % 6
    letters = np.frombuffer(b"012345x.", np.uint8)
    grids = {"Territory": voronoi(position), "Chambers": colours, "Articulation": NOBODY - cuts}
    return {name: letters[grid].tobytes().decode() for name, grid in grids.items()}
