"""A Yinsh position as shapes, one unit to a step along a line."""

import math

from tron_env._games.yinsh.board import AXES, POINTS, SIDE, name, ray
from tron_env._games.yinsh.notation import pieces
from tron_env._jit import Array
from tron_env._util.drawing import (
    SEAT_COLOURS,
    WALL,
    Disc,
    Drawing,
    Label,
    Line,
    Point,
    Ring,
    Shape,
)

_WIDTH, _HEIGHT = 11, 11


def centre(point: int) -> Point:
    x, y = point // SIDE - 5, point % SIDE - 5
    return round(_WIDTH / 2 + x * math.sqrt(0.75), 3), _HEIGHT / 2 - y + x / 2


def _board() -> list[Shape]:
    shapes: list[Shape] = []
    for axis in AXES:
        for first in (point for point in POINTS if point - axis not in POINTS):
            x, y = centre(first)
            end = centre(ray(first, axis)[-1])
            shapes.append(Line(x, y, *end, 0.03, WALL))
            if axis == AXES[0]:
                shapes.append(Label(x, y + 0.68, name(first)[0]))
            elif axis == AXES[1]:
                shapes.append(Label(x - 0.6, y - 0.34, name(first)[1:]))
    return shapes


_BOARD = _board()


def draw(state: Array) -> Drawing:
    shapes = list(_BOARD)
    for point, piece in pieces(state).items():
        if piece in "WB":
            shapes.append(Ring(*centre(point), 0.36, 0.13, SEAT_COLOURS["WB".index(piece)]))
        elif piece in "wb":
            shapes.append(Disc(*centre(point), 0.25, SEAT_COLOURS["wb".index(piece)]))
    for seat, (x, y, step) in enumerate([(0.45, _HEIGHT - 0.45, 0.6), (_WIDTH - 0.45, 0.45, -0.6)]):
        for k in range(state["goal"][0]):
            colour = SEAT_COLOURS[seat] if k < state["taken"][0, seat] else WALL
            shapes.append(Ring(x + k * step, y, 0.2, 0.08, colour))
    return Drawing(_WIDTH, _HEIGHT, shapes)
