"""The tables of a comparison. A row is plain data, which `Table` puts into words."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import tron_agents
from tron_agents._arena.match import check_faults
from tron_agents._arena.stats.comparisons import bootstrap, improvement, iqm, margin
from tron_agents._tasks import references as shipped
from tron_agents._tasks.task import label
from tron_app import _output as output
from tron_app._reports.across import across
from tron_app._reports.recipes import Recipe
from tron_app._reports.tasks import Task
from tron_env import InputError
from tron_env._core.game import check_options, find_game
from tron_env._jit import Array

Row = dict[str, Any]
_TITLES = {
    "by_seed": "By seed",
    "faults": "Faults",
    "opponent_faults": "Opponent's faults",
    "verdict": "Verdict",
    "note": "Note",
}
_FULL_BUDGET = 0.95  # A loop may stop an update short of it.


@dataclass(frozen=True)
class Table:
    """Each row has `recipe`, or `a` and `b`; then `mean` and `ci95`."""

    name: str
    title: str
    remark: str
    rows: list[Row]
    measure: str = "Score"
    versus: str = "against"
    even: float = 0.5

    @property
    def columns(self) -> list[str]:
        more = [title for key, title in _TITLES.items() if key in self.rows[0]]
        return ["Recipe", self.measure, "95% interval", *more]

    def texts(self, row: Row) -> list[str]:
        name = row["recipe"] if "recipe" in row else f"{row['a']} {self.versus} {row['b']}"
        mean, ci95 = output.with_interval(row["mean"], row["ci95"] or (0, 0))
        more = [str(row[key]) for key in _TITLES if key in row]
        return [name, mean, ci95 if row["ci95"] else "none", *more]

    def by_task(self) -> dict[str, list[Row]]:
        groups = itertools.groupby(self.rows, lambda row: row.get("task", ""))
        return {task: list(rows) for task, rows in groups}


def means(recipes: Sequence[Recipe], tasks: Sequence[Task]) -> Table:
    rows = []
    for task, recipe in itertools.product(tasks, recipes):
        if scores := [run.scores[task] for run in recipe.finished.get(task, [])]:
            mean = across(scores)
            row = {"recipe": recipe.name, "task": str(task), "mean": mean["score"]}
            row |= {"ci95": mean["ci95"], "runs": len(scores), "faults": mean["faults"]}
            row["opponent_faults"] = sum(one.opponent_faults for one in scores)
            row["samples"] = min(run.standing.samples for run in recipe.finished[task])
            rows.append(row | {"by_seed": _listed(one.score for one in scores)})
    remark = "The mean over a recipe's finished runs, each one sample of a Student's t interval."
    return Table("means", "Final scores", remark, rows)


def references(own: Table) -> Table:
    """The `means` on tasks of the benchmark among the reference results, best first."""
    rows = []
    for name, ours in own.by_task().items():
        stored = [
            row
            for row in shipped.references()
            if label(row["task"], row["task_version"], 1) == name
        ]
        if not stored:
            continue
        task = tron_agents.task(stored[0]["task"])
        known: list[Row] = [
            {"recipe": f"reference: {row['method']}", "task": name}
            | {"mean": row["mean"], "ci95": row["ci95"], "by_seed": _listed(row["scores"])}
            | {"note": shipped.caveat(row, task), "command": row["command"]}
            for row in stored
        ]
        beside: list[Row] = [
            {key: row.get(key, "") for key in known[0]} | {"note": _shortfall(row, task.samples)}
            for row in ours
        ]
        rows += sorted(beside + known, key=lambda row: -row["mean"])
    remark = "The references that learn had the task's whole budget."
    return Table("references", "Beside the reference results", remark, rows)


def _shortfall(row: Row, budget: int) -> str:
    is_short = row["samples"] < _FULL_BUDGET * budget
    return f"only {row['samples']:,} of {budget:,} samples" if is_short else ""


def _listed(scores: Iterable[float]) -> str:
    return " ".join(f"{score:.3f}" for score in scores)


def differences(recipes: Sequence[Recipe], tasks: Sequence[Task]) -> Table:
    rows = []
    for task, a, b in _pairs(recipes, tasks):
        sides = [[run.scores[task] for run in one.finished[task]] for one in (a, b)]
        count = min(len(score.openings) for side in sides for score in side)
        ours, theirs = (np.array([score.score for score in side]) for side in sides)
        first, second = (np.mean([one.openings[:count] for one in side], 0) for side in sides)
        half = margin(ours, theirs, first - second)
        rows.append(_verdict(a, b, str(task), ours.mean() - theirs.mean(), half, even=0))
    remark = "Welch's interval over the seeds, widened by the chance in the openings."
    return Table("differences", "Differences", remark, rows, "Difference", "minus", even=0)


def aggregates(recipes: Sequence[Recipe], tasks: Sequence[Task]) -> list[Table]:
    """Over `tasks`, on which each recipe has runs."""
    strata = {recipe.name: _strata(recipe, tasks) for recipe in recipes}
    keys = "mean", "ci95"
    iqms = [
        {"recipe": name, **dict(zip(keys, bootstrap(iqm, own), strict=True))}
        for name, own in strata.items()
    ]
    odds = [
        {"a": a, "b": b, **dict(zip(keys, bootstrap(improvement, ours + theirs), strict=True))}
        for (a, ours), (b, theirs) in itertools.combinations(strata.items(), 2)
    ]
    remark = f"Over {len(tasks)} tasks. The bootstrap interval is too narrow with few seeds."
    return [
        Table("iqm", "Interquartile mean", remark, iqms, "IQM"),
        Table("improvement", "Probability of improvement", remark, odds, "Probability", "over"),
    ]


def _strata(recipe: Recipe, tasks: Sequence[Task]) -> list[Array]:
    """For each set of games, the scores [runs, opponents]."""
    strata = []
    for games in dict.fromkeys(task.games for task in tasks):
        own = [task for task in tasks if task.games == games]
        runs = recipe.finished[own[0]]
        strata.append(np.array([[run.scores[task].score for task in own] for run in runs]))
    return strata


def cross_play(recipes: Sequence[Recipe], tasks: Sequence[Task], games: int) -> Table:
    """On the games of each task. Its opponent takes no part."""
    pairs = {(task.games, a, b): task for task, a, b in _pairs(recipes, tasks)}
    if not pairs:
        raise InputError("--cross-play needs finished runs of two recipes on the same task")
    rows = []
    with output.progress_bar() as show:
        for (where, a, b), task in pairs.items():
            options = dict(task.options)
            game = find_game(options.pop("game"))
            check_options(game, options)
            options |= {"game": game.name, "games": games, "suite": False, "workers": None}
            ours, theirs = ([run.spec for run in one.finished[task]] for one in (a, b))
            played = [tron_agents.evaluate(spec, theirs, **options) for spec in ours]
            for result in played:
                check_faults(result)
                output.warn(result.facts)
            scores = np.array([[one.openings for one in result.opponents] for result in played])
            half = margin(scores.mean((1, 2)), scores.mean((0, 2)), scores.mean((0, 1)) - 0.5)
            row = _verdict(a, b, where, scores.mean(), half, even=0.5)
            row["faults"] = sum(one.faults for result in played for one in result.opponents)
            rows.append(row | {"opponent_faults": sum(sum(one.opponent_faults) for one in played)})
            show("cross-play", len(rows), len(pairs))
    remark = "Each run of the first recipe plays each of the second. The interval is over both."
    return Table("cross_play", "Cross-play", remark, sorted(rows, key=lambda row: row["task"]))


def _pairs(
    recipes: Sequence[Recipe], tasks: Sequence[Task]
) -> Iterator[tuple[Task, Recipe, Recipe]]:
    for task in tasks:
        for a, b in itertools.combinations([one for one in recipes if task in one.finished], 2):
            yield task, a, b


def _verdict(a: Recipe, b: Recipe, task: str, mean: float, half: float | None, even: float) -> Row:
    row = {"a": a.name, "b": b.name, "task": task, "mean": float(mean)}
    if half is None:
        return row | {"ci95": None, "verdict": "needs two seeds of each"}
    better = a if mean > even else b
    verdict = f"{better.name} is better" if abs(mean - even) > half else "no clear difference"
    ci95 = max(2 * even - 1, mean - half), min(1, mean + half)
    return row | {"ci95": ci95, "verdict": verdict}
