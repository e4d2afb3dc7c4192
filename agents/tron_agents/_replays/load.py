"""Reading games from a replay file, a contest's record, a list of moves or a tournament."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Unpack

from tron_agents._core.replay import FORMAT, VERSION, Replay, from_line
from tron_agents._replays.move_list import read_moves
from tron_agents._specialists import SPECIALISTS
from tron_env import InputError
from tron_env._internal import (
    MAX_TEXT,
    GameOptions,
    error_context,
    join_lines,
    open_lines,
    short_repr,
)


def load_replays(
    path: str | os.PathLike[str], game: str | None = None, **options: Unpack[GameOptions]
) -> Iterator[Replay]:
    """Read games one at a time, checking that each is legal and reaches its end.

    Args:
        path: A replay file, a tournament's folder, a record of the 2010 contest or a list of moves.
        game: The game of a list of moves, if its first move does not identify it.
        **options: The game's options, for a list of moves.

    Yields:
        Each game, in the order stored.

    Raises:
        InputError: If the file is unreadable, or a game is illegal, or stops early without
            being marked as `unfinished`.
    """
    if not os.path.isdir(path):
        with open_lines(Path(path)) as lines:
            yield from games_in(lines, Path(path).name, game, options)
        return
    from tron_agents._arena.store import stored_replays  # Bots start faster without pydantic.

    for number, replay in enumerate(stored_replays(Path(path)), 1):
        with error_context(f"{path}: game {number}"):
            yield _checked(replay)


def games_in(
    lines: Iterator[str], name: str, game: str | None, options: Mapping[str, Any]
) -> Iterator[Replay]:
    """A replay file is read line by line, so it may have any length."""
    skipped = 0
    first = next(lines, "")
    while first.isspace() and skipped < MAX_TEXT:
        skipped += 1
        first = next(lines, "")
    if not first:
        raise InputError("it is empty; is it the right file?")
    if not first.lstrip().startswith("{"):
        text = join_lines(itertools.chain(["\n" * skipped, first], lines))
        records = (one.read_record(text, name) for one in SPECIALISTS)
        yield next(filter(None, records), None) or read_moves(text, game, options)
        return
    _check_header(first)
    filled = ((k, line) for k, line in enumerate(lines, skipped + 2) if line.strip())
    for number, (line_number, line) in enumerate(filled, 1):
        with error_context(f"line {line_number}, game {number}"):
            yield _checked(from_line(line))


def _check_header(line: str) -> None:
    kind = version = None
    with contextlib.suppress(ValueError, LookupError, RecursionError):
        header = json.loads(line)
        kind, version = header["format"], header["version"]
    if kind != FORMAT:
        raise InputError("not a replay file from --save")
    if version != VERSION:
        raise InputError(f"version {short_repr(version)} is not known here; upgrade tron-env")


def _checked(replay: Replay) -> Replay:
    if replay.end.over and replay.unfinished:
        raise InputError("it is marked as unfinished, but the game has ended")
    if not replay.end.over and not replay.unfinished:
        raise InputError(f"it stops after step {len(replay.moves)}, before the game ends")
    return replay
