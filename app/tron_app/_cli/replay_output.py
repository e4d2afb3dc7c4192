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

Loaders = Iterator[Callable[[], Replay]]  # as from `lazy_replays`
MAX_COUNTED = 1000  # so that the cost of a page does not grow with the file


class Row(NamedTuple):
    map: str
    agents: tuple[str, ...]
    returns: tuple[float, ...]
    steps: int
    unfinished: bool
    faults: tuple[tuple[int, str], ...]

    @staticmethod
    def of(game: Replay) -> "Row":
        played = game.start.map_name, game.agents, game.end.returns, len(game.moves)
        return Row(*played, game.unfinished, game.faults)

    def result(self) -> str:
        returns = " ".join(f"{value:.2g}" for value in self.returns)
        faults = "".join(f", a fault of {self.agents[seat]}" for seat, _ in self.faults)
        return ("unfinished" if self.unfinished else returns) + faults


def lost_by(name: str, games: Loaders) -> Loaders:
    """Those in which some other agent did better than the best of its seats."""
    names = set[str]()
    for load in map(functools.cache, games):
        game = load()
        names.update(game.agents)
        own = [
            value for who, value in zip(game.agents, game.end.returns, strict=True) if who == name
        ]
        if own and max(own) < max(game.end.returns):
            yield load
    check_choice("--lost-by agent", name, sorted(names))


def select(
    games: Loaders, first: int, count: int, list_skipped: bool
) -> tuple[list[Row], list[Replay]]:
    """Up to `count` games from the number `first` on, after any rows for the earlier ones."""
    rows: list[Row] = []
    for number, load in enumerate(games, 1):
        if number == first:
            return rows, [load(), *(other() for other in itertools.islice(games, count - 1))]
        if list_skipped:
            rows.append(Row.of(load()))
    raise InputError(f"there is no game {first:,} to show; check --number and --lost-by")


def print_rows(rows: Sequence[Row], first: int, as_json: bool) -> None:
    if as_json:
        output.print_json({"games": [row._asdict() for row in rows]})
        return
    lines = [
        (number, row.map, " vs ".join(row.agents), row.result(), row.steps)
        for number, row in enumerate(rows, first)
    ]
    output.print_table(f"{len(rows):,} games", ("#", "Map", "Agents", "Returns", "Steps"), lines)


def extent(first: int, shown: int, later: int) -> str:
    """Which games a page holds, unless it is all. `later` counts up to `MAX_COUNTED` others."""
    last = first + shown - 1
    total = f"at least {last + later:,}" if later == MAX_COUNTED else f"{last + later:,}"
    advice = f" --number {last + 1} shows the next." if later else ""
    return f"Games {first:,} to {last:,} of {total}.{advice}" if later or first > 1 else ""


def write(path: Path, data: bytes) -> None:
    with file_errors(path, "save it elsewhere"):
        write_new(path, data)
