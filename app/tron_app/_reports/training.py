"""A run's `report.html`."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from markupsafe import Markup

from tron_app._output import setting
from tron_app._reports import charts
from tron_app._reports.runs import Curve, curves_of
from tron_app._templates import write_page
from tron_app._viewer.frames import frames_of
from tron_app._viewer.page import viewer
from tron_env._core.game import find_game
from tron_train import Result


def write_report(result: Result) -> Path:
    evaluation = result.evaluation
    by_opponent = defaultdict[str, dict[str, Curve]](dict)
    metrics = {}
    for key, curve in curves_of(result.history).items():
        group, _, name = key.partition("/")
        if group == "rollout":
            group, _, name = key.rpartition("/")
        if group == "score" or group.endswith("_rate"):
            by_opponent[group][name] = curve
        else:
            metrics[key] = Markup(charts.curves({key: curve}))
    rates = {key: Markup(charts.curves(lines, scores=True)) for key, lines in by_opponent.items()}
    bars = [charts.Bar(row.name, row.score, row.ci95) for row in evaluation.opponents]
    games = [frames_of(one, radii=evaluation.facts.get("radius")) for one in evaluation.replays]
    return write_page(
        result.folder,
        "training.html",
        metadata=evaluation.facts,
        warnings=evaluation.facts["warnings"],
        run=result,
        summary=_summary(result),
        bars=Markup(charts.bars(bars)),
        progress=rates.pop("score", ""),
        rates=rates,
        curves=metrics,
        viewer=viewer(dict(enumerate(games, 1))),
        config=json.dumps(result.config, indent=2),
    )


def _summary(result: Result) -> dict[str, str]:
    config = result.config
    stages = [
        {**config, **stage, "env": config["env"] | stage.get("env", {})}
        for stage in config["stages"] or [{}]
    ]
    return {
        "Method": ", then ".join(stage["method"] for stage in stages),
        "Budget": ", then ".join(map(_budget, stages)),
        "Used": f"{result.samples:,} samples in {result.seconds:.1f} s",
        "Trained on": "; then ".join(_task(stage["env"]) for stage in stages),
        "Scored on": setting(result.evaluation.facts),
    }


def _budget(config: Mapping[str, Any]) -> str:
    samples = f"{config['samples']:,} samples"
    return f"{samples} or {config['seconds']:g} s" if config["seconds"] else samples


def _task(env: Mapping[str, Any]) -> str:
    """The game, with its maps and the other options that are set."""
    game = find_game(env["game"])
    options = {"map": game.maps[0]} if game.maps else {}
    options |= {key: value for key, value in env.items() if value and key != "game"}
    return ", ".join([game.name, *(f"{key} = {value}" for key, value in options.items())])
