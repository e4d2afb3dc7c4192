"""Runs grouped by recipe, and the settings in which the recipes differ."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tron_app._reports import charts
from tron_app._reports.runs import Curve, Run
from tron_app._reports.tasks import Task

_MAX_POINTS = 200
_UNEQUAL_SAMPLES = 1.25  # as when a callback has stopped some runs


class Recipe:
    """The runs that differ only in seed, in task, and in what does not change the learning."""

    def __init__(self, runs: list[Run], name: str, colour: str) -> None:
        self.runs = runs
        self.name = name
        self.colour = colour
        self.stages = runs[0].recipe
        self.finished: dict[Task, list[Run]] = {}
        curves = defaultdict(list)
        for run in runs:
            for key, curve in run.curves().items():
                curves[key].append(curve)
            for task in run.scores:
                self.finished.setdefault(task, []).append(run)
        self.bands = {key: _band(group) for key, group in curves.items()}

    def has_all(self, task: Task) -> bool:
        """Whether it has runs on the games of this task, and all of them met its opponent."""
        runs = self.finished.get(task)
        return bool(runs) and all(
            task in run.scores for run in self.runs if task.games in {t.games for t in run.scores}
        )

    def warnings(self) -> Iterator[str]:
        for run in self.runs:
            if not run.scores:
                yield f"{run.name} is unfinished, so it has curves but no final score"
        for runs in self.finished.values():
            samples = [run.standing.samples for run in runs]
            if max(samples) > _UNEQUAL_SAMPLES * min(samples):
                yield f"{self.name}: its runs ended at {min(samples):,} to {max(samples):,} samples"
            for seed, n in Counter(str(run.config.get("seed")) for run in runs).items():
                if n > 1:
                    yield f"{self.name}: {n} runs have the seed {seed}, so they are not independent"


def recipes_of(runs: Sequence[Run]) -> list[Recipe]:
    groups = defaultdict(list)
    # The defaults may have changed between two runs of a recipe on one task.
    variants = defaultdict[object, list[object]](list)
    for run in runs:
        recipe = json.dumps(run.recipe, sort_keys=True)
        seen = variants[recipe, run.config.get("task")]
        if run.settings_used not in seen:
            seen.append(run.settings_used)
        groups[recipe, seen.index(run.settings_used)].append(run)
    swept = list(map(_name_in_sweep, groups.values()))
    recipes = []
    for k, (group, name) in enumerate(zip(groups.values(), swept, strict=True)):
        if not name or swept.count(name) > 1:
            name = group[0].name + (f" and {len(group) - 1} more" if group[1:] else "")
        taught = ", with a teacher" if any(run.teacher for run in group) else ""
        recipes.append(Recipe(group, name + taught, charts.colour(k)))
    return recipes


def _name_in_sweep(runs: Sequence[Run]) -> str:
    """The settings that are in the names of all their folders, or else their sweep's name."""
    paths = [Path(run.name) for run in runs]
    parts = [p.parent.name.split(",") if re.fullmatch(r"seed-\d+", p.name) else [] for p in paths]
    settings = [part for part in parts[0] if not part.startswith("task=")]
    shared = [part for part in settings if all(part in other for other in parts)]
    sweeps = {path.parent.parent for path in paths}
    return ", ".join(shared) or (sweeps.pop().name if all(parts) and len(sweeps) == 1 else "")


def _band(curves: Sequence[Curve]) -> charts.Band:
    """At each number of samples, over the runs that reach it."""
    samples = np.unique([x for curve in curves for x, _ in curve])
    samples = samples[np.unique(np.linspace(0, len(samples) - 1, _MAX_POINTS).astype(int))]
    columns = map(np.transpose, curves)
    values = np.array([np.interp(samples, x, y, left=np.nan, right=np.nan) for x, y in columns])
    return charts.Band(samples, np.nanmean(values, 0), np.nanmin(values, 0), np.nanmax(values, 0))


def differing_settings(recipes: Sequence[Recipe]) -> dict[str, list[str]]:
    """For each setting in which the recipes differ, its value in each."""
    keys = dict.fromkeys(key for recipe in recipes for stage in recipe.stages for key in stage)
    rows = {"stages": [str(len(recipe.stages)) for recipe in recipes]}
    for key in keys:
        values = {repr(stage[key]) for one in recipes for stage in one.stages if key in stage}
        if len(values) > 1 or not all(any(key in stage for stage in one.stages) for one in recipes):
            rows[key] = [_setting(recipe, key) for recipe in recipes]
    return {key: row for key, row in rows.items() if len(set(row)) > 1}


def _setting(recipe: Recipe, key: str) -> str:
    """Its value in one stage after another, or once if they all agree."""
    values = [stage.get(key, "not set") for stage in recipe.stages]
    texts = [v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values]
    return ", then ".join(texts) if len(set(texts)) > 1 else texts[0]
