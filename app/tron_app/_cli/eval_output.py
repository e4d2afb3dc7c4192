"""The output of `tron eval`: each agent's results, and their mean across agents."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tron_agents import Evaluation, Regret, Score
from tron_agents._internal import t_975
from tron_app import _output as output


def across(scores: Sequence[Score]) -> dict[str, Any]:
    """One row for several runs against one opponent. Each run is one sample of Student's interval,
    which is never narrower than the runs' own, since they played the same openings.
    """
    means = np.array([score.score for score in scores])
    half = t_975(len(means) - 1) * means.std(ddof=1) / np.sqrt(len(means))
    low, high = np.mean([score.ci95 for score in scores], axis=0)
    counts = ("wins", "draws", "losses", "faults")
    return {
        "name": scores[0].name,
        **{count: sum(getattr(score, count) for score in scores) for count in counts},
        "score": means.mean(),
        "ci95": (max(0.0, min(low, means.mean() - half)), min(1.0, max(high, means.mean() + half))),
    }


def print_evaluations(
    results: Sequence[Evaluation], regrets: Sequence[Regret | None], as_json: bool
) -> None:
    first = results[0]
    columns = zip(*(result.opponents for result in results), strict=True)
    rows = list(map(across, columns)) if len(results) > 1 else []
    if as_json:
        runs = [
            {**result.to_dict(), "regret": regret and regret.to_dict()}
            for result, regret in zip(results, regrets, strict=True)
        ]
        together = {**first.facts, "games": first.games, "opponents": rows, "runs": runs}
        output.print_json(together if rows else runs[0])
        for result in results:
            output.warn(result.facts)
        return
    for result, regret in zip(results, regrets, strict=True):
        output.print_evaluation(result)
        if regret:
            output.write(str(regret))
    if rows:
        output.print_table(
            f"Across the {len(results)} agents",
            ("Against", "Mean score", "95% interval"),
            [(row["name"], *output.with_interval(row["score"], row["ci95"])) for row in rows],
        )
