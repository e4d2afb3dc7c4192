"""A tournament's results: in the terminal, and as JSON, CSV and HTML in its folder."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from markupsafe import Markup

from tron_agents import TournamentResult
from tron_agents._internal import Rating
from tron_agents._internal.storage import stored_replays
from tron_app import _output as output
from tron_app._reports import charts
from tron_app._templates import write_page
from tron_app._viewer.frames import frames_of
from tron_app._viewer.page import viewer
from tron_env._internal import write_atomically

_WIDEST_CROSS_TABLE = 10
_SHOWN_GAMES = 120
_MAX_SHOWN_GAMES = 1000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _ranking(result: TournamentResult) -> tuple[list[Rating], list[list[float | None]]]:
    """The agents, best first, and the cross table in that order."""
    order = sorted(range(len(result.agents)), key=lambda k: -result.agents[k].elo)
    ranked = [result.agents[k] for k in order]
    return ranked, [[row.against[k] for k in order] for row in ranked]


def _title(result: TournamentResult) -> str:
    at_1500 = result.anchor or "the mean"
    return f"{result.games:,} games ({output.setting(result.facts)}); {at_1500} is at 1500"


def print_standings(result: TournamentResult) -> None:
    ranked, cross = _ranking(result)
    shown = len(ranked) if len(ranked) <= _WIDEST_CROSS_TABLE else 0
    columns = "#", "Agent", "Elo", "95% interval", "Score", "Faults"
    rows = [
        [
            *(place, row.name, f"{row.elo:.0f}", f"{row.ci95[0]:.0f} to {row.ci95[1]:.0f}"),
            *(f"{row.score:.3f}", row.faults),
            *("" if score is None else f"{score:.2f}" for score in scores[:shown]),
        ]
        for place, (row, scores) in enumerate(zip(ranked, cross, strict=True), 1)
    ]
    output.print_table(_title(result), [*columns, *(f"vs {k + 1}" for k in range(shown))], rows)
    for row in ranked:
        for error in row.errors:
            output.say(f"fault of {row.name}: {error}")


def _write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [
            f"'{c}" if isinstance(c, str) and c.lstrip(" ").startswith(_FORMULA_STARTS) else c
            for c in row
        ]
        for row in rows
    )
    write_atomically(path, text.getvalue().encode("utf-8-sig", errors="replace"))


def write_standings(result: TournamentResult, folder: Path) -> Path:
    ranked, cross = _ranking(result)
    names = [row.name for row in ranked]
    maps = [
        [name, *(row.by_map[k] for row in ranked)] for k, name in enumerate(result.facts["maps"])
    ]
    header = "name", "elo", "ci95_low", "ci95_high", "score", "games", "faults"
    ratings = [(r.name, r.elo, *r.ci95, r.score, r.games, r.faults) for r in ranked]
    write_atomically(folder / "results.json", json.dumps(result.to_dict(), default=str).encode())
    _write_csv(folder / "ratings.csv", [header, *ratings])
    _write_csv(
        folder / "cross.csv",
        [["", *names], *([n, *row] for n, row in zip(names, cross, strict=True))],
    )
    _write_csv(folder / "maps.csv", [["map", *names], *maps])
    shown = itertools.islice(stored_replays(folder, about=_SHOWN_GAMES), _MAX_SHOWN_GAMES)
    games = [
        {**frames_of(one, with_overlays=False), "ranks": list(map(names.index, one.agents))}
        for one in shown
    ]
    return write_page(
        folder,
        "tournament.html",
        summary=_title(result),
        metadata=result.facts,
        ranked=ranked,
        maps=maps,
        viewer=viewer(games),
        shown=len(games),
        ratings=Markup(charts.ratings(ranked)),
        cross=Markup(charts.cross_table(names, cross)),
    )
