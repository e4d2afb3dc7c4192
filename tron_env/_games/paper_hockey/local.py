"""The observation `local`: where each step leads, and the points round the puck, on any rink.

docs/paper-hockey.md has the layout.
"""

import numpy as np

from tron_env._core import hooks
from tron_env._core.game import View
from tron_env._games.paper_hockey.observations import MIRRORED
from tron_env._games.paper_hockey.rules import DX, DY, MAX_SIDE, UNTOUCHED, goal_row
from tron_env._jit import Array, Record, clone, inline, kernel, record, scratch, variant, widen

NAME = "local"
_OPEN, _WINS, _LOSES, _OWN_TURN = range(4)  # the features of a step
_MOVES, _CAN_SCORE, _STUCK, _EXITS, _AHEAD, _BEHIND, _NEAR_GOAL, _NEAR_OWN, _TURN_SIZE = range(9)
_THEIR_TURN = _OWN_TURN + _TURN_SIZE
_STEP_SIZE = _THEIR_TURN + _TURN_SIZE
_RADIUS = 2
_SIDE = 2 * _RADIUS + 1
_MAX_OFFSET = 5  # from the middle column
_MAX_ROWS = 10  # from a goal
_MAX_COUNT = 8  # of exits or rows
_WINDOW = 8 * _STEP_SIZE  # where each group of inputs begins; the steps come first
_COLUMN = _WINDOW + _SIDE * _SIDE * 9
_ROWS = _COLUMN + 2 * _MAX_OFFSET + 1
_ATTACKS_TOP = _ROWS + 2 * _MAX_ROWS
_SIZE = _ATTACKS_TOP + 1
_MAX_AREA = (MAX_SIDE + 2) * MAX_SIDE


def view(actions: str) -> View:
    fields = np.zeros(1, record("hockey local", turned=np.bool_))
    fields["turned"] = actions == "relative"
    return View(NAME, actions, fields, (_SIZE,), np.float32, whole_board=False)


def mirrored(obs: Array) -> Array:
    steps, window, column, rest = np.split(np.arange(_SIZE), [_WINDOW, _COLUMN, _ROWS])
    steps = steps.reshape(8, -1)[MIRRORED]
    window = window.reshape(_SIDE, _SIDE, 9)[:, ::-1, [*MIRRORED, 8]]
    return obs[:, np.concatenate([steps.ravel(), window.ravel(), column[::-1], rest])]


@inline
def _nearness(state: Record, seat: int, x: int, y: int) -> float:
    """1 over the steps from a point to the goal that `seat` attacks."""
    return 1 / max(abs(y - goal_row(state, seat)), abs(x - state.width // 2))


@kernel
def _describe_turn(state: Record, start_row: int, out: Array) -> None:
    """The exits of the seat to move: the untouched points on which it can end its turn."""
    seat = state.active >> 1
    queue = scratch(_MAX_AREA, np.int16)
    reached = scratch(_MAX_AREA, np.bool_)
    reached[:] = False
    queue[0] = state.y * MAX_SIDE + state.x
    reached[queue[0]] = True
    done = exits = 0
    found = 1
    while done < found:
        y, x = divmod(widen(queue[done]), MAX_SIDE)
        done += 1
        if y == goal_row(state, seat):
            out[_CAN_SCORE] = 1
        elif state.ways[y, x] == UNTOUCHED:
            exits += 1
            gain = (y - start_row if seat else start_row - y) / _MAX_COUNT
            out[_AHEAD] = max(out[_AHEAD], min(0.5 + gain / 2, 1.0))
            out[_BEHIND] = max(out[_BEHIND], min(0.5 - gain / 2, 1.0))
            out[_NEAR_GOAL] = max(out[_NEAR_GOAL], _nearness(state, seat, x, y))
            out[_NEAR_OWN] = max(out[_NEAR_OWN], _nearness(state, 1 - seat, x, y))
        elif y != goal_row(state, 1 - seat):
            for direction in range(8):
                point = (y + DY[direction]) * MAX_SIDE + x + DX[direction]
                if state.ways[y, x] >> direction & 1 and not reached[point]:
                    reached[point] = True
                    queue[found] = point
                    found += 1
    out[_MOVES] = 1
    out[_STUCK] = exits == 0
    out[_EXITS] = min(exits / _MAX_COUNT, 1.0)


@inline
def _describe_step(state: Record, seat: int, direction: int, out: Array) -> None:
    after = clone(state)
    hooks.play_alone(after, seat, direction)
    out[_OPEN] = 1
    if after.active:
        first = _OWN_TURN if after.active == state.active else _THEIR_TURN
        _describe_turn(after, widen(state.y), out[first:])
    else:
        out[_WINS if after.returns[seat] > 0 else _LOSES] = 1


@variant(hooks.observe, "paper hockey", "hockey local")
def _observe(view: Record, state: Record, seat: int, out: Array) -> None:
    out[:] = 0
    if not state.active >> seat & 1:
        return
    turned = view.turned * seat
    sign = 1 - 2 * turned
    for direction in range(8):
        if hooks.is_legal(state, seat, direction):
            _describe_step(state, seat, direction, out[(direction ^ 4 * turned) * _STEP_SIZE :])
    for point in range(_SIDE * _SIDE):
        x = state.x + sign * (point % _SIDE - _RADIUS)
        y = state.y + sign * (point // _SIDE - _RADIUS)
        if 0 <= x < state.width and 0 <= y <= state.height + 1:
            for direction in range(8):
                shown = direction ^ 4 * turned
                out[_WINDOW + 9 * point + shown] = state.ways[y, x] >> direction & 1
            out[_WINDOW + 9 * point + 8] = state.ways[y, x] == UNTOUCHED
    offset = sign * (state.x - state.width // 2)
    out[_COLUMN + _MAX_OFFSET + max(-_MAX_OFFSET, min(offset, _MAX_OFFSET))] = 1
    for goal in range(2):
        rows = min(abs(state.y - goal_row(state, seat ^ goal)), _MAX_ROWS)
        out[_ROWS + goal * _MAX_ROWS + rows - 1] = 1
    out[_ATTACKS_TOP] = seat == turned


@variant(hooks.refresh, "paper hockey", "hockey local")
def _refresh(view: Record, state: Record, movers: int, actions: Array, obs: Array) -> None:
    for seat in range(2):
        hooks.observe(view, state, seat, obs[seat])
