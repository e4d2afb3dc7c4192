"""A run's `report.html`."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tron_agents._networks.stored_recipe import UNLIMITED_SAMPLES, stages_of
from tron_app._output import setting
from tron_app._reports import charts
from tron_app._reports.runs import STAGE, Curve, curves_of, flattened, split_opponent
from tron_app._reports.tasks import describe, game_options
from tron_app._templates import write_page
from tron_app._viewer.frames import frames_of
from tron_app._viewer.page import viewer
from tron_train import Result

Series = dict[str, dict[str, Curve]]  # by a chart's title, and then by the name of a line


def write_report(result: Result) -> Path:
    evaluation = result.evaluation
    stages = stages_of(result.config)
    labels = [f"Stage {k}: {_method(stage)}" for k, stage in enumerate(stages, 1)]
    rates = _charts(_by_opponent(result.history), scores=True)
    progress = {"score": rates.pop("score")} if "score" in rates else {}
    metrics = _by_stage(result.history, labels if len(stages) > 1 else [""])
    film = functools.partial(frames_of, radii=evaluation.facts.get("radius"))
    return write_page(
        result.folder,
        "training.html",
        metadata=evaluation.facts,
        warnings=evaluation.facts["warnings"],
        run=result,
        scored_on=setting(evaluation.facts),
        stages=[dict(_facts(stage)) for stage in stages],
        curves=progress | _charts(metrics, scores=False),
        rates=rates,
        viewer=viewer(dict(enumerate(evaluation.replays, 1)), film),
        config=json.dumps(result.config, indent=2),
    )


def _by_opponent(history: Sequence[Mapping[str, float]]) -> Series:
    series: Series = defaultdict(dict)
    for key, curve in curves_of(history).items():
        if split := split_opponent(key):
            measure, opponent = split
            series[measure][opponent] = curve
    return series


def _by_stage(history: Sequence[Mapping[str, float]], labels: Sequence[str]) -> Series:
    """A line for each stage, since one name can stand for another loss in another method."""
    series: Series = defaultdict(dict)
    for index, label in enumerate(labels):
        rows = [row for row in history if row.get(STAGE, 0) == index]
        for key, curve in curves_of(rows).items():
            if key != STAGE and not split_opponent(key):
                series[key][label] = curve
    return series


def _charts(series: Series, scores: bool) -> dict[str, charts.Chart]:
    """A name has the same colour in all of them."""
    names = dict.fromkeys(name for lines in series.values() for name in lines)
    colours = {name: charts.colour(k) for k, name in enumerate(names)}
    return {title: charts.curves(lines, colours, scores) for title, lines in series.items()}


def _method(stage: Mapping[str, Any]) -> str:
    method = stage["method"]
    return str(method["name"] if isinstance(method, Mapping) else method)


def _facts(stage: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Method", _method(stage)
    yield "Budget", " or ".join(_limits(stage))
    yield (
        "Trained on",
        describe(game_options(stage) | {k: v for k, v in flattened(stage["env"]) if v}),
    )
    if teacher := _teacher(stage):
        yield "Teacher", teacher
    if stage.get("opponents"):
        total = sum(stage["opponents"].values())
        shares = (f"{name} ({weight / total:.0%})" for name, weight in stage["opponents"].items())
        yield "Opponents", ", ".join(shares)
    elif stage.get("league"):
        ladder = ", ".join(stage["league"]["ladder"]) or "the game's ladder"
        yield "Opponents", f"{ladder}, itself, and {stage['league']['past']} of its snapshots"


def _limits(stage: Mapping[str, Any]) -> Iterator[str]:
    if stage["samples"] < UNLIMITED_SAMPLES or not stage.get("seconds"):
        yield f"{stage['samples']:,.0f} samples"
    if stage.get("seconds"):
        yield f"{stage['seconds']:g} s"


def _teacher(stage: Mapping[str, Any]) -> str | None:
    """The agent whose moves a stage learns from, or the data that it made."""
    if data := stage.get("imitation", {}).get("data"):
        return f"the data in {data}"
    agent: str | None = (stage.get("kickstart") or stage.get("teacher") or {}).get("agent")
    if stage["method"] in ("expert", "alphazero"):
        return f"a search with its own network, after any warm-up by {agent}"
    return agent
