"""The output of `tron report`: in the terminal, as a page, and as files for a paper."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from tron_app import _output as output
from tron_app._reports import charts, tables
from tron_app._reports.export import to_csv, to_latex
from tron_app._reports.recipes import differing_settings, recipes_of
from tron_app._reports.runs import Run
from tron_app._reports.tables import Row
from tron_app._templates import render

_OWN_COLUMNS = "samples", "teacher"


class Comparison:
    """With `cross_play`, it plays so many games between each two runs of different recipes."""

    def __init__(self, runs: Sequence[Run], cross_play: int | None = None) -> None:
        self._recipes = recipes = recipes_of(runs)
        self._colours = {recipe.name: recipe.colour for recipe in recipes}
        self._settings = differing_settings(recipes)
        self._tasks = tasks = list(dict.fromkeys(task for run in runs for task in run.scores))
        self._warnings = list(dict.fromkeys(text for one in recipes for text in one.warnings()))
        means = tables.means(recipes, tasks)
        found = [means, tables.references(means), tables.differences(recipes, tasks)]
        scored = [recipe for recipe in recipes if recipe.finished]
        common = [task for task in tasks if all(recipe.has_all(task) for recipe in scored)]
        if len(common) > 1:
            found += tables.aggregates(scored, common)
            if common != tasks or len({len(one.finished[t]) for one in scored for t in common}) > 1:
                self._warnings.append(
                    f"some runs are missing, so the IQM has {len(common)} of the {len(tasks)} "
                    "tasks, each weighted by its runs"
                )
        if cross_play is not None:
            found.append(tables.cross_play(recipes, tasks, cross_play))
        self._tables = [table for table in found if table.rows]
        self._data = {"scores": self._scores(), **{table.name: table.rows for table in found}}

    def print(self, as_json: bool) -> None:
        if as_json:
            output.print_json({**self._data, "warnings": self._warnings})
        for table in [] if as_json else self._tables:
            for task, rows in table.by_task().items():
                title = f"{table.title}: {task}" if task else f"{table.title}. {table.remark}"
                output.print_table(title, table.columns, map(table.texts, rows))
        output.warn({"warnings": self._warnings})

    def page(self) -> str:
        curves = defaultdict[str, dict[str, charts.Chart]](dict)
        for games, title, figure, _ in self._curves():
            curves[games][title] = charts.Chart(charts.svg(figure), {})
        return render(
            "comparison.html",
            title="Runs compared",
            recipes=self._recipes,
            colours=self._colours,
            settings={"Runs": [len(recipe.runs) for recipe in self._recipes], **self._settings},
            warnings=self._warnings,
            tables=self._tables,
            curves=curves,
        )

    def files(self) -> Iterator[tuple[str, bytes]]:
        for name, rows in self._data.items():
            if flat := list(map(_flat, rows)):
                yield f"{name}.csv", to_csv([list(flat[0]), *(list(row.values()) for row in flat)])
        for table in self._tables:
            groups = table.by_task()
            texts = {task: map(table.texts, rows) for task, rows in groups.items()}
            yield f"{table.name}.tex", to_latex(table.columns, texts)
            for k, (task, rows) in enumerate(groups.items(), 1):
                points = [self._point(table.texts(row)[0], row) for row in rows]
                figure = charts.intervals(points, table.measure, table.even)
                yield f"{table.name}-{k}.pdf", charts.pdf(figure, f"{table.title}\n{task}".strip())
        for k, (games, title, figure, legend) in enumerate(self._curves(), 1):
            name = re.sub(r"\W+", "-", title, flags=re.ASCII)[:60]
            yield f"curve-{k}-{name}.pdf", charts.pdf(figure, f"{title}\n{games}", legend)

    def _point(self, name: str, row: Row) -> charts.Point:
        label = f"{name} ({row['note']})" if row.get("note") else name
        return charts.Point(label, self._colours.get(name), row["mean"], row["ci95"])

    def _scores(self) -> list[Row]:
        """The tidy table: a row for each run and task."""
        return [
            {"recipe": recipe.name, "task": str(task), "opponent": task.opponent, "run": run.name}
            | {"seed": run.config.get("seed"), "samples": run.standing.samples}
            | {"teacher": run.teacher}
            | {"score": score.score, "ci95": score.ci95, "games": score.games}
            | {key: values[k] for key, values in self._settings.items() if key not in _OWN_COLUMNS}
            for task in self._tasks
            for k, recipe in enumerate(self._recipes)
            for run in recipe.finished.get(task, [])
            for score in [run.scores[task]]
        ]

    def _curves(self) -> Iterator[tuple[str, str, Figure, list[str]]]:
        """Each chart's games, title, figure and legend. Scores come first."""
        lines = defaultdict(list)
        for recipe in self._recipes:
            for key, band in recipe.bands.items():
                lines[key].append(charts.Line(recipe.name, recipe.colour, band))
        for measure, task in sorted(lines, key=lambda key: key[0] != "score"):
            own = lines[measure, task]
            title = f"{measure}/{task.opponent}" if task.opponent else measure
            yield task.games, title, charts.bands(own, measure == "score"), [k.name for k in own]


def _flat(row: Row) -> Row:
    low, high = row["ci95"] or (None, None)
    return {k: v for k, v in row.items() if k != "ci95"} | {"ci95_low": low, "ci95_high": high}
