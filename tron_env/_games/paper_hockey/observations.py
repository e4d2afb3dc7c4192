"""Paper hockey's observations. docs/paper-hockey.md has the layout."""

import math

import numpy as np

from tron_env._core import hooks
from tron_env._core.game import View
from tron_env._games.paper_hockey.rules import DX, DY, MAX_SIDE, goal_row
from tron_env._jit import Array, Record, inline, lowest_bit, record, scratch, variant, widen

MIRRORED = -np.arange(8) % 8  # each direction's image
_PUCK, _GOAL, _TURN, _PLANES = range(8, 12)
_MAX_AREA = (MAX_SIDE + 2) * MAX_SIDE


def _shape(state: Array) -> tuple[int, int, int]:
    return _PLANES, int(state["height"][0]) + 2, int(state["width"][0])


def view(state: Array, observation: str, actions: str) -> View:
    fields = np.zeros(1, record(turned=np.bool_))
    fields["turned"] = actions == "relative"
    if observation == "flat":
        return View(observation, actions, fields, (math.prod(_shape(state)),), np.float32)
    return View(observation, actions, fields, _shape(state), np.uint8)


def mirrored(like: Array, obs: Array) -> Array:
    planes = obs.reshape(len(obs), *_shape(like))
    return planes[:, [*MIRRORED, _PUCK, _GOAL, _TURN], :, ::-1].reshape(obs.shape)


@inline
def _area(state: Record) -> int:
    return (state.height + 2) * widen(state.width)


@inline
def _cell(state: Record, turned: int, x: int, y: int) -> int:
    """The index of a point in a plane, which may be turned by half a turn."""
    index = y * state.width + x
    return _area(state) - 1 - index if turned else index


@variant(hooks.observe, "paper hockey")
def _observe(view: Record, state: Record, seat: int, out: Array) -> None:
    turned = view.turned * seat
    area = _area(state)
    ways = scratch(_MAX_AREA, np.uint8)  # in the order of a plane, so that the next loop vectorises
    for y in range(state.height + 2):
        for x in range(state.width):
            ways[np.uint64(_cell(state, turned, x, y))] = state.ways[y, x]
    for direction in range(8):
        plane = out[(direction ^ 4 * turned) * area :]
        bit = np.uint8(1 << direction)
        for k in range(area):
            plane[k] = ways[k] & bit != 0
    out[_PUCK * area : _TURN * area] = 0
    out[_PUCK * area + _cell(state, turned, widen(state.x), widen(state.y))] = 1
    goal = _GOAL * area + _cell(state, turned, state.width // 2, goal_row(state, seat))
    out[goal - 1 : goal + 2] = 1
    out[_TURN * area :] = state.active >> seat & 1


@variant(hooks.refresh, "paper hockey")
def _refresh(view: Record, state: Record, movers: int, actions: Array, obs: Array) -> None:
    """Close the edge that was used, at both ends, and move the puck."""
    direction = actions[lowest_bit(movers)]
    x, y = widen(state.x), widen(state.y)
    area = _area(state)
    for seat in range(2):
        out = obs[seat]
        turned = view.turned * seat
        shown = direction ^ 4 * turned
        start = _cell(state, turned, x - DX[direction], y - DY[direction])
        end = _cell(state, turned, x, y)
        out[shown * area + start] = out[(shown ^ 4) * area + end] = 0
        out[_PUCK * area + start] = 0
        out[_PUCK * area + end] = 1
        if state.active != movers:
            out[_TURN * area :] = state.active >> seat & 1
