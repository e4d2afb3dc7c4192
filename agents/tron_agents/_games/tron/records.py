"""Game records of the 2010 contest: `+OK|W H|rows|name 1|name 2|moves|result|+OK`."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from tron_agents._replays.replay import Replay
from tron_env import InputError, Map, new_position
from tron_env._core.batch_kernels import FORFEIT
from tron_env._games.tron.maps import read_map
from tron_env._util.errors import error_context
from tron_env._util.files import join_lines

MARK = "+OK|"
_RESULTS = {"1": (1, -1), "2": (-1, 1), "D": (0, 0)}
_START = re.compile(r"(?=\+OK\| *\d)", re.IGNORECASE)
_MAX_FIELDS = 9  # the eight of the format, and an empty one after a last bar


def lazy_records(lines: Iterator[str], name: str) -> Iterator[Callable[[], Replay]]:
    """A loader for each game: of one record, or of several files joined end to end."""
    starts = 0

    def count_starts(piece: str) -> int:
        nonlocal starts
        starts += bool(_START.match(piece))
        return starts

    # Each joined file may have brought its own byte order mark.
    pieces = (piece for line in lines for piece in _START.split(line.replace("\ufeff", "")))
    lines_before = 0
    for number, group in itertools.groupby(pieces, count_starts):
        text = join_lines(group)
        if text.strip():
            load = functools.partial(_read_record, text, name, lines_before)
            yield error_context(f"game {number}")(load) if number > 1 else load
        lines_before += text.count("\n")


def _read_record(text: str, name: str, lines_before: int) -> Replay:
    """The result is optional. It must agree with the moves, or else they end in a forfeit."""
    fields = text.rstrip().split("|")
    if len(fields) < 6:
        raise InputError(f"the record stops in field {len(fields)} of 7, before any move")
    if len(fields) > _MAX_FIELDS:
        raise InputError("more fields follow the record; a further one must begin with +OK|W H|")
    mark, size, rows, first, second, letters, *rest = fields
    # The size shares its line with the first row.
    walls = read_map([size, *rows.split("\n")], "its map", lines_before + mark.count("\n"))
    start = new_position(map=Map(walls.rows, name), players=2, starts="map")
    first_line = lines_before + "".join(fields[:5]).count("\n") + 1
    actions: list[int] = []
    for number, part in enumerate(letters.split("\n"), first_line):
        with error_context(f"line {number}"):
            actions += map(start.parse, "".join(part.split()))
    steps = tuple(zip(actions[::2], actions[1::2], strict=False))
    replay = Replay(start, (first.strip(), second.strip()), 0, steps)
    result = rest[0].strip().upper() if rest else ""
    unpaired = actions[2 * len(steps) :]
    if not replay.end.over:
        return _with_forfeit(replay, result, unpaired)
    if unpaired:
        raise InputError(f"a move follows the game's end at step {len(steps)}")
    returns = replay.end.returns
    if _RESULTS.get(result, returns) != returns:
        raise InputError(f"the record gives the result {result}, but its moves give {returns}")
    return replay


def _with_forfeit(replay: Replay, result: str, unpaired: list[int]) -> Replay:
    """Whoever did not win failed to answer. An `unpaired` move is player 1's, who so did answer."""
    if result not in _RESULTS or (unpaired and result != "1"):
        steps = len(replay.moves)
        raise InputError(f"the record stops after step {steps}, with both players alive")
    # A forfeit ends the game before the winner's move is played, so any move can stand for it.
    move = unpaired[0] if unpaired else 0
    step = tuple(move if value > 0 else FORFEIT for value in _RESULTS[result])
    return replace(replay, moves=(*replay.moves, step))
