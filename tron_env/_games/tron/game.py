"""Tron's two rule sets on the game interface."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tron_env._core.board_graph import BoardGraph
from tron_env._core.game import Ending, Game, Setup, View
from tron_env._core.hooks import players_of
from tron_env._games.tron import (
    afterstates,  # noqa: F401 - registers hook variants
    drawing,
    ego,
    endings,
    features,  # noqa: F401 - registers hook variants
    notation,
    observations,
    openings,  # noqa: F401 - registers hook variants
    pixels,
    setup,
    symmetry,
    zones,  # noqa: F401 - registers hook variants
)
from tron_env._games.tron import teams as team_rules  # noqa: F401 - registers hook variants
from tron_env._games.tron.generator import Generated
from tron_env._games.tron.maps import Map
from tron_env._games.tron.state import DIRECTIONS, TEAMS, WALL, Board, has_teams
from tron_env._jit import Array
from tron_env._util.drawing import Drawing, Point
from tron_env._util.errors import InputError

_MORE_MAPS = ("room:25x25", "generated:size=15-25", "generated:size=30-40")


class Tron(Game):
    action_names = DIRECTIONS
    observations = (
        "planes",
        "flat",
        "local",
        "chambers",
        "regions",
        "zones",
        "afterstates",
        "ego",
        "pixels",
        "ownership",
    )
    action_modes = ("absolute", "relative")
    heuristic = "voronoi"
    search_heuristic = "chambers"
    fixed_start = False
    keys = {"ArrowUp": "N", "ArrowRight": "E", "ArrowDown": "S", "ArrowLeft": "W"}
    symmetries = 8

    rules: str
    default_starts: str

    def setup(
        self,
        map: object = None,
        players: object = None,
        starts: object = None,
        pad_to: object = None,
        teams: object = None,
    ) -> Setup:
        source = self.maps[0] if map is None else map
        return setup.build(self.rules, source, players, teams, starts, self.default_starts, pad_to)

    def view(self, state: Array, observation: str, actions: str) -> View:
        if observation == "ego":
            return ego.view(state, actions)
        if observation == "pixels":
            return pixels.view(state, actions)
        return observations.view(state, observation, actions)

    def view_within(self, state: Array, observation: str, actions: str, radius: int) -> View:
        if observation != "ego":
            raise InputError(f"the observation {observation!r} takes no radius; use 'ego'")
        return ego.view(state, actions, radius)

    def view_warning(self, view: View) -> str | None:
        if view.actions == "relative" and view.observation in ("planes", "flat", "pixels"):
            return (
                f"the observation {view.observation!r} hides the heading, so a policy cannot know "
                "what relative actions mean; use observation='local', or actions='absolute'"
            )
        return None

    def board_graph(self, state: Array, view: View) -> BoardGraph:
        if view.observation != "afterstates":
            raise InputError(f"in {self.name} its points are the moves; observe 'afterstates'")
        return observations.MOVES_GRAPH

    def to_text(self, state: Array) -> str:
        return notation.to_text(Board.of(state))

    def from_text(self, text: str) -> Array:
        return notation.from_text(self.rules, text).state()

    def draw(self, state: Array) -> Drawing:
        return drawing.draw(Board.of(state))

    def clicks(self, state: Array, seat: int, action: int) -> list[Point]:
        return [endings.cell_ahead(self.locate(state, seat), action)]

    def locate(self, state: Array, seat: int) -> Point:
        return int(state["x"][0, seat]) + 0.5, int(state["y"][0, seat]) + 0.5

    def explain(self, before: Array, actions: Mapping[int, int], after: Array) -> list[Ending]:
        return list(endings.crashes(Board.of(before), actions))

    def find_maps(self, source: str) -> Mapping[str, object]:
        found = setup.find_maps(source)
        return {one.name: one for one in found} if isinstance(found, list) else {source: source}

    def map_of(self, state: Array, name: str) -> object:
        if name.partition(":")[0] in ("room", "open", "generated"):
            with contextlib.suppress(InputError):
                if _shape(self.setup(name, starts="random").state) == _shape(state):
                    return name
        board = Board.of(state)
        cells = np.where(board.cells == WALL, "#", " ")
        for seat, (x, y) in enumerate(board.starts):
            cells[y, x] = str(seat + 1)
        return Map(tuple(map("".join, cells)), name)

    def read_map(self, text: str, name: str) -> object:
        return Map.from_text(text, name)

    def fit(self, state: Array, like: Array) -> Array:
        height, width = _shape(state)
        frame = _shape(like)
        if has_teams(state) != has_teams(like):
            raise InputError("games with and without teams do not mix; set teams alike in both")
        if height > frame[0] or width > frame[1]:
            raise InputError(
                f"a board of {width}x{height} does not fit in {frame[1]}x{frame[0]}; "
                "use a smaller map, or a larger pad_to"
            )
        return state if (height, width) == frame else Board.of(state).padded(*frame).state()

    def options_like(self, state: Array) -> dict[str, Any]:
        height, width = _shape(state)
        like = {"map": f"open:{width}x{height}", "players": players_of(state), "starts": "random"}
        return {**like, "teams": len(TEAMS)} if has_teams(state) else like

    def teams(self, state: Array) -> tuple[tuple[int, ...], ...]:
        return TEAMS if has_teams(state) else super().teams(state)

    def fair_options(self, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        source = options.get("map", self.maps[0])
        maps = setup.find_maps(source)
        shared = {"players": setup.default_players(maps, options.get("teams")), **options}
        if isinstance(maps, Generated):
            yield {"starts": "symmetric", **shared}
            return
        if side := setup.generated_side(source):  # One size for the set, as in an environment.
            shared.setdefault("pad_to", setup.frame_of(maps, side))
        for one in maps:
            yield {"starts": "map" if one.starts else "symmetric", **shared, "map": one}

    def transform(self, state: Array, index: int) -> Array:
        return symmetry.transform_state(state)[index : index + 1]

    def canonical(self, state: Array) -> Array:
        packed = symmetry.transform_state(state).view(f"V{state.itemsize}").tolist()
        return np.frombuffer(bytearray(min(packed)), state.dtype)

    def transform_actions(self, view: View, index: int) -> Array:
        return symmetry.directions(symmetry.in_view(view, index))

    def transform_observations(self, view: View, index: int, like: Array, seen: Array) -> Array:
        return symmetry.transform_observations(view, index, like, seen)


def _shape(state: Array) -> tuple[int, int]:
    return int(state["height"][0]), int(state["width"][0])


class Classic(Tron):
    name = "tron"
    rules = "classic"
    simultaneous = True
    maps = ("room:15x15", "open:30x20", *_MORE_MAPS)
    default_starts = "symmetric"
    suite = {"map": "generated:size=15-25"}


class CodinGame(Tron):
    name = "codingame"
    rules = "codingame"
    maps = ("open:30x20", "room:15x15", *_MORE_MAPS)
    default_starts = "random"

    def steps_in_a_round(self, players: int) -> int:
        return players
