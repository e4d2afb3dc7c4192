"""Charts as SVG that can stand inside a page."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter

from tron_agents import Score
from tron_agents._internal import Rating
from tron_env._internal import SEAT_COLOURS

_INK = "#7d8590"  # readable on a light page and on a dark one
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # names stay text
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], _INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], _INK),
}


def _label(name: str) -> str:
    """Paths differ at their ends, so a long name loses its start."""
    return name if len(name) <= 32 else f"…{name[-31:]}"


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with warnings.catch_warnings(action="ignore"):  # The browser has the glyphs that ours lacks.
        figure.savefig(text, format="svg", transparent=True, metadata=blank)
    return text.getvalue()[text.getvalue().index("<svg") :]


@matplotlib.rc_context(_STYLE)
def curves(series: Mapping[str, Sequence[tuple[float, float]]], scores: bool = False) -> str:
    """Named lines of (samples, value)."""
    figure = Figure((8, 2.8) if scores else (3.6, 2.2), layout="constrained")
    axes, lines = figure.subplots(), []
    axes.set_prop_cycle(color=[*SEAT_COLOURS, "#d55e00", "#0072b2"])
    for points in series.values():
        lines += axes.plot(*zip(*points, strict=True), marker="o" if len(points) < 30 else "")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("samples")
    if scores:
        axes.set_ylim(0, 1.02)
        axes.axhline(0.5, color=_INK, linewidth=0.6, linestyle=":")
        axes.legend(lines, list(series), frameon=False, ncols=3, loc="lower right")
    return _svg(figure)


@matplotlib.rc_context(_STYLE)
def bars(scores: Sequence[Score]) -> str:
    """Scores with their intervals."""
    figure = Figure((8, 0.6 + 0.32 * len(scores)), layout="constrained")
    axes, places = figure.subplots(), range(len(scores))
    errors = [[s.score - s.ci95[0] for s in scores], [s.ci95[1] - s.score for s in scores]]
    axes.barh(places, [s.score for s in scores], xerr=errors, color=SEAT_COLOURS[0], ecolor=_INK)
    axes.set_yticks(places, [_label(s.name) for s in scores])
    axes.set_xlim(0, 1)
    axes.invert_yaxis()
    axes.axvline(0.5, color=_INK, linewidth=0.6, linestyle=":")
    return _svg(figure)


@matplotlib.rc_context(_STYLE)
def ratings(rows: Sequence[Rating]) -> str:
    figure = Figure((8, 0.8 + 0.32 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    halves = [row.ci95[1] - row.elo for row in rows]
    axes.errorbar([row.elo for row in rows], places, xerr=halves, fmt="o", color=SEAT_COLOURS[0])
    axes.set_yticks(places, [_label(row.name) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("Elo")
    axes.grid(axis="x", color=_INK, alpha=0.2)
    return _svg(figure)


@matplotlib.rc_context(_STYLE)
def cross_table(names: Sequence[str], scores: Sequence[Sequence[float | None]]) -> str:
    grid, size = np.array(scores, float), len(names)
    figure = Figure((max(8, 2 + 0.45 * size), 1.2 + 0.4 * size), layout="constrained")
    axes, labels = figure.subplots(), list(map(_label, names))
    axes.set(xlim=(0, size), ylim=(0, size))
    for y, x in np.argwhere(~np.isnan(grid)):
        colour = matplotlib.colormaps["RdBu"]((grid[y, x] + 0.4) / 1.8)  # pale enough for dark text
        axes.add_artist(Rectangle((x, y), 1, 1, facecolor=colour, gid=f"cell-{y}-{x}"))
        axes.text(x + 0.5, y + 0.5, f"{grid[y, x]:.2f}", ha="center", va="center", color="black")
    axes.set_xticks(np.arange(size) + 0.5, labels, rotation=30, ha="left")
    axes.set_yticks(np.arange(size) + 0.5, labels)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    return _svg(figure)
