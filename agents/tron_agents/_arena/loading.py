"""Reading games from a replay file, a contest's record, a list of moves or a tournament."""

import contextlib
import functools
import itertools
import json
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Unpack

from tron_agents._games.formats import RECORD_READERS
from tron_agents._replays.move_list import lazy_move_lists
from tron_agents._replays.replay import REPLAYS, Replay, from_line
from tron_env import InputError
from tron_env._core.options import GameOptions
from tron_env._util.errors import InputWarning, error_context
from tron_env._util.files import MAX_TEXT, expand_path, open_lines

Loader = Callable[[], Replay]
_HEADER = re.compile(r'^\s*\{\s*"(format|version)"')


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
    for load in lazy_replays(path, game, options):
        yield load()


def lazy_replays(
    path: str | os.PathLike[str], game: str | None, options: Mapping[str, Any]
) -> Iterator[Loader]:
    """For each game, a function that parses and checks it, so that skipping one is cheap."""
    file = expand_path(path)
    if not os.path.isdir(file):
        with open_lines(file) as lines:
            for load in lazy_games(lines, file.name, game, options):
                yield error_context(file)(load)
        return
    from tron_agents._arena.store import stored_games

    _warn_if_given(file.name, game, options)
    for number, load in enumerate(stored_games(file), 1):
        yield functools.partial(_checked, f"{file}: game {number}", load)


def lazy_games(
    lines: Iterator[str], name: str, game: str | None, options: Mapping[str, Any]
) -> Iterator[Loader]:
    """For the lines of a file called `name`. A replay file is streamed, so it may be any size."""
    skipped = 0
    first = next(lines, "")
    while first.isspace() and skipped < MAX_TEXT:
        skipped += 1
        first = next(lines, "")
    if not first:
        raise InputError("it is empty; is it the right file?")
    if not first.lstrip().startswith("{"):
        lines = itertools.chain(["\n" * skipped, first], lines)
        for mark, lazy_records in RECORD_READERS.items():
            if first.lstrip().upper().startswith(mark):
                _warn_if_given(name, game, options)
                yield from lazy_records(lines, name)
                return
        yield from lazy_move_lists(lines, game, options)
        return
    _check_header(first)
    _warn_if_given(name, game, options)
    numbers = itertools.count(1)
    for line_number, line in enumerate(lines, skipped + 2):
        line = line.lstrip("\ufeff")  # Files that were joined keep their marks and headers.
        if _HEADER.search(line):
            with error_context(f"line {line_number}"):
                _check_header(line)
        elif line.strip():
            place = f"line {line_number}, game {next(numbers)}"
            yield functools.partial(_checked, place, functools.partial(from_line, line))


def _warn_if_given(name: str, game: str | None, options: Mapping[str, Any]) -> None:
    if given := ", ".join(options if game is None else ["game", *options]):
        message = f"{name} records its own game and options, so these are not used: {given}"
        warnings.warn(message, InputWarning, stacklevel=2)


def _check_header(line: str) -> None:
    header = None
    with contextlib.suppress(ValueError, RecursionError):
        header = json.loads(line)
    REPLAYS.read(header)


def _checked(place: str, load: Loader) -> Replay:
    with error_context(place):
        replay = load()
        if replay.end.over and replay.unfinished:
            raise InputError("it is marked as unfinished, but the game has ended")
        if not replay.end.over and not replay.unfinished:
            raise InputError(f"it stops after step {len(replay.moves)}, before the game ends")
    return replay
