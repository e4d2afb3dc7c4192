"""`Map`: walls and starts, from text in the form of the 2010 contest."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tron_env._games.tron.state import MAX_SIDE
from tron_env._jit import Array
from tron_env._util.errors import InputError
from tron_env._util.files import normalize_text, read_text

HEADER = re.compile(r"\s*([0-9]{1,9})\s+([0-9]{1,9})\s*")
_NOT_A_CELL = re.compile(r"[^# 1-4]")


@dataclass(frozen=True)
class Map:
    """A Tron map: walls and start cells. It is immutable and hashable.

    Args:
        rows: Equally long strings of `#` for a wall, a space for a free cell, and `1` to `4` for
            the starts. Each side is 1 to 64 cells.
        name: Its name in reports and errors. Equality ignores it.

    Raises:
        InputError: If the rows are malformed, or the starts are not numbered from 1.
    """

    rows: tuple[str, ...]
    name: str = field(default="map", compare=False)

    def __post_init__(self) -> None:
        rows = tuple(self.rows) if isinstance(self.rows, list | tuple) else (None,)
        if not all(isinstance(row, str) for row in rows):
            raise InputError("Map takes a list of rows; use Map.from_text or Map.load otherwise")
        object.__setattr__(self, "rows", rows)
        _check(self.rows, self.name, first_line=1)

    @staticmethod
    def from_text(text: str, name: str = "map") -> "Map":
        """Parse a map.

        Args:
            text: The rows, after an optional header line `WIDTH HEIGHT`.
            name: The map's name.

        Returns:
            The map.

        Raises:
            InputError: If the text is malformed. The message names the line.
        """
        return read_map(normalize_text(text).split("\n"), name)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Map":
        """Read a map file.

        Args:
            path: A text file in the format of `from_text`.

        Returns:
            The map, named after the file.

        Raises:
            InputError: If the file is unreadable or malformed.
        """
        rows = Map.from_text(read_text(Path(path)), str(path)).rows
        return Map(rows, Path(path).name)

    def to_text(self) -> str:
        """Write the map: the inverse of `from_text`.

        Returns:
            The header line and the rows.
        """
        return "\n".join([f"{self.width} {self.height}", *self.rows, ""])

    @property
    def height(self) -> int:
        """The number of rows, H."""
        return len(self.rows)

    @property
    def width(self) -> int:
        """The number of columns, W."""
        return len(self.rows[0])

    @property
    def walls(self) -> Array:
        """bool [H, W]: the walls."""
        cells = np.frombuffer("".join(self.rows).encode(), np.uint8)
        return cells.reshape(self.height, self.width) == ord("#")

    @property
    def starts(self) -> tuple[tuple[int, int], ...]:
        """The start cell (x, y) of each seat, or none if the map has no starts."""
        cells = "".join(self.rows)
        found = [cells.index(digit) for digit in "1234" if digit in cells]
        return tuple((index % self.width, index // self.width) for index in found)


def read_map(lines: list[str], name: str, first_line: int = 1) -> Map:
    """Parse `lines`, which errors number from `first_line`."""
    rows, first_row = _rows(lines, name, first_line)
    _check(rows, name, first_row)
    return Map(rows, name)


def swapped(name: str, width: int, height: int) -> InputError:
    return InputError(
        f"{name}: the header says {width} wide and {height} high, but the rows are {height} wide "
        f"and {width} high; swap the two"
    )


def check_size(name: str, width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise InputError(f"{name}: the map is {width}x{height}; each side must be 1 to {MAX_SIDE}")


def _rows(lines: list[str], name: str, first_line: int) -> tuple[tuple[str, ...], int]:
    """The map's rows, and the line number of the first."""
    filled = [i for i, line in enumerate(lines) if line.strip()]
    if not filled:
        raise InputError(f"{name}: the map is empty; give rows of '#', spaces and starts 1 to 4")
    if header := HEADER.fullmatch(lines[filled[0]]):
        width, height = map(int, header.groups())
        if not _is_headerless(lines, filled, width, height):
            rows, first = _rows_under_header(lines, filled, width, height, name)
            _check_widths(rows, width, name, first_line + first)
            return rows, first_line + first
    width = max(len(line.rstrip()) for line in lines)
    if not all(lines[i].rstrip().endswith("#") and len(lines[i].rstrip()) == width for i in filled):
        width = max(len(lines[i]) for i in filled)  # The border is open, so spaces are cells.
    kept = [i for i, line in enumerate(lines) if line.strip() or len(line) == width]
    return tuple(line[:width] for line in lines[kept[0] : kept[-1] + 1]), first_line + kept[0]


def _is_headerless(lines: list[str], filled: list[int], width: int, height: int) -> bool:
    """Whether a first line such as `1   2` is a row with two starts on it, and no header.

    It is a header whenever the lines under it have exactly its size.
    """
    first, *drawn = lines[filled[0] : filled[-1] + 1]
    under = lines[filled[0] + 1 :][: max(height, len(drawn))]
    if len(under) == height and all(len(line) == width for line in under):
        return False
    cells = first + "".join(drawn)
    starts = all(len(word) == 1 and cells.count(word) == 1 for word in first.split())
    return starts and not _NOT_A_CELL.search(first) and all(len(x) == len(first) for x in drawn)


def _rows_under_header(
    lines: list[str], filled: list[int], width: int, height: int, name: str
) -> tuple[tuple[str, ...], int]:
    """The rows, and the index of the first among `lines`."""
    check_size(name, width, height)
    first = filled[0] + 1
    drawn = [lines[i].rstrip() for i in filled[1:]]
    if width != height and (max(map(len, drawn), default=0), len(drawn)) == (height, width):
        raise swapped(name, width, height)
    if len(drawn) == height:  # Every row shows something, so blank lines are not rows.
        first = filled[1]
        rows = drawn
    else:
        rows = [line.rstrip() for line in lines[first:]]
        # A blank line is a free row that lost its spaces, but not in a map with a closed border.
        closed = all(len(row) == width and row[0] == row[-1] == "#" for row in drawn)
        needed = filled[-1] + 1 - first
        if needed > height or len(rows) < height or (closed and "" in lines[first:][:height]):
            found = needed if needed > height else len(drawn)
            says = f"the header says {width} wide and {height} high"
            follow = "1 row follows" if found == 1 else f"{found} rows follow"
            raise InputError(f"{name}: {says}, but {follow}; correct the header or the rows")
    return tuple(row.ljust(width) for row in rows[:height]), first


def _check_widths(rows: tuple[str, ...], width: int, name: str, first_line: int) -> None:
    for number, row in enumerate(rows, first_line):
        if len(row) > width:
            says = f"the header says {width} wide and {len(rows)} high"
            raise InputError(f"{name}: {says}, but line {number} has {len(row)} cells; correct one")


def _check(rows: tuple[str, ...], name: str, first_line: int) -> None:
    for number, row in enumerate(rows, first_line):
        if bad := _NOT_A_CELL.search(row):
            raise InputError(
                f"{name}: line {number}, column {bad.start() + 1}: {bad[0]!r} is not a cell; "
                "use '#' for a wall, a space for a free cell and 1 to 4 for the starts"
            )
        if len(row) != len(rows[0]):
            raise InputError(
                f"{name}: line {number} has {len(row)} cells and line {first_line} has "
                f"{len(rows[0])}; make them equal, or begin with a line WIDTH HEIGHT"
            )
    check_size(name, len(rows[0]) if rows else 0, len(rows))
    starts = sorted(re.findall("[1-4]", "".join(rows)))
    if len(starts) == 1 or starts != list("1234"[: len(starts)]):
        raise InputError(
            f"{name}: the starts are {', '.join(starts[:9])}; give 1 and 2, and perhaps 3 and 4, "
            "once each, or none at all"
        )
