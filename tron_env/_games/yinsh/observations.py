"""Yinsh's observations. docs/yinsh.md has the layouts."""

import numpy as np

from tron_env._core import hooks
from tron_env._core.game import View
from tron_env._games.yinsh.board import POINT_AT, POINTS, SIDE, images
from tron_env._jit import Array, Record, inline, record, variant

_PIECES = 4
_FLAGS = 10
_AREA = SIDE * SIDE
_POINTS = len(POINTS)
_PLANES = _PIECES + 1 + _FLAGS
_FLAT_SIZE = _PIECES * _POINTS + _FLAGS
VIEWS = {
    name: View(name, "absolute", np.zeros(1, record(name)), shape, dtype)
    for name, shape, dtype in (
        ("planes", (_PLANES, SIDE, SIDE), np.uint8),
        ("flat", (_FLAT_SIZE,), np.float32),
    )
}


@inline
def _piece(state: Record, seat: int, kind: int, point: int) -> int:
    """1 or 0. The kinds are the own ring, the own marker, and the opponent's two."""
    sets = state.markers if kind & 1 else state.rings
    return sets[seat ^ kind >> 1, point >> 6] >> (point & 63) & 1


@inline
def _flags(state: Record, seat: int) -> int:
    """One bit each: the 4 phases, acting now, moving next, and each side lacking 2 rings or 1."""
    flags = 1 << state.phase | (state.active >> seat & 1) << 4 | (state.next_mover == seat) << 5
    for side in range(2):
        lacking = state.goal - state.taken[seat ^ side]
        flags |= ((lacking <= 2) | (lacking <= 1) << 1) << 6 + 2 * side
    return flags


@variant(hooks.observe, "yinsh", "planes")
def _planes(view: Record, state: Record, seat: int, out: Array) -> None:
    out[: (_PIECES + 1) * _AREA] = 0
    for point in POINT_AT:
        for kind in range(_PIECES):
            out[kind * _AREA + point] = _piece(state, seat, kind, point)
        out[_PIECES * _AREA + point] = 1
    for flag in range(_FLAGS):
        first = (_PIECES + 1 + flag) * _AREA
        out[first : first + _AREA] = _flags(state, seat) >> flag & 1


@variant(hooks.observe, "yinsh", "flat")
def _flat(view: Record, state: Record, seat: int, out: Array) -> None:
    for kind in range(_PIECES):
        for k in range(_POINTS):
            out[kind * _POINTS + k] = _piece(state, seat, kind, POINT_AT[k])
    for flag in range(_FLAGS):
        out[_PIECES * _POINTS + flag] = _flags(state, seat) >> flag & 1


def transform(view: View, symmetry: int, obs: Array) -> Array:
    sources = np.argsort(list(images(symmetry).values()))
    order = np.arange(view.size)
    if view.observation == "flat":
        pieces = order[:-_FLAGS].reshape(_PIECES, _POINTS)
        pieces[:] = pieces[:, sources]
    else:
        planes = order.reshape(_PLANES, _AREA)
        planes[:, POINTS] = planes[:, POINT_AT[sources]]
    return obs.reshape(len(obs), view.size)[:, order].reshape(obs.shape)
