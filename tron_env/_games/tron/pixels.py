"""The observation `pixels`: an RGB image of the board, coloured from the viewer's side."""

import math

import numpy as np

from tron_env._core import hooks
from tron_env._core.game import View
from tron_env._core.hooks import players_in
from tron_env._games.tron.rules import moved, shows_head
from tron_env._jit import Array, Record, inline, record, variant, widen
from tron_env._jit.bitboard import has

_MIN_SIDE = 36  # the least that the convolutions of the Nature DQN take
_WALL = 0x808080
# By seat, counted from the viewer: green, red, blue and yellow.
_HEADS = (0x00FF00, 0xFF0000, 0x0000FF, 0xFFFF00)
_TRAILS = (0x008000, 0x800000, 0x000080, 0x808000)


def view(state: Array, actions: str) -> View:
    height, width = int(state["height"][0]), int(state["width"][0])
    scale = math.ceil(_MIN_SIDE / min(height, width))
    fields = np.zeros(1, record("pixels", scale=np.int64, turned=np.bool_))
    fields["turned"] = actions == "relative"
    fields["scale"] = scale
    return View("pixels", actions, fields, (3, scale * height, scale * width), np.uint8, high=255)


@inline
def _paint_cell(view: Record, state: Record, x: int, y: int, colour: int, out: Array) -> None:
    scale = view.scale
    for channel in range(3):
        level = colour >> 8 * (2 - channel) & 255
        for j in range(scale):
            start = (((channel * state.height + y) * scale + j) * state.width + x) * scale
            for i in range(scale):
                out[start + i] = level


@variant(hooks.observe, "tron", "pixels")
def _pixels(view: Record, state: Record, seat: int, out: Array) -> None:
    players = players_in(state)
    out[:] = 0
    for y in range(state.height):
        for x in range(state.width):
            if has(state.blocked, x, y):
                colour = _WALL
                for k in range(players):
                    if has(state.trails[(seat + k) % players], x, y):
                        colour = _TRAILS[k]
                _paint_cell(view, state, widen(x), widen(y), colour, out)
    for k in range(players):
        other = (seat + k) % players
        if shows_head(state, other):
            _paint_cell(view, state, widen(state.x[other]), widen(state.y[other]), _HEADS[k], out)


@variant(hooks.refresh, "tron", "pixels")
def _refresh_pixels(view: Record, state: Record, movers: int, actions: Array, obs: Array) -> None:
    players = players_in(state)
    for seat in range(players):
        if movers >> seat & 1:
            x, y = widen(state.x[seat]), widen(state.y[seat])
            old_x, old_y = moved(x, y, state.heading[seat] ^ 2)
            for viewer in range(players):
                k = (seat - viewer) % players
                _paint_cell(view, state, old_x, old_y, _TRAILS[k], obs[viewer])
                _paint_cell(view, state, x, y, _HEADS[k], obs[viewer])
