"""A game as the viewer takes it: frames of shapes, with the overlays and who is to act."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from tron_agents import Replay
from tron_agents._games.overlays import legends, overlays
from tron_agents._replays.replay import WALKOVER
from tron_app._viewer import outcome
from tron_env import Position
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.game import Game
from tron_env._core.position import drawing_of, game_of, record_of
from tron_env._util.drawing import BACKGROUND, SEAT_COLOURS, Shape

Json = dict[str, Any]
_NON_MOVES = {FORFEIT: "gives up", WALKOVER: "wins by default"}


def frames_of(
    replay: Replay, with_overlays: bool = True, radii: Mapping[str, int | None] | None = None
) -> Json:
    """`radii` has, by name, how far the agents see whose radius is known."""
    drawing = drawing_of(replay.start)
    positions = list(replay.positions())
    steps = zip([None, *positions], [(), *replay.moves], positions, strict=False)
    frames = [frame(replay, before, step, now, with_overlays) for before, step, now in steps]
    return {
        "game": replay.start.game,
        "map": replay.start.map_name,
        "width": drawing.width,
        "box": drawing.used or (drawing.width, drawing.height),
        "background": BACKGROUND,
        "seats": _seats(replay, radii or {}),
        "legends": dict(legends(replay.start.game)),
        "frames": frames,
    }


def frame(
    replay: Replay,
    before: Position | None,
    step: Sequence[int],
    now: Position,
    with_overlays: bool = True,
) -> Json:
    """How `step` led from `before` to `now`. The first frame has no `before`."""
    taken = zip(before.active if before else (), step, strict=True)
    endings = outcome.endings(replay, before, step, now) if before else []
    playing = now.playing
    return {
        **_changes(_shapes(before) if before else (), _shapes(now)),
        "moves": [[seat, _NON_MOVES.get(action) or now.name(action)] for seat, action in taken],
        "paths": _paths(before, step) if before else [],
        "locations": _locations(now),
        "active": now.active,
        "returns": [None if seat in playing else value for seat, value in enumerate(now.returns)],
        "results": outcome.results(now),
        "endings": [ending._asdict() for ending in endings],
        "outcome": outcome.headline(replay, now),
        "overlays": overlays(now) if with_overlays else {},
    }


def _seats(replay: Replay, radii: Mapping[str, int | None]) -> list[Json]:
    teams = [team for team in replay.start.teams if len(team) > 1]
    letters = {seat: letter for letter, team in zip("AB", teams, strict=False) for seat in team}
    return [
        {
            "name": name,
            "colour": SEAT_COLOURS[seat],
            "team": letters.get(seat),
            "radius": radii.get(name),
        }
        for seat, name in enumerate(replay.agents)
    ]


def _locations(position: Position) -> list[tuple[float, float]]:
    """Where each seat is, in a game whose observations can have a radius."""
    game = game_of(position)
    if type(game).view_within is Game.view_within:
        return []
    state = record_of(position)
    return [point for seat in range(position.players) if (point := game.locate(state, seat))]


def _paths(before: Position, step: Sequence[int]) -> list[list[tuple[float, float]]]:
    """The points of each move, in games where no head or puck shows what moved last."""
    game = game_of(before)
    state = record_of(before)
    return [
        game.clicks(state, seat, action)
        for seat, action in zip(before.active, step, strict=True)
        if action not in _NON_MOVES and game.locate(state, seat) is None
    ]


@functools.lru_cache(2)  # A position is in two frames.
def _shapes(position: Position) -> Sequence[Shape]:
    return drawing_of(position).shapes


def _changes(old: Sequence[Shape], new: Sequence[Shape]) -> Json:
    """The indices in the old list to drop, and the shapes to insert at indices of the new one."""
    kept = set(old) & set(new)
    if [shape for shape in old if shape in kept] != [shape for shape in new if shape in kept]:
        kept = set()
    return {
        "drop": [k for k, shape in enumerate(old) if shape not in kept],
        "add": [[k, shape.svg()] for k, shape in enumerate(new) if shape not in kept],
    }
