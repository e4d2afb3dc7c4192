"""An upper bound on how much of an area a head can fill, from its tree of chambers.

A chamber is a 2-connected block of cells. A path that leaves one, through an articulation vertex,
never comes back, so it fills one chain of chambers, each up to its checkerboard count.

The chambers are found with flood fills rather than cell by cell. Name each 2x2 square of cells by
its top left one. The squares that some cycle of the area encloses make up one connected set for
each chamber, and the chamber's cells are that set's corners. A room that hangs inside an island
counts as part of the chamber around the island, which only loosens the bound.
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
_STACK_WORDS = _MAX_BRANCHES * MAX_WORDS
_SHORTCUT = 2  # the steps of a shortcut through a chamber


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
    """From a superset, remove the squares that the outside reaches without crossing an edge."""
    across, down = cells & west(cells), cells & north(cells)
    squares = span(down) & west(span(down))
    while True:
        kept = squares & (across | south(squares)) & north(across | squares)
        kept &= (down | east(squares)) & west(down | squares)
        if not kept ^ squares:
            return kept
        squares = kept


@inline
def _count_components(squares: Bitboard) -> int:
    """The number of components among squares without holes, by Euler's formula.

    That is their top left corners, minus the notches that open to the top left.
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
    """Two upper bounds on the length of a path from `head` in a connected `area`.

    The first is the chamber bound. The second is for a head that must take shortcuts to any chamber
    on the `front`, and so gives up the cells that it passes. A branch is a set of cells that are
    all entered after the same number of steps.
    """
    stack = scratch(_STACK_WORDS, np.int64)
    steps_to = scratch(_MAX_BRANCHES, np.int64)
    lost_to = scratch(_MAX_BRANCHES, np.int64)  # of those steps, those given up by shortcuts
    behind_to = scratch(_MAX_BRANCHES, np.int64)  # those that shortcuts would give up
    left = area
    squares = _enclosed_squares(area | head)
    unvisited = _count_components(squares)
    entries = head
    steps = lost = behind = best = best_contested = stack_size = 0
    while True:
        while _squares_at(entries) & squares:
            block = squares
            if unvisited > 1:
                seed = one(_squares_at(entries) & squares)
                block = seed | flood_fill(squares ^ seed, seed)
            squares = squares ^ block
            unvisited = unvisited - 1
            chamber = _without_dead_ends(_corners(block) & left, entries)
            left = left ^ chamber
            same, other = colours(chamber, entries)
            contested = bool(chamber & front)
            lost_here = behind if contested else lost
            best = max(best, steps + fillable(same, other))
            best_contested = max(best_contested, steps + fillable(same, other) - lost_here)

            doors = chamber & neighbours(left)
            same_colour = even(doors) if even(entries) else doors ^ even(doors)
            for parity in range(2):
                exits = same_colour if parity else doors ^ same_colour
                if exits:
                    if stack_size == _MAX_BRANCHES:
                        plain = fillable(*colours(area, head))
                        return plain, plain
                    inside = 2 * min(same, other) if parity else 2 * min(same + 1, other) - 1
                    put(stack, stack_size, exits)
                    steps_to[stack_size], lost_to[stack_size] = steps + inside, lost_here
                    behind_to[stack_size] = behind + (not contested) * max(0, inside - _SHORTCUT)
                    stack_size += 1

        best, best_contested = max(best, steps), max(best_contested, steps - lost)
        entries = neighbours(entries) & left  # along corridors
        if entries:
            left = left ^ entries
            steps += 1
        elif stack_size:
            stack_size -= 1
            entries = take(stack, stack_size, head)
            steps, lost, behind = steps_to[stack_size], lost_to[stack_size], behind_to[stack_size]
        else:
            return best, best_contested
