"""The regions of a Tron position, as arrays [H, W] for people and heuristics to look at."""

import numpy as np

from tron_env import InputError, Position
from tron_env._core.hooks import players_in
from tron_env._core.position import record_of
from tron_env._games.tron.state import FREE, Board
from tron_env._games.tron.territory import free_cells, heads, voronoi_bfs
from tron_env._jit import Array, kernel, record
from tron_env._jit.bitboard import row

NOBODY = -1
# A cell's `block` is the chamber that holds the edge to its `parent`.
_FIELDS = "is_free", "order", "low", "parent", "tried", "component", "block"
_CELL = record(**dict.fromkeys(_FIELDS, np.int64))
LEGENDS = {
    "Territory": "Territory: the cells that each seat reaches first, in its colour.",
    "Chambers": "Chambers: areas that no single cell cuts in two, each in its own colour.",
    "Articulation": "Articulation: cells that cut their area in two once they are filled.",
}


def tron_state(position: Position) -> Array:
    if not isinstance(position, Position) or "tron" not in (record_of(position).dtype.names or ()):
        raise InputError("this takes a Position of tron or codingame")
    return record_of(position)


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
    owner = np.full((state["height"][0], state["width"][0]), NOBODY, np.int64)
    _mark_voronoi(state, owner)
    return owner


@kernel
def _search_all(cells: Array, steps: Array, visited: Array) -> None:
    """Hopcroft and Tarjan's depth-first search, on a flat grid with a border of walls."""
    count = component_count = block_count = 0
    for root in range(len(cells)):
        at = root if cells[root].is_free and cells[root].order == NOBODY else NOBODY
        component_count += at == root
        while at != NOBODY:
            cell = cells[at]
            if cell.order == NOBODY:
                cell.order = cell.low = count
                cell.component = component_count - 1
                visited[count] = at
                count += 1
            if cell.tried == len(steps):
                at = cell.parent
                if at != NOBODY:
                    cells[at].low = min(cells[at].low, cell.low)
                continue
            beside = at + steps[cell.tried]
            cell.tried += 1
            if cells[beside].order != NOBODY:
                cell.low = min(cell.low, cells[beside].order)
            elif cells[beside].is_free:
                cells[beside].parent = at
                at = beside
    for at in visited[:count]:
        cell = cells[at]
        if cell.parent != NOBODY:
            is_new = cell.low >= cells[cell.parent].order
            cell.block = block_count if is_new else cells[cell.parent].block
            block_count += is_new


def _decompose(position: Position) -> tuple[Array, Array]:
    """The components [H, W], and the chambers [K, H, W]."""
    free = np.pad(Board.of(tron_state(position)).cells == FREE, 1)
    cells = np.full(free.size, NOBODY, _CELL)
    cells["is_free"] = free.ravel()
    cells["tried"] = 0
    width = free.shape[1]
    _search_all(cells, np.array([-width, 1, width, -1]), np.empty(free.size, np.int64))
    found = np.zeros((cells["block"].max() + 1, free.size), bool)
    children = np.flatnonzero(cells["block"] != NOBODY)
    blocks = cells["block"][children]
    found[blocks, children] = found[blocks, cells["parent"][children]] = True
    labels = cells["component"].reshape(free.shape)[1:-1, 1:-1]
    return labels.copy(), found.reshape(-1, *free.shape)[:, 1:-1, 1:-1]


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
