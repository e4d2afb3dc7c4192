"""The mean score of several runs, with its interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_agents import Score
from tron_agents._arena.stats.intervals import t_975
from tron_agents._tasks.task import PANEL


@dataclass(frozen=True)
class FinalScore(Score):
    opponent_faults: int = 0


def panel_score(result: Mapping[str, Any]) -> FinalScore:
    """A task's score as that against one opponent, from `TaskResult.to_dict`."""
    counts = "wins", "draws", "losses", "faults", "opponent_faults"
    totals: dict[str, Any] = {
        count: sum(row[count] for row in result["opponents"]) for count in counts
    }
    own = {key: result[key] for key in ("score", "ci95", "openings")}
    return FinalScore(PANEL, errors=(), **own, **totals)


def across(scores: Sequence[Score]) -> dict[str, Any]:
    """One row for several runs against one opponent. Each run is one sample of Student's interval,
    which is never narrower than the runs' own, since they played the same openings.
    """
    means = np.array([score.score for score in scores])
    runs = len(means)
    half = t_975(runs - 1) * means.std(ddof=1) / np.sqrt(runs) if runs > 1 else 0
    low, high = np.mean([score.ci95 for score in scores], axis=0)
    counts = ("wins", "draws", "losses", "faults")
    return {
        "name": scores[0].name,
        **{count: sum(getattr(score, count) for score in scores) for count in counts},
        "score": means.mean(),
        "ci95": (max(0.0, min(low, means.mean() - half)), min(1.0, max(high, means.mean() + half))),
    }
