"""A run's `report.html`."""

import json
from collections import defaultdict
from pathlib import Path

from markupsafe import Markup

from tron_app._output import setting
from tron_app._reports import charts
from tron_app._templates import write_page
from tron_app._viewer.frames import frames_of
from tron_app._viewer.page import viewer
from tron_train import Result


def write_report(result: Result) -> Path:
    groups: dict[str, dict[str, list[tuple[float, float]]]] = {
        "score": defaultdict(list),
        "train": defaultdict(list),
    }
    for row in result.history:
        for key, value in row.items():
            group, _, name = key.partition("/")
            if group in groups:
                groups[group][name].append((row["samples"], value))
    return write_page(
        result.folder,
        "training.html",
        metadata=result.evaluation.facts,
        run=result,
        setting=setting(result.evaluation.facts),
        bars=Markup(charts.bars(result.evaluation.opponents)),
        progress=Markup(charts.curves(groups["score"], scores=True) if groups["score"] else ""),
        curves={k: Markup(charts.curves({k: points})) for k, points in groups["train"].items()},
        viewer=viewer(list(map(frames_of, result.evaluation.replays))),
        config=json.dumps(result.config, indent=2),
    )
