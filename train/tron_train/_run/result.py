"""`Result`: what `train` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tron_agents
from tron_agents._networks.checkpoint import RESULTS


@dataclass(frozen=True)
class Result:
    """A finished training run.

    Attributes:
        folder: The run's folder, which is also the spec of its agent.
        config: The recipe, with all defaults filled in. With stages it has the keys that they
            share, and under "stages" the whole recipe of each.
        samples: The decisions, positions or games that it trained on.
        seconds: The time spent training, without evaluations.
        history: Up to 1,000 evenly spaced updates, and all evaluations. Each row has "samples",
            "seconds", and the keys of `metrics.csv`, such as "score/OPPONENT".
        evaluation: The final matches. With a task it is a `TaskResult`, which has the `score`.
    """

    folder: Path
    config: dict[str, Any]
    samples: int
    seconds: float
    history: list[dict[str, float]]
    evaluation: tron_agents.Evaluation

    def to_dict(self) -> dict[str, Any]:
        """The content of `results.json`.

        Returns:
            The keys of `Evaluation.to_dict`, with "samples", "seconds", "config", and the
                file's "format" and "version".
        """
        run = {"samples": self.samples, "seconds": self.seconds, "config": self.config}
        return {**RESULTS.header, **self.evaluation.to_dict(), **run}
