"""Paper hockey on the game interface. docs/paper-hockey.md has the layout of the observations."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from tron_env._core import hooks
from tron_env._core.game import Ending, Game, Setup, View
from tron_env._games.paper_hockey import evaluation
from tron_env._games.paper_hockey.rink import Rink, edges
from tron_env._games.paper_hockey.rules import DIRECTIONS, DX, DY, MAX_SIDE, MIN_SIDE, goal_row
from tron_env._jit import Array, Record, record, variant, widen
from tron_env._util.drawing import Drawing, Point
from tron_env._util.errors import InputError
from tron_env._util.validate import check_int

_PUCK, _GOAL, _TURN, _PLANES = range(8, 12)
_MIRRORED = -np.arange(8) % 8


@variant(hooks.observe, "paper hockey")
def _observe(view: Record, state: Record, seat: int, out: Array) -> None:
    rows = state.height + 2
    width = widen(state.width)
    turned = view.turned * seat
    area = rows * width
    for y in range(rows):
        for x in range(width):
            cell = area - 1 - (y * width + x) if turned else y * width + x
            for direction in range(8):
                out[(direction ^ 4 * turned) * area + cell] = state.ways[y, x] >> direction & 1
            out[_PUCK * area + cell] = x == state.x and y == state.y
            out[_GOAL * area + cell] = y == goal_row(state, seat) and abs(x - width // 2) < 2
            out[_TURN * area + cell] = state.active >> seat & 1


class PaperHockey(Game):
    name = "paper-hockey"
    action_names = DIRECTIONS
    observations = ("planes", "flat")
    action_modes = ("absolute", "relative")
    heuristic = evaluation.nearest.name
    search_heuristic = evaluation.ground.name
    symmetries = 2

    def setup(self, width: object = 11, height: object = 11) -> Setup:
        across = check_int("width", width, MIN_SIDE, MAX_SIDE)
        down = check_int("height", height, MIN_SIDE, MAX_SIDE)
        if not across % 2 == down % 2 == 1:
            raise InputError(f"width and height must be odd, not {across} and {down}")
        rink = Rink(across, down, (across // 2, down // 2 + 1))
        return Setup.fixed(rink.state(), f"{across}x{down}")

    def view(self, state: Array, observation: str, actions: str) -> View:
        fields = np.zeros(1, record(actions, turned=np.bool_))
        shape = _shape(state)
        fields["turned"] = actions == "relative"
        if observation == "flat":
            return View(observation, actions, fields, (math.prod(shape),), np.float32)
        return View(observation, actions, fields, shape, np.uint8)

    def to_text(self, state: Array) -> str:
        return Rink.of(state).to_text()

    def from_text(self, text: str) -> Array:
        return Rink.from_text(text).state()

    def split_moves(self, word: str) -> list[str]:
        """Paper soccer's notation: a digit for each step, and a space or a slash after a turn."""
        if re.fullmatch("[0-7/]+", word):
            return [DIRECTIONS[int(digit)] for digit in word.replace("/", "")]
        return [word]

    def draw(self, state: Array) -> Drawing:
        return Rink.of(state).draw()

    def prompt(self, state: Array) -> str:
        return f"move the puck, toward the {'top' if state['active'][0] == 1 else 'bottom'}"

    def clicks(self, state: Array, seat: int, action: int) -> list[Point]:
        x, y = self.locate(state, seat)
        return [(x + DX[action], y + DY[action])]

    def locate(self, state: Array, seat: int) -> Point:
        return int(state["x"][0]) + 0.5, int(state["y"][0]) + 0.5

    def explain(self, before: Array, actions: Mapping[int, int], after: Array) -> list[Ending]:
        if after["active"][0]:
            return []
        (seat,) = actions
        if 0 < after["y"][0] <= after["height"][0]:
            cause = "moved the puck into a dead end"
        else:
            cause = "scored a goal" if after["returns"][0, seat] > 0 else "scored an own goal"
        return [(seat, cause, self.locate(after, seat))]

    def fit(self, state: Array, like: Array) -> Array:
        if self.options_like(state) != self.options_like(like):
            raise InputError(f"the rink must have {self.options_like(like)}")
        return state

    def options_like(self, state: Array) -> dict[str, Any]:
        return {side: int(state[side][0]) for side in ("width", "height")}

    def broken_rule(self, state: Array, seat: int, action: int) -> str:
        rink = Rink.of(state)
        x, y = rink.puck
        edge = (x + DX[action], y + DY[action], action - 4) if action >= 4 else (x, y, action)
        if edge in edges(rink.width, rink.height):
            return "no edge is used twice"
        return "no step runs along a wall or through one"

    def transform(self, state: Array, index: int) -> Array:
        return Rink.of(state).mirrored().state() if index else state

    def transform_actions(self, view: View, index: int) -> Array:
        return _MIRRORED if index else np.arange(8)

    def transform_observations(self, view: View, index: int, like: Array, seen: Array) -> Array:
        planes = seen.reshape(len(seen), *_shape(like))
        order = [*_MIRRORED, _PUCK, _GOAL, _TURN]
        return planes[:, order, :, ::-1].reshape(seen.shape) if index else seen


def _shape(state: Array) -> tuple[int, int, int]:
    return _PLANES, int(state["height"][0]) + 2, int(state["width"][0])
