"""Fair random maps, made inside the kernel at the start of each game.

A map is a walled room whose obstacles are repeated by a group of symmetries, with every pocket
filled in, so all starts can reach each other.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_env._core import hooks
from tron_env._core.hooks import MAX_SEATS, players_in
from tron_env._core.rng import mix, randint
from tron_env._games.tron.rules import is_free, moved
from tron_env._games.tron.starts import put_players
from tron_env._games.tron.symmetry import GROUPS, SWAP, image
from tron_env._games.tron.territory import flood_fill, free_cells
from tron_env._jit import Array, Record, assign, inline, kernel, record, scratch, variant, widen
from tron_env._jit.bitboard import cell, count, flip, store

STYLES = ("scatter", "bars", "blocks", "caves", "empty")
SCATTER, BARS, BLOCKS, CAVES, EMPTY = range(5)
ANY_STYLE = -1
SPLITS = ("train", "test")
ANY_SPLIT = -1
MIN_SIDE = 7
_WEIGHTED_STYLES = (SCATTER, SCATTER, SCATTER, BARS, BARS, BLOCKS, BLOCKS, CAVES, CAVES, EMPTY)
# The diagonal symmetries need a square, so they come up less often.
_PAIRS = tuple((*GROUPS[2][k], 0, 0) for k in (0, 0, 0, 0, 1, 2, 3, 4))
_FOURS = tuple(GROUPS[4][k] for k in (0, 0, 0, 0, 0, 1, 1, 2))


@functools.cache
def _source_dtype(state: np.dtype[Any]) -> np.dtype[Any]:
    """`state` is solid wall."""
    settings = dict.fromkeys(("low", "high", "style", "split", "starts"), np.int8)
    return record("generated", state=state, **settings)


@dataclass(frozen=True)
class Generated:
    """The settings of the generator."""

    name: str
    low: int
    high: int
    style: int
    split: int

    def source(self, solid: Array) -> Array:
        source = np.zeros(1, _source_dtype(solid.dtype))
        source["state"] = solid
        source["low"] = self.low
        source["high"] = self.high
        source["style"] = self.style
        source["split"] = self.split
        return source


@kernel
def _add_wall(state: Record, group: Array, x: int, y: int, height: int, width: int) -> int:
    """Block a cell and its images, and return how many were free."""
    blocked = 0
    if 0 < x < width - 1 and 0 < y < height - 1:
        for symmetry in group:
            image_x, image_y = image(symmetry, x, y, height, width)
            if is_free(state, image_x, image_y):
                flip(state.blocked, image_x, image_y)
                blocked += 1
    return blocked


@inline
def _add_obstacle(
    state: Record, style: int, group: Array, height: int, width: int, stream: Record
) -> int:
    x, y = 1 + randint(stream, width - 2), 1 + randint(stream, height - 2)
    blocked = 0
    if style == CAVES:
        for _ in range(3 + randint(stream, 10)):
            blocked += _add_wall(state, group, x, y, height, width)
            x, y = moved(x, y, randint(stream, 4))
        return blocked
    across = down = 1
    if style == BLOCKS:
        across, down = 2 + randint(stream, 3), 2 + randint(stream, 3)
    elif style == BARS:
        length = 2 + randint(stream, max(height, width) // 2)
        across, down = (length, 1) if randint(stream, 2) else (1, length)
    for j in range(down):
        for i in range(across):
            blocked += _add_wall(
                state, group, x + i - across // 2, y + j - down // 2, height, width
            )
    return blocked


@kernel
def _carve_map(
    state: Record, style: int, group: Array, height: int, width: int, stream: Record
) -> bool:
    """Carve a map out of solid wall. False if its obstacles left no large connected area."""
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            flip(state.blocked, x, y)
    inside = (height - 2) * (width - 2)
    wanted = 0 if style == EMPTY else inside * (5 + randint(stream, 24)) // 100
    while wanted > 0:
        wanted -= _add_obstacle(state, style, group, height, width, stream)
    free = free_cells(state)
    x, y = 1 + randint(stream, width - 2), 1 + randint(stream, height - 2)
    area = flood_fill(free, cell(free, x, y) & free)
    store(state.blocked, ~area)
    # An area of over half the room overlaps its own reflections, so it is symmetric. It also has
    # cells off the axes, so there are fair starts.
    return 5 * count(area) > 3 * inside


@kernel
def _split_of(state: Record, height: int, width: int) -> int:
    """The index in SPLITS, from a hash that no rotation, reflection or padding changes.

    Each free cell counts by its distances to the nearest sides of the box around all of them.
    Stored runs rely on this partition, so it must never change.
    """
    left, top, right, bottom = width, height, 0, 0
    for y in range(height):
        for x in range(width):
            if is_free(state, x, y):
                left, right = min(left, x), max(right, x)
                top, bottom = min(top, y), max(bottom, y)
    total = 0
    for y in range(top, bottom + 1):
        for x in range(left, right + 1):
            if is_free(state, x, y):
                across, down = min(x - left, right - x), min(y - top, bottom - y)
                total += mix(1 + 64 * min(across, down) + max(across, down)) & 0xFFFFFFFF
    return int(mix(total) & 3 == 0)  # A quarter are for tests.


@inline
def _draw_walls(
    state: Record, source: Record, players: int, styles: int, group: Array, stream: Record
) -> tuple[int, int]:
    """Make a map in one of the first `styles` of _WEIGHTED_STYLES, and leave its symmetry `group`.

    Returns its height and width.
    """
    sizes = source.high - source.low + 1
    while True:
        assign(state, source.state)
        style = widen(source.style)
        if style == ANY_STYLE:
            style = _WEIGHTED_STYLES[randint(stream, styles)]
        height, width = source.low + randint(stream, sizes), source.low + randint(stream, sizes)
        pick = randint(stream, len(_PAIRS))
        for k in range(4):
            group[k] = _PAIRS[pick][k] if players == 2 else _FOURS[pick][k]
            if group[k] & SWAP:
                width = height
        if not _carve_map(state, style, group, height, width, stream):
            continue
        if source.split == ANY_SPLIT or source.split == _split_of(state, height, width):
            return height, width


@variant(hooks.start, "tron", "generated")
def _start(state: Record, source: Record, stream: Record) -> None:
    group = scratch(4, np.int64)
    styles = len(_WEIGHTED_STYLES)
    height, width = _draw_walls(state, source, players_in(state), styles, group, stream)
    put_players(state, widen(source.starts), group, height, width, stream)


@kernel
def draw_for_set(states: Array, sources: Array, streams: Array) -> tuple[int, int]:
    """Walls that are fair to 2 to 4 players. It skips empty rooms, which all sets would share."""
    styles = len(_WEIGHTED_STYLES) - 1
    return _draw_walls(states[0], sources[0], MAX_SEATS, styles, scratch(4, np.int64), streams[0])
