"""Charts as SVG that can stand inside a page."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from tron_agents._arena.tournament import Rating
from tron_env._jit import Array
from tron_env._util.drawing import SEAT_COLOURS

_INK = "#7d8590"  # readable on a light page and on a dark one
_COLOURS = (*SEAT_COLOURS, "#d55e00", "#0072b2", "#8c564b", "#9467bd", "#bcbd22", _INK)
_SMALL = (3.6, 2.2)
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # names stay text
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], _INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], _INK),
}


class Bar(NamedTuple):
    name: str
    score: float
    ci95: tuple[float, float]
    colour: str = _COLOURS[0]


class Band(NamedTuple):
    samples: Array
    mean: Array
    low: Array
    high: Array


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def score_colour(score: float) -> str:
    """From red to blue, and pale enough for dark text."""
    return to_hex(matplotlib.colormaps["RdBu"]((score + 0.4) / 1.8))


def _label(name: str) -> str:
    """Paths differ at their ends, so a long name loses its start."""
    return name if len(name) <= 32 else f"…{name[-31:]}"


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with warnings.catch_warnings(action="ignore"):  # The browser has the glyphs that ours lacks.
        figure.savefig(text, format="svg", transparent=True, metadata=blank)
    return text.getvalue()[text.getvalue().index("<svg") :]


def _over_samples(axes: Axes, scores: bool) -> None:
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("samples")
    if scores:
        axes.set_ylim(0, 1.02)
        axes.axhline(0.5, color=_INK, linewidth=0.6, linestyle=":")


@matplotlib.rc_context(_STYLE)
def curves(series: Mapping[str, Sequence[tuple[float, float]]], scores: bool = False) -> str:
    """Named lines of (samples, value)."""
    figure = Figure((8, 2.8) if scores else _SMALL, layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=_COLOURS)
    lines = []
    for points in series.values():
        lines += axes.plot(*zip(*points, strict=True), marker="o" if len(points) < 30 else "")
    _over_samples(axes, scores)
    if scores:
        axes.legend(lines, list(series), frameon=False, ncols=3, loc="lower right")
    return _svg(figure)


@matplotlib.rc_context(_STYLE)
def bands(series: Sequence[tuple[Band, str]], scores: bool) -> str:
    """Lines with their bands, each in its colour."""
    figure = Figure(_SMALL, layout="constrained")
    axes = figure.subplots()
    for band, paint in series:
        axes.fill_between(band.samples, band.low, band.high, color=paint, alpha=0.25, linewidth=0)
        axes.plot(band.samples, band.mean, color=paint, marker="." if len(band.mean) < 30 else "")
    _over_samples(axes, scores)
    return _svg(figure)


@matplotlib.rc_context(_STYLE)
def bars(rows: Sequence[Bar]) -> str:
    """Scores with their intervals."""
    figure = Figure((8, 0.6 + 0.32 * len(rows)), layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    axes.barh(places, [row.score for row in rows], color=[row.colour for row in rows])
    axes.hlines(places, [row.ci95[0] for row in rows], [row.ci95[1] for row in rows], _INK)
    axes.set_yticks(places, [_label(row.name) for row in rows])
    axes.set_xlim(0, 1)
    axes.invert_yaxis()
    axes.axvline(0.5, color=_INK, linewidth=0.6, linestyle=":")
    return _svg(figure)


@matplotlib.rc_context(_STYLE)
def ratings(rows: Sequence[Rating]) -> str:
    figure = Figure((8, 0.8 + 0.32 * len(rows)), layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    halves = [row.ci95[1] - row.elo for row in rows]
    axes.errorbar([row.elo for row in rows], places, xerr=halves, fmt="o", color=SEAT_COLOURS[0])
    axes.set_yticks(places, [_label(row.name) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("Elo")
    axes.grid(axis="x", color=_INK, alpha=0.2)
    return _svg(figure)
