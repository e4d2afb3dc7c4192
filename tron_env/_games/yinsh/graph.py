"""Yinsh for networks that share weights between points. The groups are the lines of five."""

import functools

import numpy as np

from tron_env._core.board_graph import BoardGraph
from tron_env._games.yinsh import observations
from tron_env._games.yinsh.board import ACTIONS, MOVE, PLACE, POINTS, TAKE_RING, TAKE_ROW, Action

_FROM, _OVER, _TO = range(3)
_ROLE_IN_PHASE = {PLACE: 3, TAKE_ROW: 4, TAKE_RING: 5}
_INDEX = {point: index for index, point in enumerate(POINTS)}


def _role(action: Action, point: int) -> int:
    if action.phase != MOVE:
        return _ROLE_IN_PHASE[action.phase]
    return {action.points[0]: _FROM, action.points[-1]: _TO}.get(point, _OVER)


@functools.cache
def board_graph(observation: str) -> BoardGraph:
    point_inputs, global_inputs = observations.layout(observation)
    rows = [action.points for action in ACTIONS if action.phase == TAKE_ROW]
    groups = [[_INDEX[point] for point in row] for row in rows]
    terms = [
        (number, _INDEX[point], _role(action, point))
        for number, action in enumerate(ACTIONS)
        for point in action.points
    ]
    return BoardGraph(point_inputs, global_inputs, np.array(groups), np.array(terms))
