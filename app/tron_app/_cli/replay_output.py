"""The output of `tron replay`: a list, an animation and a page."""

import functools
import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from tron_agents import Agent, Replay
from tron_app import _output as output
from tron_app._viewer.page import replay_page
from tron_env import InputError
from tron_env._internal import check_choice, drawing_of, file_errors, write_new

Loaders = Iterator[Callable[[], Replay]]  # as from `lazy_replays`
_MAX_FRAMES = 300
_FRAME_MS = 80
_LAST_FRAME_MS = 2000


class Row(NamedTuple):
    map: str
    agents: tuple[str, ...]
    returns: tuple[float, ...]
    steps: int

    @staticmethod
    def of(game: Replay) -> "Row":
        return Row(game.start.map_name, game.agents, game.end.returns, len(game.moves))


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
        (k, name, " vs ".join(agents), " ".join(f"{value:.2g}" for value in returns), steps)
        for k, (name, agents, returns, steps) in enumerate(rows, first)
    ]
    output.print_table(f"{len(rows):,} games", ("#", "Map", "Agents", "Returns", "Steps"), lines)


def write_gif(replay: Replay, path: Path) -> None:
    """A long game shows every few steps, and always the last."""
    positions = list(replay.positions())
    shown = positions[:: -(len(positions) // _MAX_FRAMES + 1)][::-1]
    first, *others = (Image.fromarray(drawing_of(one).pixels()).quantize(16) for one in shown)
    data = io.BytesIO()
    durations = [_FRAME_MS] * len(others) + [_LAST_FRAME_MS]
    first.save(data, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    _write(path, data.getvalue())


def write_page(
    games: Sequence[Replay], analyst: Agent | None, policy: Agent | None, path: Path
) -> None:
    _write(path, replay_page(games, analyst, policy).encode(errors="replace"))


def _write(path: Path, data: bytes) -> None:
    with file_errors(path, "save it elsewhere"):
        write_new(path, data)
