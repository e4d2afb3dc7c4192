"""Yinsh's observations. docs/yinsh.md has the layouts."""

import numpy as np

from tron_env._core import hooks
from tron_env._core.game import View
from tron_env._games.yinsh import features
from tron_env._games.yinsh.board import BOARD, POINTS, SIDE, images
from tron_env._jit import Array, Record, inline, record, scratch, unpack, variant
from tron_env._jit.uint128 import UInt128, load, low_word
from tron_env._util.errors import InputError

_PIECES = 4
_FLAGS = 10
_AREA = SIDE * SIDE
_POINTS = len(POINTS)
_PLANES = _PIECES + 1 + _FLAGS
_FLAT_SIZE = _PIECES * _POINTS + _FLAGS
_PADDED_SIZE = _FLAT_SIZE + 16
# The first point of each line along a letter, and how many points come before it.
_LINES = np.array([(point, k) for k, point in enumerate(POINTS) if point - 1 not in POINTS])
VIEWS = {
    name: View(name, "absolute", np.zeros(1, record(name)), shape, dtype)
    for name, shape, dtype in (
        ("planes", (_PLANES, SIDE, SIDE), np.uint8),
        ("flat", (_FLAT_SIZE,), np.float32),
    )
} | {"lines": features.VIEW}


@inline
def _pieces(state: Record, seat: int, kind: int) -> UInt128:
    """The kinds are the own rings, the own markers, and the opponent's two."""
    sets = state.markers if kind & 1 else state.rings
    return load(sets[seat ^ kind >> 1])


@inline
def _flags(state: Record, seat: int) -> int:
    """One bit each: the 4 phases, acting now, moving next, and each side lacking 2 rings or 1."""
    flags = 1 << state.phase | (state.active >> seat & 1) << 4 | (state.next_mover == seat) << 5
    for side in range(2):
        lacking = state.goal - state.taken[seat ^ side]
        flags |= ((lacking <= 2) | (lacking <= 1) << 1) << 6 + 2 * side
    return flags


@inline
def _write_plane(points: UInt128, out: Array, plane: int) -> None:
    for part in range(8):
        start = min(16 * part, _AREA - 16)
        unpack(out, plane * _AREA + start, low_word(points >> start))


@inline
def _write_flag(out: Array, flag: int, value: int) -> None:
    first = (_PIECES + 1 + flag) * _AREA
    out[first : first + _AREA] = value


@variant(hooks.observe, "yinsh", "planes")
def _planes(view: Record, state: Record, seat: int, out: Array) -> None:
    for kind in range(_PIECES):
        _write_plane(_pieces(state, seat, kind), out, kind)
    _write_plane(load(BOARD), out, _PIECES)
    flags = _flags(state, seat)
    for flag in range(_FLAGS):
        _write_flag(out, flag, flags >> flag & 1)


@variant(hooks.refresh, "yinsh", "planes")
def _refresh_planes(view: Record, state: Record, movers: int, actions: Array, obs: Array) -> None:
    """Write the pieces, and only those flags that changed."""
    for seat in range(2):
        out = obs[seat]
        for kind in range(_PIECES):
            _write_plane(_pieces(state, seat, kind), out, kind)
        flags = _flags(state, seat)
        for flag in range(_FLAGS):
            if out[(_PIECES + 1 + flag) * _AREA] != flags >> flag & 1:
                _write_flag(out, flag, flags >> flag & 1)


@variant(hooks.observe, "yinsh", "flat")
def _flat(view: Record, state: Record, seat: int, out: Array) -> None:
    """Each `unpack` writes past its line, into what comes next."""
    padded = scratch(_PADDED_SIZE, np.float32)
    for kind in range(_PIECES):
        points = _pieces(state, seat, kind)
        for line in range(SIDE):
            unpack(padded, kind * _POINTS + _LINES[line, 1], low_word(points >> _LINES[line, 0]))
    unpack(padded, _PIECES * _POINTS, _flags(state, seat))
    for k in range(_FLAT_SIZE):
        out[k] = padded[k]


def layout(observation: str) -> tuple[Array, Array]:
    """Where the pieces [85, 4] and the flags [10] are in the flattened observation."""
    if observation == "lines":
        raise InputError("the observation 'lines' shows no points; use 'flat' or 'planes'")
    indices = np.arange(VIEWS[observation].size)
    if observation == "flat":
        return indices[:-_FLAGS].reshape(_PIECES, _POINTS).T, indices[-_FLAGS:]
    planes = indices.reshape(_PLANES, _AREA)
    return planes[:_PIECES, POINTS].T, planes[-_FLAGS:, 0]


def transform(view: View, symmetry: int, obs: Array) -> Array:
    if view.observation == "lines":
        return obs
    sources = np.argsort(list(images(symmetry).values()))
    order = np.arange(view.size)
    pieces, _ = layout(view.observation)
    order[pieces] = pieces[sources]
    return obs.reshape(len(obs), view.size)[:, order].reshape(obs.shape)
