"""Charts as SVG that can stand inside a page. Each is small enough to be legible on a phone."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from tron_env._jit import Array
from tron_env._util.drawing import SEAT_COLOURS

_AXES = "#7d8590"  # visible on a light page and on a dark one; the page itself colours the text
_COLOURS = (*SEAT_COLOURS, "#d55e00", "#0072b2", "#8c564b", "#9467bd", "#bcbd22", _AXES)
_INCHES = (3.6, 2.2)
_FEW_POINTS = 30
_STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], _AXES),
}


class Band(NamedTuple):
    samples: Array
    mean: Array
    low: Array
    high: Array


class Chart(NamedTuple):
    svg: Markup
    legend: dict[str, str]  # the colour of each name


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def score_colour(score: float) -> str:
    """From red to blue, and pale enough for dark text."""
    return to_hex(matplotlib.colormaps["RdBu"]((score + 0.4) / 1.8))


def curves(
    series: Mapping[str, Sequence[tuple[float, float]]], colours: Mapping[str, str], scores: bool
) -> Chart:
    """Named lines of (samples, value). One whose name is empty is left out of the legend."""
    columns = {name: np.transpose(points) for name, points in series.items()}
    svg = bands([(Band(x, y, y, y), colours[name]) for name, (x, y) in columns.items()], scores).svg
    return Chart(svg, {name: colours[name] for name in series if name})


@matplotlib.rc_context(_STYLE)
def bands(series: Sequence[tuple[Band, str]], scores: bool) -> Chart:
    """Lines with their bands, each in its colour."""
    figure = Figure(_INCHES, layout="constrained")
    axes = figure.subplots()
    for band, paint in series:
        if (band.low < band.high).any():
            axes.fill_between(band.samples, band.low, band.high, color=paint, alpha=0.25, lw=0)
        marker = "." if len(band.mean) < _FEW_POINTS else ""
        axes.plot(band.samples, band.mean, color=paint, marker=marker)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("samples")
    if scores:
        axes.set_ylim(0, 1.02)
        axes.axhline(0.5, color=_AXES, linewidth=0.6, linestyle=":")
    text = io.StringIO()
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", transparent=True, metadata=blank)
    return Chart(Markup(text.getvalue()[text.getvalue().index("<svg") :]), {})
