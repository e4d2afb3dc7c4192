"""A tournament's results: in the terminal, and as JSON, CSV and HTML in its folder."""

import functools
import itertools
import json
from pathlib import Path

from tron_agents import TournamentResult
from tron_agents._arena.store import stored_jobs
from tron_agents._arena.tournament import Rating
from tron_agents._storage.formats import Format
from tron_app import _output as output
from tron_app._reports import charts
from tron_app._reports.export import to_csv
from tron_app._reports.sample import Games, meetings
from tron_app._templates import write_page
from tron_app._viewer.frames import Json, frames_of
from tron_app._viewer.page import viewer
from tron_env._util.files import write_atomically

_WIDEST_CROSS_TABLE = 10
_SHOWN_GAMES = 120
_MAX_SHOWN_GAMES = 1000


def _order(result: TournamentResult) -> list[int]:
    return sorted(range(len(result.agents)), key=lambda k: -result.agents[k].elo)


def _ranking(result: TournamentResult) -> tuple[list[Rating], list[list[float | None]]]:
    """The agents, best first, and the cross table in that order."""
    order = _order(result)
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


def write_standings(result: TournamentResult, folder: Path) -> Path:
    ranked, cross = _ranking(result)
    names = [row.name for row in ranked]
    maps = [
        [name, *(row.by_map[k] for row in ranked)] for k, name in enumerate(result.facts["maps"])
    ]
    header = "name", "elo", "ci95_low", "ci95_high", "score", "games", "faults"
    ratings = [(r.name, r.elo, *r.ci95, r.score, r.games, r.faults) for r in ranked]
    results = {**Format("ratings").header, **result.to_dict()}
    write_atomically(folder / "results.json", json.dumps(results, default=str).encode())
    write_atomically(folder / "ratings.csv", to_csv([header, *ratings]))
    rows = ([name, *row] for name, row in zip(names, cross, strict=True))
    write_atomically(folder / "cross.csv", to_csv([["", *names], *rows]))
    write_atomically(folder / "maps.csv", to_csv([["map", *names], *maps]))
    cells, games = _cells(result, folder)
    film = functools.partial(frames_of, with_overlays=False, radii=result.facts.get("radius"))
    return write_page(
        folder,
        "tournament.html",
        summary=_title(result),
        metadata=result.facts,
        warnings=result.facts["warnings"],
        ranked=ranked,
        maps=maps,
        viewer=viewer({number: games[number]() for number in sorted(games)}, film),
        shown=len(games),
        games=result.games,
        cross=cells,
    )


def _cells(result: TournamentResult, folder: Path) -> tuple[list[list[Json | None]], Games]:
    """The cross table by rank, and its games. If they are too many, the best agents' come first."""
    order = _order(result)
    pairs = sum(score is not None for row in result.agents for score in row.against) // 2
    size = max(1, _SHOWN_GAMES // pairs)
    met = meetings(stored_jobs(folder), size)
    games: Games = {}
    cells = {}
    for pair in itertools.combinations(order, 2):
        low, high = sorted(pair)
        if (low, high) in met:
            sample = met[low, high].sample(size) if len(games) < _MAX_SHOWN_GAMES else {}
            games |= sample
            counts = met[low, high].counts
            cells[low, high] = _cell(result, low, high, counts, sample)
            cells[high, low] = _cell(result, high, low, counts[::-1], sample)
    return [[cells.get((row, column)) for column in order] for row in order], games


def _cell(result: TournamentResult, row: int, column: int, counts: list[int], games: Games) -> Json:
    score = result.agents[row].against[column]
    assert score is not None
    wins, draws, losses = counts
    text = (
        f"{result.agents[row].name} against {result.agents[column].name}: {wins:,} won, "
        f"{draws:,} drawn, {losses:,} lost. This page has {len(games)} of those games."
    )
    colour = charts.score_colour(score)
    return {"score": score, "colour": colour, "text": text, "games": sorted(games)}
