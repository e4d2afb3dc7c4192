"""The observation `zones`: `regions`, and where the cells lie. docs/tron.md has the layout."""

import math

import numpy as np

from tron_env._core import hooks
from tron_env._core.hooks import alive, players_in, rivals_of
from tron_env._games.tron.chambers import fill_bound
from tron_env._games.tron.features import write_regions
from tron_env._games.tron.observations import (
    DUEL_ZONES_SIZE,
    REGIONS_SIZE,
    ZONES_SIZE,
    nearest_rival,
    squash,
)
from tron_env._games.tron.rules import moved
from tron_env._games.tron.standings import STANDINGS_SIZE, write_standings
from tron_env._games.tron.symmetry import image, transform_grid
from tron_env._games.tron.territory import free_cells, heads, neighbours, rival_heads, split
from tron_env._jit import Array, Record, inline, kernel, scratch, variant, widen
from tron_env._jit.bitboard import MAX_WORDS, Bitboard, before, count, nothing, put, row, take

_MARGINS = (2, 4, 8)  # A cell is safe by k if its owner is more than k steps nearer to it.
_HISTORY = 8  # steps of the flood; a power of two, and at least the largest margin
_HISTORY_WORDS = _HISTORY * MAX_WORDS
_RINGS = (1, 2, 3, 5, 8, 12, 18)  # distances from a head
_RING_STEPS = sum(1 << steps for steps in _RINGS)
_PAIR = 4  # the values of `_write_pair`
_ZONE_PLANES = 5
# Where each part begins: first in the observation, and then among the values that turn with it.
_SAFE = REGIONS_SIZE
_BY_DISTANCE = _SAFE + (len(_MARGINS) + 2) * _PAIR
_TURNING = _BY_DISTANCE + 4 * len(_RINGS)
_RAYS = _ZONE_PLANES * 3 * 3
_TURNING_SIZE = _RAYS + 4 * 4
_STANDINGS = _TURNING + _TURNING_SIZE
assert _STANDINGS == DUEL_ZONES_SIZE == ZONES_SIZE - STANDINGS_SIZE


def _sources(symmetry: int) -> Array:
    """For each value that turns, the index that it has before this symmetry."""
    zones, rays = np.split(np.arange(_TURNING_SIZE), [_RAYS])
    zones = transform_grid(zones.reshape(-1, 3, 3), symmetry)
    compass = transform_grid(np.array([[0, 0, 0], [3, 0, 1], [0, 2, 0]]), symmetry)
    rays = rays.reshape(-1, 4)[:, compass[[0, 1, 2, 1], [1, 2, 1, 0]]]
    return np.concatenate([zones, rays], axis=None)


_SOURCES = np.array([_sources(symmetry) for symmetry in range(8)], np.uint8)


@inline
def _write_pair(ours: int, theirs: int, total: int, out: Array) -> None:
    """The lead, the sum, and how far each is from half of the board."""
    scale = 4 / math.sqrt(total)
    out[0] = squash(scale * (ours - theirs))
    out[1] = 2 * (ours + theirs) / total - 1
    out[2] = squash(scale * (2 * ours - total))
    out[3] = squash(scale * (2 * theirs - total))


@kernel
def _race(
    state: Record, seat: int, ours: Bitboard, theirs: Bitboard, front: Bitboard, out: Array
) -> tuple[Bitboard, Bitboard, Bitboard]:
    """Flood all cells from both sides, and write what lies within each of _RINGS.

    Returns the cells that are safe by each of _MARGINS: those that only one side has reached, both
    now and so many steps ago.
    """
    history = scratch(_HISTORY_WORDS, np.int64)
    we_reach, they_reach = heads(state, 1 << seat), rival_heads(state, seat)
    we_lack = they_lack = free_cells(state)
    by_two = by_four = by_eight = one_sided = nothing(ours)
    for step in range(_HISTORY):
        put(history, step, one_sided)
    step = index = 0
    while we_reach | they_reach or step < _RINGS[-1]:
        step += 1
        we_reach, they_reach = neighbours(we_reach) & we_lack, neighbours(they_reach) & they_lack
        we_lack, they_lack = we_lack ^ we_reach, they_lack ^ they_reach
        one_sided = we_lack ^ they_lack
        by_two |= one_sided & take(history, step - _MARGINS[0] & _HISTORY - 1, ours)
        by_four |= one_sided & take(history, step - _MARGINS[1] & _HISTORY - 1, ours)
        by_eight |= one_sided & take(history, step - _MARGINS[2] & _HISTORY - 1, ours)
        put(history, step & _HISTORY - 1, one_sided)
        if step <= _RINGS[-1] and _RING_STEPS >> step & 1:
            out[index] = count(ours & ~we_lack) / (count(ours) + 8)
            out[index + 1] = count(theirs & ~they_lack) / (count(theirs) + 8)
            out[index + 2] = squash(2 * count(front & ours & ~we_lack))
            out[index + 3] = squash(2 * count(front & theirs & ~they_lack))
            index += 4
    return by_two | one_sided, by_four | one_sided, by_eight | one_sided


@kernel
def _write_zones(cells: Bitboard, corners: Array, scale: float, out: Array) -> None:
    """[3, 3] the cells before, within and after the box of `corners`, along both axes."""
    left, top, right, bottom = corners[0], corners[1], corners[2], corners[3]
    first, second = before(cells, left, 64), before(cells, right + 1, 64)
    upper, lower = before(cells, 64, top), before(cells, 64, bottom + 1)
    for j, band in enumerate((cells & upper, cells & (upper ^ lower), cells & ~lower)):
        out[3 * j] = squash(scale * count(band & first))
        out[3 * j + 1] = squash(scale * count(band & (first ^ second)))
        out[3 * j + 2] = squash(scale * count(band & ~second))


@inline
def _holds(cells: Bitboard, x: int, y: int, size: int) -> int:
    return row(cells, y) >> x & 1 if 0 <= x < size and 0 <= y < size else 0


@kernel
def _write_rays(free: Bitboard, own: Bitboard, x: int, y: int, size: int, out: Array) -> None:
    """[2, 4] in each direction the cells up to a wall, and those of them that are not `own`."""
    for direction in range(4):
        length = owned = 0
        at_x, at_y = moved(x, y, direction)
        while _holds(free, at_x, at_y, size):
            length += 1
            owned += _holds(own, at_x, at_y, size)
            at_x, at_y = moved(at_x, at_y, direction)
        out[direction] = squash(2 * length)
        out[4 + direction] = squash(4 * (length - owned))


@inline
def _is_greater(values: Array, first: int, second: int) -> bool:
    """Compare the images under two symmetries, value by value."""
    for k in range(_TURNING_SIZE):
        if values[_SOURCES[first, k]] != values[_SOURCES[second, k]]:
            return bool(values[_SOURCES[first, k]] > values[_SOURCES[second, k]])
    return False


@inline
def _canonical_symmetry(values: Array, dx: int, dy: int) -> int:
    """The one that puts the offset between east and south-east. The `values` break a tie."""
    best = -1
    for symmetry in range(8):
        east, south = image(symmetry, dx, dy, 1, 1)
        if east >= south >= 0 and (best < 0 or _is_greater(values, symmetry, best)):
            best = symmetry
    return best


@kernel
def write_zones(
    state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard, out: Array
) -> int:
    """For a seat that is alive and has a rival. Returns the values written; the rest count as 0."""
    write_regions(state, seat, ours, theirs, tied, out)
    reachable = ours | theirs | tied
    total = count(reachable) + 8
    front = tied | ours & neighbours(theirs | tied) | theirs & neighbours(ours | tied)
    safe = _race(state, seat, ours, theirs, front, out[_BY_DISTANCE:])
    for k, cells in enumerate(safe):
        _write_pair(count(ours & cells), count(theirs & cells), total, out[_SAFE + k * _PAIR :])
    edge = neighbours(reachable & ~safe[0])
    our_bounds = fill_bound(ours & safe[0], heads(state, 1 << seat), edge)
    their_bounds = fill_bound(theirs & safe[0], rival_heads(state, seat), edge)
    for k in range(2):
        _write_pair(
            our_bounds[k], their_bounds[k], total, out[_SAFE + (len(_MARGINS) + k) * _PAIR :]
        )

    values = scratch(_TURNING_SIZE, np.float32)
    size = len(state.blocked)
    x, y = widen(state.x[seat]), widen(state.y[seat])
    dx, dy = nearest_rival(state, seat)
    corners = scratch(4, np.int64)
    corners[0], corners[1] = min(x, x + dx), min(y, y + dy)
    corners[2], corners[3] = max(x, x + dx), max(y, y + dy)
    for k, cells in enumerate((ours, theirs, ours & ~safe[1], theirs & ~safe[1])):
        _write_zones(cells, corners, 32 / total, values[9 * k :])
    _write_zones(front, corners, 1.0, values[9 * (_ZONE_PLANES - 1) :])
    _write_rays(reachable, ours, x, y, size, values[_RAYS:])
    _write_rays(reachable, theirs, x + dx, y + dy, size, values[_RAYS + 8 :])
    sources = _SOURCES[_canonical_symmetry(values, dx, dy)]
    for k in range(_TURNING_SIZE):
        out[_TURNING + k] = values[sources[k]]
    if players_in(state) == 2:
        return _STANDINGS
    write_standings(state, seat, out[_STANDINGS:])
    return ZONES_SIZE


@inline
def observe_zones(state: Record, seat: int, out: Array) -> None:
    used = 0
    if alive(state) >> seat & 1 and rivals_of(state, seat):
        ours, theirs, tied = split(state, seat)
        used = write_zones(state, seat, ours, theirs, tied, out)
    out[used:] = 0


@variant(hooks.observe, "tron", "zones")
def _zones(view: Record, state: Record, seat: int, out: Array) -> None:
    observe_zones(state, seat, out)
