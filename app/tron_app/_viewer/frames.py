"""A game as the viewer takes it: frames of shapes, with the overlays and who is to act."""

from collections.abc import Sequence
from typing import Any

from tron_agents import Replay
from tron_agents._internal import specialist
from tron_env import Position
from tron_env._internal import BACKGROUND, FORFEIT, SEAT_COLOURS, Shape, drawing_of

Json = dict[str, Any]


def frames_of(replay: Replay, with_overlays: bool = True) -> Json:
    drawing, positions = drawing_of(replay.start), list(replay.positions())
    frames, shown = [], list[Shape]()
    for before, step, now in zip([None, *positions], [(), *replay.moves], positions, strict=False):
        shapes = list(drawing_of(now).shapes)
        frames.append(frame(before, step, now, shown, shapes, with_overlays))
        shown = shapes
    return {
        "game": replay.start.game,
        "map": replay.start.map_name,
        "width": drawing.width,
        "box": drawing.used or (drawing.width, drawing.height),
        "background": BACKGROUND,
        "seats": [
            {"name": n, "colour": c} for n, c in zip(replay.agents, SEAT_COLOURS, strict=False)
        ],
        "frames": frames,
    }


def frame(
    before: Position | None,
    step: Sequence[int],
    now: Position,
    shown: Sequence[Shape],
    shapes: Sequence[Shape],
    with_overlays: bool = True,
) -> Json:
    """How `step` led from `before`, drawn as `shown`, to `now`, drawn as `shapes`."""
    taken = zip(before.active if before else (), step, strict=True)
    playing = now.playing
    return {
        **_changes(shown, shapes),
        "moves": [[seat, "gives up" if a == FORFEIT else now.name(a)] for seat, a in taken],
        "active": now.active,
        "returns": [None if seat in playing else value for seat, value in enumerate(now.returns)],
        "overlays": specialist(now.game).overlays(now) if with_overlays else {},
    }


def _changes(old: Sequence[Shape], new: Sequence[Shape]) -> Json:
    """The places in the old list to drop, and the shapes to put at places of the new one."""
    kept = set(old) & set(new)
    if [shape for shape in old if shape in kept] != [shape for shape in new if shape in kept]:
        kept = set()
    return {
        "drop": [k for k, shape in enumerate(old) if shape not in kept],
        "add": [[k, shape.svg()] for k, shape in enumerate(new) if shape not in kept],
    }
