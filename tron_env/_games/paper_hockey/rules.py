"""The rules of paper hockey.

The puck steps along the edges and diagonals of a grid, never twice on one edge or along a wall.
Seat 0 starts, and attacks the top. Arriving at a point that touches a wall or a used edge
gives another step. The puck in a goal wins for the side that attacks it, and whoever
moves it to a point with no way out loses.

Row 0 holds the top goal, rows 1 to `height` the rink, and the next row the bottom goal.
"""

import numpy as np

from tron_env._core import hooks
from tron_env._core.hooks import place_last, state_record
from tron_env._core.rng import mix
from tron_env._jit import Array, Record, inline, lowest_bit, variant, widen

MIN_SIDE, MAX_SIDE = 5, 31
DIRECTIONS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
DX, DY = (0, 1, 1, 1, 0, -1, -1, -1), (-1, -1, 0, 1, 1, 1, 0, -1)
UNTOUCHED = 0xFF
STATE = state_record(
    "paper hockey",
    players=2,
    ways=(np.uint8, (MAX_SIDE + 2, MAX_SIDE)),  # by y and x, a bit for each direction still open
    used=np.int64,  # the XOR of `edge_key` over the edges that are used
    width=np.int8,
    height=np.int8,
    x=np.int8,
    y=np.int8,
)


@inline
def edge_key(x: int, y: int, direction: int) -> int:
    """The same from either end: twice an edge's midpoint, and its slope."""
    return mix((2 * x + DX[direction]) << 12 | (2 * y + DY[direction]) << 4 | direction & 3)


@inline
def goal_row(state: Record, seat: int) -> int:
    """That of the goal which `seat` attacks."""
    return seat * (state.height + 1)


@variant(hooks.play, "paper hockey")
def _play(state: Record, actions: Array) -> None:
    seat = state.active >> 1
    direction = actions[seat]
    x, y = state.x + DX[direction], state.y + DY[direction]
    bounces = state.ways[y, x] != UNTOUCHED
    state.used ^= edge_key(widen(state.x), widen(state.y), direction)
    state.ways[state.y, state.x] ^= 1 << direction
    state.ways[y, x] ^= 1 << (direction ^ 4)
    state.x, state.y = x, y
    if y == goal_row(state, 1 - seat) or (y != goal_row(state, seat) and not state.ways[y, x]):
        place_last(state, 1 << seat)
    elif y == goal_row(state, seat):
        place_last(state, 2 >> seat)
    elif not bounces:
        state.active ^= 3


@variant(hooks.is_legal, "paper hockey")
def _is_legal(state: Record, seat: int, action: int) -> bool:
    return state.ways[state.y, state.x] >> action & 1 == 1


@variant(hooks.choices, "paper hockey")
def _choices(state: Record, seat: int, out: Array) -> int:
    ways = widen(state.ways[state.y, state.x])
    listed = 0
    while ways:
        out[listed] = lowest_bit(ways)
        ways = ways & ways - 1
        listed = listed + 1
    return listed


@variant(hooks.key, "paper hockey")
def _key(state: Record) -> int:
    return state.used ^ mix(state.active << 32 | state.width << 24 | state.height << 16)


@variant(hooks.decode, "paper hockey")
def _from_relative(view: Record, state: Record, seat: int, action: int) -> int:
    return action ^ 4 * seat * view.turned


@variant(hooks.encode, "paper hockey")
def _to_relative(view: Record, state: Record, seat: int, action: int) -> int:
    return action ^ 4 * seat * view.turned
