"""Yinsh on the game interface."""

import functools
import re
from collections.abc import Mapping

import numpy as np

from tron_env._core.board_graph import BoardGraph
from tron_env._core.game import Ending, Game, Setup, View
from tron_env._games.yinsh import board, drawing, evaluation, notation, observations
from tron_env._games.yinsh.board import ACTIONS, MOVE, PASS, PLACE, TAKE_RING, TAKE_ROW
from tron_env._games.yinsh.graph import board_graph
from tron_env._games.yinsh.rules import STATE
from tron_env._jit import Array
from tron_env._util.drawing import Drawing, Point
from tron_env._util.validate import check_bool

_PROMPTS = {
    PLACE: "place a ring on an empty point",
    MOVE: "choose one of your rings, and then where it goes",
    TAKE_ROW: "you have five in a row, so choose the row to remove",
    TAKE_RING: "choose one of your rings to remove, as a point for that row",
}


class Yinsh(Game):
    name = "yinsh"
    action_names = tuple(action.name for action in ACTIONS)
    observations = tuple(observations.VIEWS)
    heuristic = evaluation.fives.name
    symmetries = 12

    @functools.cached_property
    def action_ids(self) -> Mapping[str, int]:
        """A row may be named from either end."""
        ids = {action.name: number for number, action in enumerate(ACTIONS)}
        rows = [action for action in ACTIONS if action.phase == TAKE_ROW]
        return ids | {row._replace(points=row.points[::-1]).name: ids[row.name] for row in rows}

    def split_moves(self, word: str) -> list[str]:
        """CodinGame writes a whole turn as one word, such as `e5-e6xe1-e5xa2`."""
        return [part for part in re.split("(?=[xX])", word) if part]

    def setup(self, blitz: object = False) -> Setup:
        state = np.zeros(1, STATE)
        state["playing"], state["active"] = 0b11, 0b01
        state["goal"] = 1 if check_bool("blitz", blitz) else 3
        return Setup.fixed(state, "blitz" if blitz else "standard")

    def view(self, state: Array, observation: str, actions: str) -> View:
        return observations.VIEWS[observation]

    def board_graph(self, state: Array, view: View) -> BoardGraph:
        return board_graph(view.observation)

    def to_text(self, state: Array) -> str:
        return notation.to_text(state)

    def from_text(self, text: str) -> Array:
        return notation.from_text(text)

    def pack(self, state: Array) -> bytes:
        return notation.pack(state)

    def draw(self, state: Array) -> Drawing:
        return drawing.draw(state)

    def prompt(self, state: Array) -> str:
        return _PROMPTS[state["phase"][0]]

    def clicks(self, state: Array, seat: int, action: int) -> list[Point]:
        points = ACTIONS[action].points
        return [drawing.centre(point) for point in dict.fromkeys(points[:1] + points[-1:])]

    def captures(self, state: Array, seat: int, action: int) -> list[Point]:
        phase, points = ACTIONS[action]
        return list(map(drawing.centre, points)) if phase in (TAKE_ROW, TAKE_RING) else []

    def explain(self, before: Array, actions: Mapping[int, int], after: Array) -> list[Ending]:
        ((seat, action),) = actions.items()
        if after["active"][0]:
            return []
        taken = after["taken"][0].tolist()
        count = f"rings taken: {taken[0]} to {taken[1]}"
        if action == PASS:
            return [(seat, f"passed, and neither side can move; {count}", None)]
        place = drawing.centre(ACTIONS[action].points[-1])
        if taken[seat] < after["goal"][0]:
            return [(seat, f"ended the game with no marker left; {count}", place)]
        return [(seat, "took three rings" if taken[seat] == 3 else "took the first ring", place)]

    def broken_rule(self, state: Array, seat: int, action: int) -> str:
        phase, points = ACTIONS[action]
        held = notation.pieces(state)
        along = "".join(held[point] for point in points)
        if phase != state["phase"][0]:
            return f"it must {notation.PHASES[state['phase'][0]]} now"
        if action == PASS:
            return "only a player with no move may pass"
        if phase == TAKE_ROW:
            return "a row is five of its own markers"
        if phase == TAKE_RING or (phase == MOVE and along[0] != "WB"[seat]):
            return f"it has no ring on {board.name(points[0])}"
        if phase == PLACE or along[-1] != ".":
            return f"a ring must go to an empty point, and {board.name(points[-1])} is taken"
        if set(along[1:]) & set("WB"):
            return "a ring never crosses a ring"
        return "a ring must stop right behind the first run of markers that it jumps"

    def transform(self, state: Array, index: int) -> Array:
        image = board.images(index)
        return notation.with_pieces(state, {image[p]: v for p, v in notation.pieces(state).items()})

    def transform_actions(self, view: View, index: int) -> Array:
        return board.action_images(index)

    def transform_observations(self, view: View, index: int, like: Array, seen: Array) -> Array:
        return observations.transform(view, index, seen)
