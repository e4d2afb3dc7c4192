"""The longest path from a head, by frontier dynamic programming (broken-profile DP, or Simpath).

The cells are swept row by row. A partial solution is keyed by its *frontier*: where pieces of path
cross from the swept cells to the others, and which crossings are the two ends of one piece. Pieces
do not cross each other, so their ends nest like brackets. A frontier is two bit masks, `opens` and
`closes`; a crossing in both belongs to a piece that leads to an end of the whole path. Of two
partial solutions with the same frontier only the longer one matters. Keeping only the `width` most
promising makes it a beam search, and a sweep that never had to drop any is a proof.
"""

from typing import NamedTuple

import numpy as np

from tron_agents._search.budget import aligned_table, spend
from tron_env._core.rng import ODD, mix, wrapping_mul_add
from tron_env._games.tron.chambers import fillable
from tron_env._games.tron.rules import moved
from tron_env._games.tron.state import EAST, MAX_SIDE, NORTH, SOUTH, WEST
from tron_env._jit import Array, Record, inline, kernel, lowest_bit, record, scratch, widen
from tron_env._jit.bitboard import Bitboard, row

MAX_CELLS = MAX_SIDE * MAX_SIDE
MAX_COLUMNS = 62  # A frontier has one crossing more than that, in an int64.
OPENS, CLOSES, TO_AN_END = 1, 2, 3
DOWN, RIGHT = 1, 2
_MAX_CHILDREN = 4
_PARTIALS_PER_NODE = 24  # This many take about as long as a node of the search.
_RANKS = 1024

_PARTIAL = record(
    opens=np.int64,
    closes=np.int64,
    link=np.int32,  # its parent's place in the history x 4, plus how it left the last cell
    skipped=(np.int16, 2),  # cells of the head's colour, and of the other
    has_end=np.int8,  # whether the path's free end is among the swept cells
)
GRID = record(  # the area, cropped and transposed so that its rows are short
    rows=(np.int64, MAX_SIDE + 1),
    height=np.int64,
    width=np.int64,
    transposed=np.bool_,
    head_x=np.int64,
    head_y=np.int64,
    cells=(np.int64, 2),  # by checkerboard colour, without the head
    # The state of a sweep.
    best_length=np.int64,
    best_link=np.int64,  # the link of the best whole path, or -1
    best_swept=np.int64,  # the number of cells swept before it was complete
    children=np.int64,
    slots=np.int64,
)


class Workspace(NamedTuple):
    parents: Array  # the beam
    children: Array
    by_frontier: Array  # a hash table of 1 + the indices of the children
    history: Array  # the link of each partial solution that was ever in the beam


def new_workspace(size: int) -> Workspace:
    """Within `size` bytes."""
    children = aligned_table(_PARTIAL, size // 8)
    parents = np.zeros(len(children) // _MAX_CHILDREN, _PARTIAL)
    by_frontier = np.zeros(2 * len(children), np.int32)
    links = (size - children.nbytes - parents.nbytes - by_frontier.nbytes) // 4
    return Workspace(parents, children, by_frontier, np.zeros(min(links, 1 << 28), np.int32))


@kernel
def init_grid(grid: Record, area: Bitboard, head: Bitboard, size: int) -> None:
    """Describe the area in `grid`, from bitboards of `size` rows."""
    left, right, top, bottom = size, 0, size, 0
    for y in range(size):
        cells = row(area | head, y)
        for x in range(size):
            if cells >> x & 1:
                left, right, top, bottom = min(left, x), max(right, x), min(top, y), y
    grid.transposed = right - left > bottom - top
    grid.height = max(right - left, bottom - top) + 1
    grid.width = min(right - left, bottom - top) + 1
    grid.rows[:] = grid.cells[:] = 0
    for y in range(top, bottom + 1):
        cells = row(area | head, y)
        for x in range(left, right + 1):
            i, j = (y - top, x - left) if grid.transposed else (x - left, y - top)
            grid.rows[j] |= (cells >> x & 1) << i
            if row(head, y) >> x & 1:
                grid.head_x, grid.head_y = i, j
    for j in range(grid.height):
        for i in range(grid.width):
            grid.cells[_colour(grid, i, j)] += grid.rows[j] >> i & 1
    grid.cells[0] -= 1


@inline
def _colour(grid: Record, x: int, y: int) -> int:
    return (x + y + grid.head_x + grid.head_y) & 1


@inline
def _crossing(opens: int, closes: int, at: int) -> int:
    return opens >> at & 1 | (closes >> at & 1) << 1


@inline
def _with(opens: int, closes: int, at: int, crossing: int) -> tuple[int, int]:
    return opens & ~(1 << at) | (crossing & 1) << at, closes & ~(1 << at) | crossing >> 1 << at


@inline
def _matching_bracket(opens: int, closes: int, at: int) -> int:
    """Where the bracket at `at` is matched."""
    step = 1 if opens >> at & 1 else -1
    depth = 0
    while True:
        depth += (opens >> at & 1) - (closes >> at & 1)
        if depth == 0:
            return at
        at += step


@inline
def _upper_bound(grid: Record, partial: Record) -> int:
    return fillable(grid.cells[0] - partial.skipped[0], grid.cells[1] - partial.skipped[1])


@inline
def _add(
    grid: Record,
    space: Workspace,
    parent: Record,
    frontier: tuple[int, int],
    exits: int,
    ends: int,
    skips: int,
) -> None:
    """Add a child of `parent`. `skips` is 1 + the colour of a cell that it leaves out, or 0."""
    children, by_frontier = space.children, space.by_frontier
    child = children[grid.children]
    child.opens, child.closes = frontier
    child.link = parent.link | exits
    child.has_end = parent.has_end | ends
    child.skipped[0] = parent.skipped[0] + (skips == 1)
    child.skipped[1] = parent.skipped[1] + (skips == 2)
    if skips and _upper_bound(grid, child) <= grid.best_length:
        return
    slot = mix(wrapping_mul_add(child.closes, ODD, child.opens)) & (grid.slots - 1)
    while by_frontier[slot]:
        duplicate = children[by_frontier[slot] - 1]
        if duplicate.opens == child.opens and duplicate.closes == child.closes:
            if child.skipped[0] + child.skipped[1] < duplicate.skipped[0] + duplicate.skipped[1]:
                children[by_frontier[slot] - 1] = child
            return
        slot = (slot + 1) & (grid.slots - 1)
    grid.children += 1
    by_frontier[slot] = grid.children


@inline
def _complete(grid: Record, parent: Record, frontier: tuple[int, int], swept: int) -> None:
    """The two halves of the path have met. It is whole if no other piece is left."""
    length = swept - parent.skipped[0] - parent.skipped[1]
    if frontier == (0, 0) and length > grid.best_length:
        grid.best_length = length
        grid.best_link = parent.link
        grid.best_swept = swept


@inline
def _extend(grid: Record, space: Workspace, parent: Record, x: int, y: int, swept: int) -> None:
    """Add every way for a partial solution to treat the cell (x, y).

    The crossings at x and x + 1 come from the left and from above, and then go down and right.
    """
    opens, closes = parent.opens, parent.closes
    left, above = _crossing(opens, closes, x), _crossing(opens, closes, x + 1)
    down, right = grid.rows[y + 1] >> x & 1, grid.rows[y] >> (x + 1) & 1
    is_head = x == grid.head_x and y == grid.head_y
    may_end = is_head or not parent.has_end
    ends = int(not is_head)
    rest = opens & ~(3 << x), closes & ~(3 << x)
    if left and above:
        if is_head or (left == OPENS and above == CLOSES):  # The second would close a loop.
            return
        if left == above == TO_AN_END:
            _complete(grid, parent, rest, swept)
            return
        if left == TO_AN_END or above == TO_AN_END:
            rest = _with(
                *rest, _matching_bracket(opens, closes, x + (left == TO_AN_END)), TO_AN_END
            )
        elif left == above:
            rest = _with(*rest, _matching_bracket(opens, closes, x + (left == OPENS)), left)
        _add(grid, space, parent, rest, 0, 0, 0)
    elif left or above:
        if down and not is_head:
            _add(grid, space, parent, _with(*rest, x, left | above), DOWN, 0, 0)
        if right and not is_head:
            _add(grid, space, parent, _with(*rest, x + 1, left | above), RIGHT, 0, 0)
        if may_end and left | above == TO_AN_END:
            _complete(grid, parent, rest, swept)
        elif may_end:
            rest = _with(*rest, _matching_bracket(opens, closes, x + (above > 0)), TO_AN_END)
            _add(grid, space, parent, rest, 0, ends, 0)
    else:
        if down and right and not is_head:
            _add(grid, space, parent, (opens | 1 << x, closes | 2 << x), DOWN | RIGHT, 0, 0)
        if down and may_end:
            _add(grid, space, parent, _with(*rest, x, TO_AN_END), DOWN, ends, 0)
        if right and may_end:
            _add(grid, space, parent, _with(*rest, x + 1, TO_AN_END), RIGHT, ends, 0)
        if not is_head:
            _add(grid, space, parent, rest, 0, 0, 1 + _colour(grid, x, y))


@inline
def _rank(grid: Record, partial: Record) -> int:
    """Lower is better. One that has used up its free end has less room than its length says."""
    lost = grid.cells[0] + grid.cells[1] - _upper_bound(grid, partial)
    skipped = partial.skipped[0] + partial.skipped[1]
    return min(lost + skipped + 2 * partial.has_end, _RANKS - 1)


@inline
def _prune(grid: Record, space: Workspace, width: int, recorded: int) -> int:
    """Make the best `width` children the parents, and note their links. Returns their number."""
    parents, children, _, history = space
    worst, places = _RANKS, 0  # Children of rank `worst` compete for the last `places`.
    if grid.children > width:
        counts = scratch(_RANKS, np.int32)
        counts[:] = 0
        for child in children[: grid.children]:
            counts[_rank(grid, child)] += 1
        worst, places = 0, width
        while counts[worst] <= places:
            places -= counts[worst]
            worst += 1
    kept = 0
    for child in children[: grid.children]:
        rank = _rank(grid, child)
        if rank < worst or (rank == worst and places > 0):
            places -= rank == worst
            history[recorded + kept] = child.link
            parents[kept] = child
            parents[kept].link = (recorded + kept) << 2
            kept += 1
    return kept


@inline
def max_beam_width(grid: Record, space: Workspace) -> int:
    """The greatest width that the workspace has room for; 0 if the area cannot be swept."""
    width = min(len(space.parents), len(space.history) // (grid.cells[0] + grid.cells[1] + 2))
    return width if grid.width <= MAX_COLUMNS else 0


@kernel
def sweep(grid: Record, space: Workspace, budget: Record, width: int, best_length: int) -> bool:
    """Look for a path longer than `best_length`; `grid.best_link` is set if one was found.

    Returns whether no longer path than the best one exists.
    """
    parents = space.parents
    grid.best_length = best_length
    grid.best_link = -1
    first = parents[0]
    first.opens = first.closes = first.link = first.has_end = first.skipped[:] = 0
    count = recorded = 1
    swept = 0
    exhaustive = True
    for y in range(grid.height):
        cells = grid.rows[y]
        while cells and count:
            if spend(budget, 1 + count // _PARTIALS_PER_NODE):
                return False
            x = lowest_bit(cells)
            cells &= cells - 1
            grid.children = 0
            grid.slots = 8
            while grid.slots < 2 * _MAX_CHILDREN * count:
                grid.slots *= 2
            space.by_frontier[: grid.slots] = 0
            for parent in parents[:count]:
                _extend(grid, space, parent, x, y, swept)
            exhaustive &= grid.children <= width
            count = _prune(grid, space, width, recorded)
            recorded += count
            swept += 1
        for parent in parents[:count]:
            parent.opens, parent.closes = parent.opens << 1, parent.closes << 1
    return exhaustive


@kernel
def trace_path(grid: Record, space: Workspace, path: Array) -> None:
    """Write the moves of the path that the last sweep found."""
    exits = scratch(MAX_CELLS, np.int8)  # for each cell, a bit for each direction of the path
    exits[:] = 0
    link = grid.best_link
    number = grid.cells[0] + grid.cells[1] + 1
    for y in range(grid.height - 1, -1, -1):
        for x in range(grid.width - 1, -1, -1):
            number -= grid.rows[y] >> x & 1
            if grid.rows[y] >> x & 1 and number < grid.best_swept:
                link = widen(space.history[link >> 2])
                at = y * MAX_SIDE + x
                if link & DOWN:
                    exits[at] |= 1 << SOUTH
                    exits[at + MAX_SIDE] |= 1 << NORTH
                if link & RIGHT:
                    exits[at] |= 1 << EAST
                    exits[at + 1] |= 1 << WEST
    x, y = grid.head_x, grid.head_y
    back = 0
    for step in range(grid.best_length):
        move = lowest_bit(exits[y * MAX_SIDE + x] & ~back)
        path[step] = 3 - move if grid.transposed else move
        x, y = moved(x, y, move)
        back = 1 << (move ^ 2)
