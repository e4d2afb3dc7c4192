"""The output of `tron report`: runs compared by recipe."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tron_app import _output as output
from tron_app._reports import charts
from tron_app._reports.across import across
from tron_app._reports.runs import Curve, FinalScore, Run, by_recipe, curves_of
from tron_app._templates import render

_MAX_POINTS = 200


class Recipe:
    """The runs that differ only in their seeds and in settings that do not change the learning."""

    def __init__(self, runs: list[Run], colour: str) -> None:
        self.runs = runs
        self.colour = colour
        self.name = runs[0].name if len(runs) == 1 else f"{runs[0].name} and {len(runs) - 1} more"
        self.stages = runs[0].recipe
        curves = defaultdict(list)
        scores = defaultdict(list)
        for run in runs:
            for key, curve in curves_of(run.history).items():
                curves[key].append(curve)
            for score in run.scores:
                scores[score.name].append(score)
        self.bands = {key: _band(group) for key, group in curves.items()}
        self.scores = {name: _mean_score(row) for name, row in scores.items()}

    def warnings(self) -> Iterator[str]:
        for run in self.runs:
            if not run.scores:
                yield f"{run.name} is unfinished, so it has curves but no final score"
        for seed, count in Counter(str(run.config.get("seed")) for run in self.runs).items():
            if count > 1:
                yield f"{self.name}: {count} runs have the seed {seed}, so they are not independent"


def recipes_of(runs: Sequence[Run]) -> list[Recipe]:
    return [Recipe(group, charts.colour(k)) for k, group in enumerate(by_recipe(runs))]


def _mean_score(scores: Sequence[FinalScore]) -> dict[str, Any]:
    opponent_faults = sum(score.opponent_faults for score in scores)
    return {**across(scores), "runs": len(scores), "opponent_faults": opponent_faults}


def _band(curves: Sequence[Curve]) -> charts.Band:
    """At each number of samples, over the runs that reach it."""
    samples = np.unique([x for curve in curves for x, _ in curve])
    samples = samples[np.unique(np.linspace(0, len(samples) - 1, _MAX_POINTS).astype(int))]
    columns = map(np.transpose, curves)
    values = np.array([np.interp(samples, x, y, left=np.nan, right=np.nan) for x, y in columns])
    return charts.Band(samples, np.nanmean(values, 0), np.nanmin(values, 0), np.nanmax(values, 0))


def _differences(recipes: Sequence[Recipe]) -> dict[str, list[str]]:
    """For each setting in which the recipes differ, its value in each."""
    keys = dict.fromkeys(key for recipe in recipes for stage in recipe.stages for key in stage)
    rows = {"stages": [str(len(recipe.stages)) for recipe in recipes]}
    rows |= {key: [_setting(recipe, key) for recipe in recipes] for key in keys}
    return {key: row for key, row in rows.items() if len(set(row)) > 1}


def _setting(recipe: Recipe, key: str) -> str:
    """Its value in one stage after another, or once if they all agree."""
    texts = [
        json.dumps(stage[key], ensure_ascii=False) if key in stage else "not set"
        for stage in recipe.stages
    ]
    return ", then ".join(texts) if len(set(texts)) > 1 else texts[0]


def comparison_page(recipes: Sequence[Recipe]) -> str:
    curves = {}
    for key in dict.fromkeys(key for recipe in recipes for key in recipe.bands):
        bands = [(one.bands[key], one.colour) for one in recipes if key in one.bands]
        curves[key] = charts.bands(bands, scores=key.startswith("score/"))
    finals = {}
    for opponent in dict.fromkeys(name for recipe in recipes for name in recipe.scores):
        finals[opponent] = [
            (one, one.scores[opponent]) for one in recipes if opponent in one.scores
        ]
    return render(
        "comparison.html",
        title="Runs compared",
        recipes=recipes,
        differences={"Runs": [len(one.runs) for one in recipes], **_differences(recipes)},
        warnings=[warning for recipe in recipes for warning in recipe.warnings()],
        curves=curves,
        finals=finals,
    )


def print_comparison(recipes: Sequence[Recipe]) -> None:
    rows = [
        (recipe.name, name, *output.with_interval(row["score"], row["ci95"]), row["runs"])
        for recipe in recipes
        for name, row in recipe.scores.items()
    ]
    output.print_table("Final scores", ("Recipe", "Against", "Score", "95% interval", "Runs"), rows)
    for recipe in recipes:
        for warning in recipe.warnings():
            output.say(f"warning: {warning}")
