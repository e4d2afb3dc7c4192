"""Reading games from a replay file, a 2010 record, a list of moves or a tournament's folder."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tron_agents import _replay
from tron_agents._arena.store import stored_replays
from tron_agents._move_lists import read_moves
from tron_agents._replay import Replay
from tron_agents._tron import records
from tron_env import InputError
from tron_env._files import read_text

MAX_MIB = 1024


def load_replays(
    path: str | os.PathLike[str], game: str | None = None, **options: Any
) -> Iterator[Replay]:
    """The games there, each checked to be legal and to reach its end.

    `game` and its `options` are for a typed list of moves, whose first move usually tells the game.
    """
    file = Path(path)
    if os.path.isdir(file):  # noqa: PTH112 - unlike Path.is_dir, it takes overlong names
        games = stored_replays(file)
    else:
        games = games_in(read_text(file, MAX_MIB), file.name, game, options)
    number = 1
    try:
        for replay in games:
            if not replay.end.over:
                raise InputError(f"it stops after step {len(replay.moves)}, before the game ends")
            yield replay
            number += 1
    except InputError as error:
        raise InputError(f"{file}: game {number}: {error}") from None


def games_in(text: str, name: str, game: str | None, options: dict[str, Any]) -> Iterator[Replay]:
    if text.lstrip().upper().startswith(records.MARK):
        yield records.read_record(text, name)
        return
    if not text.lstrip().startswith("{"):
        yield read_moves(text, game, options)
        return
    lines = filter(str.strip, text.split("\n"))
    try:
        header = json.loads(next(lines, ""))
        kind, version = header["format"], header["version"]
    except (ValueError, LookupError, TypeError, RecursionError):
        kind = version = None
    if kind != _replay.FORMAT:
        raise InputError("not a replay file from --save")
    if version != _replay.VERSION:
        raise InputError(f"version {version!r} is not known here; upgrade tron-env")
    yield from map(_replay.from_line, lines)
