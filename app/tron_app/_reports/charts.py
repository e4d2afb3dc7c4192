"""Charts, as SVG for a page or as PDF. Each is small enough to be legible on a phone."""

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
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "text.parse_math": False,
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


class Line(NamedTuple):
    name: str
    colour: str
    band: Band


class Point(NamedTuple):
    name: str
    colour: str | None
    value: float
    ci95: Sequence[float] | None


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
    lines = [Line(name, colours[name], Band(x, y, y, y)) for name, (x, y) in columns.items()]
    return Chart(svg(bands(lines, scores)), {name: colours[name] for name in series if name})


@matplotlib.rc_context(_STYLE)
def bands(lines: Sequence[Line], scores: bool) -> Figure:
    figure = Figure(_INCHES, layout="constrained")
    axes = figure.subplots()
    for name, paint, band in lines:
        if (band.low < band.high).any():
            axes.fill_between(band.samples, band.low, band.high, color=paint, alpha=0.25, lw=0)
        marker = "." if len(band.mean) < _FEW_POINTS else ""
        axes.plot(band.samples, band.mean, color=paint, marker=marker, label=name)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("samples")
    if scores:
        axes.set_ylim(0, 1.02)
        axes.axhline(0.5, color=_AXES, linewidth=0.6, linestyle=":")
    return figure


@matplotlib.rc_context(_STYLE)
def intervals(points: Sequence[Point], measure: str, even: float) -> Figure:
    """Named values, one under the other, each with its interval if it has one."""
    figure = Figure((_INCHES[0], 0.3 * len(points) + 0.2))
    axes = figure.subplots()
    for y, (_, paint, value, ci95) in enumerate(points):
        axes.plot(ci95 or [value] * 2, [y, y], value, y, "o", color=paint or _AXES, linewidth=3)
    axes.set_xlabel(measure)
    axes.axvline(even, color=_AXES, linewidth=0.6, linestyle=":")
    axes.set_yticks(range(len(points)), [name for name, *_ in points], color="black")
    axes.set_ylim(len(points) - 0.5, -0.5)
    return figure


@matplotlib.rc_context(_STYLE)
def svg(figure: Figure) -> Markup:
    text = io.StringIO()
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", transparent=True, metadata=blank)
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


@matplotlib.rc_context(_STYLE)
def pdf(figure: Figure, title: str, legend: Sequence[str] = ()) -> bytes:
    """With what a page writes around a chart. The figure grows to hold that."""
    (axes,) = figure.axes
    figure.set_layout_engine("none")
    axes.set_title(title, fontsize=9)
    if legend:
        axes.legend(axes.lines[: len(legend)], legend, loc=(1.02, 0), frameon=False)
    figure.savefig(data := io.BytesIO(), format="pdf", bbox_inches="tight")
    return data.getvalue()
