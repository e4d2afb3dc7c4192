"""The board's points and lines, the actions, and the symmetries.

Point e3 is (4, 2), and has the index 11 x 4 + 2. A step off the board never lands on another point,
so a set of points moves along a line by a shift.
"""

import functools
from typing import NamedTuple

import numpy as np

from tron_env._jit import Array
from tron_env._jit.uint128 import halves

SIDE = 11
UP, ACROSS, SLANT = AXES = (1, SIDE, SIDE + 1)
STEPS = (UP, -UP, ACROSS, -ACROSS, SLANT, -SLANT)
_NUMBERS = "2-5 1-7 1-8 1-9 1-10 2-10 2-11 3-11 4-11 5-11 7-10"  # for the letters a to k
POINTS = [
    SIDE * x + y
    for x, (first, last) in enumerate(span.split("-") for span in _NUMBERS.split())
    for y in range(int(first) - 1, int(last))
]
PLACE, MOVE, TAKE_ROW, TAKE_RING = range(4)


def name(point: int) -> str:
    return f"{chr(ord('a') + point // SIDE)}{point % SIDE + 1}"


def ray(point: int, step: int) -> list[int]:
    """The points from this one to the edge."""
    return [point, *ray(point + step, step)] if point in _ON_BOARD else []


class Action(NamedTuple):
    phase: int
    points: tuple[int, ...]  # all from its first to its last; none for a pass

    @property
    def name(self) -> str:
        ends = "-".join(map(name, dict.fromkeys(self.points[:1] + self.points[-1:])))
        return f"x{ends}" if self.phase >= TAKE_ROW else ends or "pass"


_ON_BOARD = set(POINTS)
_RAYS = [tuple(ray(p, step)) for p in POINTS for step in STEPS]
ACTIONS = [
    *(Action(PLACE, (point,)) for point in POINTS),
    *(Action(MOVE, line[:length]) for line in _RAYS for length in range(2, len(line) + 1)),
    *(Action(TAKE_ROW, line[:5]) for line in _RAYS[::2] if len(line) >= 5),
    *(Action(TAKE_RING, (point,)) for point in POINTS),
    Action(MOVE, ()),
]
PASS = len(ACTIONS) - 1


def _ids() -> Array:
    """By first and last point, for placing or moving (0) and for taking (1)."""
    ids = np.zeros((2, SIDE * SIDE, SIDE * SIDE), np.int16)
    for number, (phase, points) in enumerate(ACTIONS[:PASS]):
        ids[phase // 2, points[0], points[-1]] = number
    return ids


# The same for kernels.
BOARD = halves(POINTS)
ID_OF = _ids()
PHASE_AND_ENDS = np.array(
    [(phase, *(points or (0,))[:1], *(points or (0,))[-1:]) for phase, points in ACTIONS], np.int8
)
SPAN = np.array([halves(action.points) for action in ACTIONS])
# By direction and point: the points from which a line in that direction leads to it.
BEHIND = np.array([[halves(ray(p, -step)[1:]) for p in range(SIDE * SIDE)] for step in STEPS])


@functools.cache
def images(symmetry: int) -> dict[int, int]:
    """Where each point goes: `symmetry` // 2 turns by a sixth, after a reflection if it is odd."""
    x, y = np.array(np.divmod(POINTS, SIDE)) - SIDE // 2
    x, y = (y, x) if symmetry & 1 else (x, y)
    for _ in range(symmetry // 2):
        x, y = x - y, x
    return dict(zip(POINTS, (SIDE * (x + SIDE // 2) + y + SIDE // 2).tolist(), strict=True))


@functools.cache
def action_images(symmetry: int) -> Array:
    image = images(symmetry)
    ids = []
    for phase, points in ACTIONS[:PASS]:
        ends = image[points[0]], image[points[-1]]
        ids.append(ID_OF[(phase // 2, *(sorted(ends) if phase == TAKE_ROW else ends))])
    return np.array([*ids, PASS], np.int64)
