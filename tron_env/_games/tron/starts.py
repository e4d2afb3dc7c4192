"""Placing the players on their start cells."""

import functools
from typing import Any

import numpy as np

from tron_env._core import hooks
from tron_env._core.hooks import players_in
from tron_env._core.rng import randint
from tron_env._games.tron.rules import is_free, occupy
from tron_env._games.tron.symmetry import image
from tron_env._jit import Array, Record, assign, inline, kernel, record, scratch, variant, widen

MODES = ("map", "symmetric", "random")
MAP, SYMMETRIC, RANDOM = range(3)


@functools.cache
def source_dtype(state: np.dtype[Any]) -> np.dtype[Any]:
    return record(
        "fixed_map",
        state=state,
        height=np.int8,  # before padding
        width=np.int8,
        starts=np.int8,
        group=(np.int8, 4),  # the symmetries that make starts fair; two players use the first two
    )


@inline
def _put(state: Record, seat: int, x: int, y: int) -> None:
    occupy(state, seat, x, y)
    state.start_x[seat], state.start_y[seat] = x, y


@inline
def _free_cell(state: Record, height: int, width: int, stream: Record) -> tuple[int, int]:
    while True:
        x, y = randint(stream, width), randint(stream, height)
        if is_free(state, x, y):
            return x, y


@kernel
def has_distinct_images(group: Array, size: int, x: int, y: int, height: int, width: int) -> bool:
    for k in range(1, size):
        if image(widen(group[k]), x, y, height, width) == (x, y):
            return False
    return True


@kernel
def put_players(
    state: Record, mode: int, group: Array, height: int, width: int, stream: Record
) -> None:
    """The board must have room: a cell with distinct images, or a free cell for each player."""
    if mode == RANDOM:
        for seat in range(players_in(state)):
            x, y = _free_cell(state, height, width, stream)
            _put(state, seat, x, y)
    elif mode == SYMMETRIC:
        size = 2 if players_in(state) == 2 else 4
        x, y = _free_cell(state, height, width, stream)
        while not has_distinct_images(group, size, x, y, height, width):
            x, y = _free_cell(state, height, width, stream)
        unused = scratch(4, np.int64)
        for k in range(size):
            unused[k] = group[k]
        for seat in range(players_in(state)):
            k = seat + randint(stream, size - seat)
            image_x, image_y = image(unused[k], x, y, height, width)
            _put(state, seat, image_x, image_y)
            unused[k] = unused[seat]


@variant(hooks.start, "tron", "fixed_map")
def _start(state: Record, source: Record, stream: Record) -> None:
    assign(state, source.state)
    put_players(
        state, widen(source.starts), source.group, widen(source.height), widen(source.width), stream
    )
