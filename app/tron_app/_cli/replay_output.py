"""The output of `tron replay`: a list, an animation and a page."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from tron_agents import Agent, Replay
from tron_app import _output as output
from tron_app._viewer.page import replay_page
from tron_env import InputError
from tron_env._internal import check_choice, check_int, drawing_of, file_errors, write_atomically

_PAGE_GAMES = 10
_MAX_FRAMES = 300
_FRAME_MS = 80
_LAST_FRAME_MS = 2000


class Row(NamedTuple):
    map: str
    agents: tuple[str, ...]
    returns: tuple[float, ...]
    steps: int


def lost_by(name: str, games: Iterable[Replay]) -> Iterator[Replay]:
    """Those in which some other agent did better than the best of its seats."""
    names = set[str]()
    for game in games:
        names.update(game.agents)
        own = [
            value for who, value in zip(game.agents, game.end.returns, strict=True) if who == name
        ]
        if own and max(own) < max(game.end.returns):
            yield game
    check_choice("--lost-by agent", name, sorted(names))


def listed(games: Iterable[Replay], first: int | None) -> tuple[list[Row], list[Replay]]:
    """A row for each game, and a page of the games themselves from the number `first` on."""
    rows = []
    kept = []
    for number, game in enumerate(games, 1):
        rows.append(Row(game.start.map_name, game.agents, game.end.returns, len(game.moves)))
        if first and first <= number < first + _PAGE_GAMES:
            kept.append(game)
    if first and not rows:
        raise InputError("there is no such game to show; leave out --gif and --html")
    if first:
        check_int("--number", first, 1, len(rows))
    return rows, kept


def print_rows(rows: Sequence[Row], as_json: bool) -> None:
    if as_json:
        output.print_json({"games": [row._asdict() for row in rows]})
        return
    lines = [
        (k, name, " vs ".join(agents), " ".join(f"{value:.2g}" for value in returns), steps)
        for k, (name, agents, returns, steps) in enumerate(rows, 1)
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
        write_atomically(path, data)
