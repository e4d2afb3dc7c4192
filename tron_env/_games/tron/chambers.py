"""An upper bound on how much of an area a head can fill, from its tree of chambers.

A chamber is a 2-connected block of cells. A path that leaves one, through an articulation vertex,
never comes back, so it fills one chain of chambers, each up to its checkerboard count.

The chambers are found with floods rather than cell by cell. Name each 2x2 square of cells by its
top left one. The squares that some cycle of the area encloses make up one connected set for each
chamber, and the chamber's cells are that set's corners. A room that hangs inside an island counts
as part of the chamber round the island, which only loosens the bound.
"""

import numpy as np

from tron_env._games.tron.territory import flood_fill, neighbours
from tron_env._jit import inline, kernel, scratch
from tron_env._jit.bitboard import (
    MAX_WORDS,
    Bitboard,
    count,
    east,
    even,
    north,
    one,
    put,
    south,
    span,
    take,
    west,
)

_MAX_BRANCHES = 64
_SHELF_WORDS = _MAX_BRANCHES * MAX_WORDS
_PASSING = 2  # the steps that it takes to hurry through a chamber


@inline
def fillable(same_colour: int, other_colour: int) -> int:
    """Upper bound on a path's length, given the free cells of the head's colour and of the other.

    A path alternates colours and starts on the other one.
    """
    return min(2 * other_colour, 2 * same_colour + 1)


@inline
def colours(cells: Bitboard, head: Bitboard) -> tuple[int, int]:
    """How many of `cells` have the colour of `head`, and how many the other."""
    evens = count(even(cells))
    odds = count(cells) - evens
    return (evens, odds) if even(head) else (odds, evens)


@inline
def _enclosed_squares(cells: Bitboard) -> Bitboard:
    """Start from too many, and lose those that the outside reaches without crossing a link."""
    across, down = cells & west(cells), cells & north(cells)
    squares = span(down) & west(span(down))
    while True:
        kept = squares & (across | south(squares)) & north(across | squares)
        kept &= (down | east(squares)) & west(down | squares)
        if not kept ^ squares:
            return kept
        squares = kept


@inline
def _pieces(squares: Bitboard) -> int:
    """The connected sets among squares that leave no holes, by Euler's formula: their top left
    corners, less the notches that open to the top left.
    """
    above, before = south(squares), east(squares)
    notches = squares & above & before & ~east(above)
    return count(squares & ~(above | before)) - count(notches)


@inline
def _corners(squares: Bitboard) -> Bitboard:
    tops = squares | east(squares)
    return tops | south(tops)


@inline
def _squares_at(cells: Bitboard) -> Bitboard:
    beneath = cells | west(cells)
    return beneath | north(beneath)


@inline
def _without_dead_ends(cells: Bitboard, entries: Bitboard) -> Bitboard:
    """Drop cells with fewer than two neighbours, again and again: they reach into an island."""
    while True:
        near = cells | entries
        n, s, e, w = north(near), south(near), east(near), west(near)
        kept = cells & (n & s | e & w | (n | s) & (e | w))
        if not kept ^ cells:
            return kept
        cells = kept


@kernel
def fill_bound(area: Bitboard, head: Bitboard, front: Bitboard) -> tuple[int, int]:
    """The bound for `head` in a connected `area`; and the same for a head that must hurry to any
    chamber on the `front`, and so loses what lies behind it.

    A branch is a set of cells that are all entered after the same number of steps.
    """
    shelf = scratch(_SHELF_WORDS, np.int64)
    steps_to = scratch(_MAX_BRANCHES, np.int64)
    lost_to = scratch(_MAX_BRANCHES, np.int64)  # of those steps, the ones given up to hurry
    behind_to = scratch(_MAX_BRANCHES, np.int64)  # the ones that hurrying would give up
    left, squares = area, _enclosed_squares(area | head)
    entries, steps, lost, behind, unvisited = head, 0, 0, 0, _pieces(squares)
    best = hurried = waiting = 0
    while True:
        while _squares_at(entries) & squares:
            block = squares
            if unvisited > 1:
                seed = one(_squares_at(entries) & squares)
                block = seed | flood_fill(squares ^ seed, seed)
            squares, unvisited = squares ^ block, unvisited - 1
            chamber = _without_dead_ends(_corners(block) & left, entries)
            left = left ^ chamber
            same, other = colours(chamber, entries)
            contested = bool(chamber & front)
            lost_here = behind if contested else lost
            best = max(best, steps + fillable(same, other))
            hurried = max(hurried, steps + fillable(same, other) - lost_here)

            doors = chamber & neighbours(left)
            alike = even(doors) if even(entries) else doors ^ even(doors)
            for is_alike in range(2):
                exits = alike if is_alike else doors ^ alike
                if exits:
                    if waiting == _MAX_BRANCHES:
                        plain = fillable(*colours(area, head))
                        return plain, plain
                    inside = 2 * min(same, other) if is_alike else 2 * min(same + 1, other) - 1
                    put(shelf, waiting, exits)
                    steps_to[waiting], lost_to[waiting] = steps + inside, lost_here
                    behind_to[waiting] = behind + (not contested) * max(0, inside - _PASSING)
                    waiting += 1

        best, hurried = max(best, steps), max(hurried, steps - lost)
        entries = neighbours(entries) & left  # along corridors
        if entries:
            left = left ^ entries
            steps += 1
        elif waiting:
            waiting -= 1
            entries = take(shelf, waiting, head)
            steps, lost, behind = steps_to[waiting], lost_to[waiting], behind_to[waiting]
        else:
            return best, hurried
