"""Finding the maps in a folder, among its README, licence and other files."""

import itertools
import re
import warnings
from pathlib import Path

from tron_env._games.tron.maps import HEADER, Map
from tron_env._games.tron.state import MAX_SIDE
from tron_env._util.errors import InputError, InputWarning
from tron_env._util.files import file_errors, open_lines

_SUFFIXES = (".txt", ".map")
_WORD = re.compile(r"([a-z])(?!\1)[a-z]|[\0\ufffd]", re.IGNORECASE)  # or a byte that is no text


def load_folder(folder: Path) -> list[Map]:
    """The maps in a folder, by name. Whatever looks like a map is loaded, or named in a warning."""
    maps, skipped = [], []
    with file_errors(folder):
        for path in sorted(folder.iterdir(), key=lambda path: path.name):
            if path.name.startswith("."):
                continue
            if path.is_dir():
                if any(map(_looks_like_a_map, path.glob("*.*"))):
                    skipped.append(f"{path.name}/")
            elif _looks_like_a_map(path):
                if path.suffix.lower() in ("", *_SUFFIXES):
                    maps.append(Map.load(path))
                else:
                    skipped.append(path.name)
    if skipped:
        warnings.warn(
            f"{folder}: skipped {', '.join(skipped)}; a folder's maps are its own .txt and .map "
            "files, so rename or list any others",
            InputWarning,
            stacklevel=2,
        )
    if not maps:
        raise InputError(f"{folder}: no maps here; name the folder that holds the .txt files")
    return maps


def _looks_like_a_map(path: Path) -> bool:
    """Whether a file has a header or is mostly a grid, even one with the wrong characters."""
    named_as_map = path.suffix.lower() in _SUFFIXES
    if not path.is_file():
        return named_as_map and not path.exists()  # Loading a broken link says so.
    try:
        with open_lines(path, errors="replace") as lines:
            filled = [
                line.rstrip("\n") for line in itertools.islice(lines, 4 * MAX_SIDE) if line.strip()
            ]
    except InputError:
        return named_as_map  # Loading it says what is wrong.
    if filled and HEADER.fullmatch(filled[0]):
        return True
    rows = [line for line in filled if not _WORD.search(line)]
    cells = set("".join(rows))
    walls_or_starts = "#" in cells or cells - set(" .\t") in ({"1", "2"}, set("123"), set("1234"))
    return walls_or_starts and 2 * len(rows) > len(filled)
