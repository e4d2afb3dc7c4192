"""Game records of the 2010 contest: `+OK|W H|rows|name 1|name 2|moves|result|+OK`."""

from tron_agents._core.replay import Replay
from tron_env import InputError, Map, new_position
from tron_env._internal import error_context
from tron_env._internal.tron import read_map

_RESULTS = {"1": (1, -1), "2": (-1, 1), "D": (0, 0)}


def is_record(text: str) -> bool:
    return text.lstrip().upper().startswith("+OK|")


def read_record(text: str, name: str) -> Replay:
    """The result is optional. If it is there, the moves must bear it out."""
    fields = text.rstrip().split("|")
    if len(fields) < 6:
        raise InputError(f"the record stops in field {len(fields)} of 7, before any move")
    mark, size, rows, first, second, letters, *rest = fields
    # The size shares its line with the first row.
    walls = Map(read_map([size, *rows.split("\n")], "its map", mark.count("\n")).rows, name)
    start = new_position(map=walls, players=2, starts="map")
    line = "".join(fields[:5]).count("\n")
    actions: list[int] = []
    for number, part in enumerate(letters.split("\n"), line + 1):
        with error_context(f"line {number}"):
            actions += map(start.parse, "".join(part.split()))
    steps = tuple(zip(actions[::2], actions[1::2], strict=False))
    replay = Replay(start, (first.strip(), second.strip()), 0, steps)
    end = replay.end
    result = rest[0].strip().upper() if rest else ""
    if not end.over:
        raise InputError(f"the record stops after step {len(steps)}, with both players alive")
    if len(actions) % 2:
        raise InputError(f"a move follows the game's end at step {len(steps)}")
    if _RESULTS.get(result, end.returns) != end.returns:
        raise InputError(f"the record gives the result {result}, but its moves give {end.returns}")
    return replay
