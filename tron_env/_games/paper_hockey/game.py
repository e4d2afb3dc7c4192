"""Paper hockey on the game interface."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from tron_env._core.game import Ending, Game, Setup, View
from tron_env._games.paper_hockey import distances, evaluation, local, observations
from tron_env._games.paper_hockey.rink import Rink, edges
from tron_env._games.paper_hockey.rules import DIRECTIONS, DX, DY, MAX_SIDE, MIN_SIDE
from tron_env._jit import Array
from tron_env._util.drawing import Drawing, Point
from tron_env._util.errors import InputError
from tron_env._util.validate import check_int


class PaperHockey(Game):
    name = "paper-hockey"
    action_names = DIRECTIONS
    observations = ("planes", "flat", local.NAME, distances.NAME)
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
        if observation == local.NAME:
            return local.view(actions)
        if observation == distances.NAME:
            return distances.view(state, actions)
        return observations.view(state, observation, actions)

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
        return observations.MIRRORED if index else np.arange(8)

    def transform_observations(self, view: View, index: int, like: Array, seen: Array) -> Array:
        if not index:
            return seen
        if view.observation == local.NAME:
            return local.mirrored(seen)
        if view.observation == distances.NAME:
            return distances.mirrored(seen)
        return observations.mirrored(like, seen)
