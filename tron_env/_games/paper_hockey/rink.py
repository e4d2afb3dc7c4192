"""A paper hockey position as plain Python, as text and as shapes.

The text draws the rink: `.` is a point and `o` the puck, with the used edges between them.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from tron_env._core.notation import filled_lines, require
from tron_env._games.paper_hockey.rules import DX, DY, MAX_SIDE, MIN_SIDE, STATE, edge_key
from tron_env._jit import Array, kernel
from tron_env._util.drawing import MARK, MUTED, SEAT_COLOURS, WALL, Disc, Drawing, Line, Rect, Shape

Edge = tuple[int, int, int]  # x, y and one of the first four directions
_STROKES = "|/-\\"
_STATUS = {
    "seat 0 to move": (1, 0),
    "seat 1 to move": (2, 0),
    "seat 0 won": (0, 1),
    "seat 1 won": (0, -1),
}


@functools.cache
def edges(width: int, height: int) -> frozenset[Edge]:
    """The edges that the puck may use."""

    def is_inside(x: float, y: float) -> bool:
        in_goal = abs(x - width // 2) < 1 and 0 < y < height + 1
        return in_goal or (0 < x < width - 1 and 1 < y < height)

    every = np.ndindex(width, height + 2, 4)
    return frozenset((x, y, d) for x, y, d in every if is_inside(x + DX[d] / 2, y + DY[d] / 2))


@kernel
def _write_edges(states: Array, every: Array, used: Array) -> None:
    state = states[0]
    for k in range(len(every)):
        x, y, direction = every[k, 0], every[k, 1], every[k, 2]
        if used[k]:
            state.used ^= edge_key(x, y, direction)
        else:
            state.ways[y, x] |= 1 << direction
            state.ways[y + DY[direction], x + DX[direction]] |= 16 << direction


@dataclass(frozen=True)
class Rink:
    width: int
    height: int
    puck: tuple[int, int]
    used: frozenset[Edge] = frozenset()
    status: str = "seat 0 to move"

    @staticmethod
    def of(state: Array) -> "Rink":
        game = state[0]
        ways = state["ways"][0].tolist()
        width, height, x, y = (int(game[field]) for field in ("width", "height", "x", "y"))
        used = frozenset(e for e in edges(width, height) if not ways[e[1]][e[0]] >> e[2] & 1)
        (status,) = (k for k, v in _STATUS.items() if v == (game["active"], game["returns"][0]))
        return Rink(width, height, (x, y), used, status)

    def state(self) -> Array:
        state = np.zeros(1, STATE)
        every = list(edges(self.width, self.height))
        game = state[0]
        active, first_return = _STATUS[self.status]
        game["width"], game["height"] = self.width, self.height
        game["x"], game["y"] = self.puck
        game["playing"], game["active"] = 0b11 if active else 0, active
        game["returns"] = first_return, -first_return
        _write_edges(state, np.array(every), np.array([edge in self.used for edge in every]))
        return state

    def mirrored(self) -> "Rink":
        last = self.width - 1
        used = {(last - x - DX[d], y + DY[d] * DX[d], -d % 4) for x, y, d in self.used}
        puck = last - self.puck[0], self.puck[1]
        return Rink(self.width, self.height, puck, frozenset(used), self.status)

    def points(self) -> list[tuple[int, int]]:
        rows = np.ndindex(self.width, self.height + 2)
        return [(x, y) for x, y in rows if 0 < y <= self.height or abs(x - self.width // 2) < 2]

    def to_text(self) -> str:
        grid = np.full((2 * self.height + 3, 2 * self.width - 1), " ")
        for x, y in self.points():
            grid[2 * y, 2 * x] = "o" if (x, y) == self.puck else "."
        for x, y, d in self.used:
            middle = 2 * y + DY[d], 2 * x + DX[d]
            grid[middle] = _STROKES[d] if grid[middle] == " " else "X"
        rows = [f":{''.join(row)}:" for row in grid]
        return "\n".join([*rows, self.status, ""])

    @staticmethod
    def from_text(text: str) -> "Rink":
        *lines, status = filled_lines(text) or [""]
        rows = [line[1:-1] for line in lines]
        require(status in _STATUS, f"its last line must be one of: {', '.join(_STATUS)}")
        require(len(set(map(len, rows))) == 1, "it must have rows, all equally long")
        width, height = len(rows[0]) // 2 + 1, len(rows) // 2 - 1
        sizes = range(MIN_SIDE, MAX_SIDE + 1, 2)
        fits = width in sizes and height in sizes and len(rows) % 2 == len(rows[0]) % 2 == 1
        require(fits, f"each side must be odd, from {MIN_SIDE} to {MAX_SIDE} points")
        require("".join(rows).count("o") == 1, "it must have one puck")
        y, x = divmod("".join(rows).index("o"), len(rows[0]))
        marks = {(x, y, d): rows[2 * y + DY[d]][2 * x + DX[d]] for x, y, d in edges(width, height)}
        used = frozenset(edge for edge, mark in marks.items() if mark in (_STROKES[edge[2]], "X"))
        rink = Rink(width, height, (x // 2, y // 2), used, status)
        require(rink.to_text().split("\n") == [*lines, status, ""], "it has a mark out of place")
        in_play = 0 < y // 2 <= height and rink.state()["ways"][0, y // 2, x // 2]
        require(in_play or "won" in status, "the puck is in a goal or has no way out")
        return rink

    def draw(self) -> Drawing:
        middle = self.width // 2 + 0.5
        right = self.width - 0.5
        bottom = self.height + 0.5
        half = [(middle, 0.5), (middle + 1, 0.5), (middle + 1, 1.5), (right, 1.5)]
        half += [(x, bottom + 1.5 - y) for x, y in reversed(half)]
        outline = half + [(self.width - x, y) for x, y in reversed(half)]
        shapes: list[Shape] = [
            Rect(middle - 1, y, 2, 0.3, colour)
            for y, colour in zip((0.5, bottom + 0.7), SEAT_COLOURS, strict=False)
        ]
        shapes += [Line(*a, *b, 0.12, WALL) for a, b in itertools.pairwise(outline)]
        for x, y, d in sorted(self.used):
            shapes.append(Line(x + 0.5, y + 0.5, x + DX[d] + 0.5, y + DY[d] + 0.5, 0.07, MUTED))
        shapes += [Disc(x + 0.5, y + 0.5, 0.05, WALL) for x, y in self.points()]
        puck = self.puck[0] + 0.5, self.puck[1] + 0.5
        shapes += [Disc(*puck, 0.24, SEAT_COLOURS[int(self.status[5])]), Disc(*puck, 0.1, MARK)]
        return Drawing(self.width, self.height + 2, shapes)
