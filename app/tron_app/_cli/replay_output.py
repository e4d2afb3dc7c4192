"""The output of `tron replay`: choosing games, and listing them."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tron_agents import Replay
from tron_app import _output as output
from tron_env import InputError
from tron_env._util.files import file_errors, write_new
from tron_env._util.validate import check_choice

Numbered = Iterator[tuple[int, Callable[[], Replay]]]  # each loader of `lazy_replays`, from 1
MAX_COUNTED = 1000  # so that the cost of a page does not grow with the file


class Row(NamedTuple):
    number: int
    map: str
    agents: tuple[str, ...]
    returns: tuple[float, ...]
    steps: int
    unfinished: bool
    faults: tuple[tuple[int, str], ...]

    @staticmethod
    def of(number: int, game: Replay) -> "Row":
        played = game.start.map_name, game.agents, game.end.returns, len(game.moves)
        return Row(number, *played, game.unfinished, game.faults)

    def result(self) -> str:
        returns = " ".join(f"{value:.2g}" for value in self.returns)
        faults = "".join(f", a fault of {self.agents[seat]}" for seat, _ in self.faults)
        return ("unfinished" if self.unfinished else returns) + faults


def lost_by(name: str, games: Numbered) -> Numbered:
    """Those in which some other agent did better than the best of its seats."""
    names = set[str]()
    for number, load in games:
        loaded = functools.cache(load)
        game = loaded()
        names.update(game.agents)
        own = [
            value for who, value in zip(game.agents, game.end.returns, strict=True) if who == name
        ]
        if own and max(own) < max(game.end.returns):
            yield number, loaded
    check_choice("--lost-by agent", name, sorted(names))


def select(
    games: Numbered, first: int, count: int, list_skipped: bool
) -> tuple[list[Row], dict[int, Replay]]:
    """Up to `count` games from the number `first` on, after any rows for the earlier ones."""
    rows: list[Row] = []
    for number, load in games:
        if number >= first:
            chosen = [(number, load), *itertools.islice(games, count - 1)]
            return rows, {k: one() for k, one in chosen}
        if list_skipped:
            rows.append(Row.of(number, load()))
    raise InputError(f"there is no game {first:,} to show; check --number and --lost-by")


def print_rows(rows: Sequence[Row], loser: str | None, as_json: bool) -> None:
    if as_json:
        output.print_json({"games": [row._asdict() for row in rows]})
        return
    lines = [
        (row.number, row.map, " vs ".join(row.agents), row.result(), row.steps) for row in rows
    ]
    title = f"{len(rows):,} games" if loser is None else f"{len(rows):,} games that {loser} lost"
    output.print_table(title, ("#", "Map", "Agents", "Returns", "Steps"), lines)


def extent(shown: Sequence[int], later: Sequence[int], loser: str | None) -> str:
    """Which games a page holds, unless it is all. `later` has up to `MAX_COUNTED` other numbers."""
    at_least = "at least " if len(later) == MAX_COUNTED else ""
    if loser is not None:
        more = f" It lost {at_least}{len(later):,} later ones too." if later else ""
        return f"Only games that {loser} lost: {', '.join(map(str, shown))}.{more}"
    total = f"{at_least}{shown[-1] + len(later):,}"
    return f"Games {shown[0]:,} to {shown[-1]:,} of {total}." if later or shown[0] > 1 else ""


def write(path: Path, data: bytes) -> None:
    with file_errors(path, "save it elsewhere"):
        write_new(path, data)
