"""What a Tron heuristic is built from. These functions work only inside compiled code.

A set of cells is a bitboard, with `&`, `|`, `^`, `~` and truth.
"""

from tron_env._games.tron import chambers, territory
from tron_env._jit import Record, bitboard, inline
from tron_env._jit.bitboard import Bitboard

__all__ = ["beside", "count", "fill_bound", "free_cells", "heads", "links", "reach", "split"]


@inline
def split(state: Record, seat: int) -> tuple[Bitboard, Bitboard, Bitboard]:
    """The Voronoi partition of the free cells.

    Args:
        state: The heuristic's state.
        seat: A playing seat.

    Returns:
        The cells that the seat reaches first, those that a rival reaches first, and the tied ones.
            Where seats take turns, ties go to the seat if it is to move, and else to its rivals.
            A partner is no rival, and claims no cell.
    """
    return territory.split(state, seat)


@inline
def free_cells(state: Record) -> Bitboard:
    """The empty part of the board.

    Args:
        state: The heuristic's state.

    Returns:
        The cells that hold no wall, trail or head.
    """
    return territory.free_cells(state)


@inline
def heads(state: Record, seats: int) -> Bitboard:
    """Where the players are.

    Args:
        state: The heuristic's state.
        seats: A bit mask: `1 << seat` for one seat, and `~(1 << seat)` for all others.
            In a game of teams the partner is `seat ^ 2`.

    Returns:
        The heads of those seats that have not crashed.
    """
    return territory.heads(state, seats)


@inline
def beside(cells: Bitboard) -> Bitboard:
    """The neighbours of a set.

    Args:
        cells: Any set.

    Returns:
        The cells one step north, east, south or west of any of them, free or not.
    """
    return territory.neighbours(cells)


@inline
def reach(free: Bitboard, front: Bitboard) -> Bitboard:
    """A flood fill.

    Args:
        free: The cells that can be entered.
        front: The cells to start from, such as a head.

    Returns:
        The cells of `free` that a path from `front` can enter.
    """
    return territory.flood_fill(free, front)


@inline
def count(bits: Bitboard) -> int:
    """The size of a set.

    Args:
        bits: Any set.

    Returns:
        The number of its cells.
    """
    return int(bitboard.count(bits))


@inline
def links(cells: Bitboard) -> int:
    """The edges of a set, as a grid graph.

    Args:
        cells: Any set.

    Returns:
        The number of pairs of neighbours in it.
    """
    return territory.count_edges(cells)


@inline
def fill_bound(area: Bitboard, head: Bitboard, front: Bitboard) -> tuple[int, int]:
    """The chamber bound: how many moves a head has left at most, by its tree of chambers.

    Args:
        area: The cells that the head can reach.
        head: One cell, outside `area`.
        front: The cells of `area` that border on a rival's.

    Returns:
        The bound, and the same for a head that hurries to the front and so gives up the chambers
            behind it.
    """
    return chambers.fill_bound(area, head, front)
