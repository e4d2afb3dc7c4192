"""Game records of the 2010 contest: `+OK|W H|rows|name 1|name 2|moves|result|+OK`."""

from tron_agents._replay import Replay
from tron_env import InputError, Map, new_position

MARK = "+OK|"
_RESULTS = {"1": (1, -1), "2": (-1, 1), "D": (0, 0)}


def read_record(text: str, name: str) -> Replay:
    """The result is optional. If it is there, the moves must bear it out."""
    fields = text.strip().split("|")
    if len(fields) < 6:
        raise InputError(f"the record stops in field {len(fields)} of 7, before any move")
    _, size, rows, first, second, letters, *rest = fields
    start = new_position(map=Map.from_text(f"{size}\n{rows}\n", name), players=2, starts="map")
    actions = [start.parse(letter) for letter in "".join(letters.split())]
    replay = Replay(
        start, (first, second), 0, tuple(zip(actions[::2], actions[1::2], strict=False))
    )
    end, result = replay.end, rest[0].strip().upper() if rest else ""
    if not end.over:
        raise InputError(
            f"the record stops after step {len(replay.moves)}, with both players alive"
        )
    if len(actions) % 2:
        raise InputError(f"a move follows the game's end at step {len(replay.moves)}")
    if _RESULTS.get(result, end.returns) != end.returns:
        raise InputError(f"the record gives the result {result}, but its moves give {end.returns}")
    return replay
