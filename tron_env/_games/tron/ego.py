"""The observation `ego`: the square of `planes` around the head, turned with relative actions."""

import numpy as np

from tron_env._core import hooks
from tron_env._core.game import View
from tron_env._core.hooks import players_in
from tron_env._games.tron.observations import planes_shape
from tron_env._games.tron.rules import shows_head
from tron_env._games.tron.state import EAST, MAX_SIDE, SOUTH
from tron_env._jit import Array, Record, column, inline, record, scratch, unpack, variant, widen
from tron_env._jit.bitboard import slot
from tron_env._util.validate import check_int

_TILE = 16  # the side of the square of bits that `column` and `unpack` work on
_Head = tuple[int, int, int]  # x, y, and the direction that is up
_Box = tuple[int, int, int, int]  # left, top, right and bottom, as seen from the head
_REVERSED_BYTE = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.int16)


def view(state: Array, actions: str, radius: int | None = None) -> View:
    channels, height, width = planes_shape(state)
    reach = max(height, width) - 1
    if radius is not None:
        reach = check_int("radius", radius, 1, MAX_SIDE - 1)
    small = (np.int8, 2 * reach + 1 if 2 * reach < _TILE else 1)
    fields = np.zeros(1, record("ego", radius=np.int64, turned=np.bool_, small=small))
    fields["radius"] = reach
    fields["turned"] = actions == "relative"
    shape = channels, 2 * reach + 1, 2 * reach + 1
    name = "ego" if radius is None else f"ego:radius={radius}"
    return View(name, actions, fields, shape, np.uint8, whole_board=radius is None, radius=radius)


@inline
def _radius(view: Record) -> int:
    """A window of one tile has its side in its type, so that the loops over it unroll."""
    return len(view.small) // 2 or view.radius


@inline
def _read_tile(
    rows: Array, outside: int, x: int, y: int, step: int, count: int, lines: Array
) -> None:
    """Read _TILE cells from column `x` on, in `count` rows that begin at `y` and are `step` apart.

    Cells beyond the field get the bits of `outside`, which is 0 or -1.
    """
    size = len(rows)
    drop, gap = min(max(x, 0), 63), min(max(-x, 0), _TILE)
    inside = (1 << min(max(size - x, 0), _TILE)) - 1 & -1 << gap
    for k in range(count):
        line_y = y + k * step
        cells = (widen(rows[slot(rows, line_y)]) ^ outside) >> drop << gap & inside
        lines[k] = (cells if 0 <= line_y < size else 0) ^ outside


@inline
def _write_line(bits: int, out: Array, index: int) -> None:
    if index + _TILE <= len(out):
        unpack(out, index, bits)
    else:
        for k in range(len(out) - index):
            out[index + k] = bits >> k & 1


@inline
def _fill(out: Array, start: int, stop: int, value: int) -> None:
    for index in range(start, stop):
        out[np.uint64(index)] = value  # Unsigned, it cannot wrap around, so this is a memset.


@inline
def _write_tile(rows: Array, outside: int, head: _Head, radius: int, box: _Box, out: Array) -> None:
    """Write the first _TILE rows and columns of `box`.

    Each line spills into the next. In a large window, what spills is `outside` cells.
    """
    x, y, up = head
    left, top, right, bottom = box
    side = 2 * radius + 1
    width, height = min(_TILE, right + 1 - left), min(_TILE, bottom + 1 - top)
    index = (radius + top) * side + radius + left
    kept = -1 if side <= _TILE else (1 << width) - 1
    lines = scratch(_TILE, np.int16)
    step = -1 if up & 2 else 1
    if up & 1:
        first = x - top - (_TILE - 1) if up == EAST else x + top
        _read_tile(rows, outside, first, y + step * left, step, width, lines)
        for j in range(height):
            bits = column(lines, _TILE - 1 - j if up == EAST else j)
            _write_line(bits & kept | outside & ~kept, out, index + j * side)
    else:
        first = x - left - (_TILE - 1) if up == SOUTH else x + left
        _read_tile(rows, outside, first, y + step * top, step, height, lines)
        for j in range(height):
            bits = widen(lines[j])
            if up == SOUTH:
                bits = _REVERSED_BYTE[bits & 255] << 8 | _REVERSED_BYTE[bits >> 8 & 255]
            _write_line(bits & kept | outside & ~kept, out, index + j * side)


@inline
def _write_window(
    view: Record, state: Record, seat: int, rows: Array, outside: int, out: Array
) -> None:
    """Write one plane. It may overwrite what follows, so tiles go from right to left."""
    radius = _radius(view)
    x, y = widen(state.x[seat]), widen(state.y[seat])
    up = state.heading[seat] * view.turned
    if 2 * radius < _TILE:
        _write_tile(rows, outside, (x, y, up), radius, (-radius, -radius, radius, radius), out)
        return
    # Most of a large window lies outside the map, and is filled at once.
    _fill(out, 0, (2 * radius + 1) ** 2, outside & 1)
    to_edge = y, state.width - 1 - x, state.height - 1 - y, x
    top, right = -min(radius, to_edge[up]), min(radius, to_edge[up + 1 & 3])
    bottom, left = min(radius, to_edge[up + 2 & 3]), -min(radius, to_edge[up + 3 & 3])
    for tile_top in range(top, bottom + 1, _TILE):
        for tile_left in range(left + (right - left) // _TILE * _TILE, left - 1, -_TILE):
            box = tile_left, tile_top, right, bottom
            _write_tile(rows, outside, (x, y, up), radius, box, out)


@inline
def _write_blocked_and_heads(view: Record, state: Record, seat: int, out: Array) -> None:
    radius = _radius(view)
    side = 2 * radius + 1
    players = players_in(state)
    up = state.heading[seat] * view.turned
    _write_window(view, state, seat, state.blocked, -1, out)
    _fill(out, side * side, (1 + players) * side * side, 0)
    for k in range(players):
        other = (seat + k) % players
        dx, dy = state.x[other] - state.x[seat], state.y[other] - state.y[seat]
        if shows_head(state, other) and max(abs(dx), abs(dy)) <= radius:
            right, down = (dx, dy, -dx, -dy)[up], (dy, -dx, -dy, dx)[up]
            out[((1 + k) * side + radius + down) * side + radius + right] = 1


@variant(hooks.observe, "tron", "classic", "ego")
def _classic_ego(view: Record, state: Record, seat: int, out: Array) -> None:
    _write_blocked_and_heads(view, state, seat, out)


@variant(hooks.observe, "tron", "codingame", "ego")
def _codingame_ego(view: Record, state: Record, seat: int, out: Array) -> None:
    _write_blocked_and_heads(view, state, seat, out)
    players = players_in(state)
    area = (2 * _radius(view) + 1) ** 2
    for k in range(players):
        trail = state.trails[(seat + k) % players]
        _write_window(view, state, seat, trail, 0, out[(1 + players + k) * area :])
