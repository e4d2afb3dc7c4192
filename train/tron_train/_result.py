"""`Result`: what `train` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tron_agents


@dataclass(frozen=True)
class Result:
    """A finished training run.

    Attributes:
        folder: The run's folder, which is also the spec of its agent.
        config: The recipe, with all defaults filled in.
        samples: The decisions, positions or games that it trained on.
        seconds: The time spent training, without evaluations.
        history: About 500 evenly spaced updates, and all evaluations. Each row has "samples",
            "seconds", and the keys of `metrics.csv`, such as "score/OPPONENT".
        evaluation: The final matches.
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
            The keys of `Evaluation.to_dict`, with "samples", "seconds" and "config".
        """
        run = {"samples": self.samples, "seconds": self.seconds, "config": self.config}
        return {**self.evaluation.to_dict(), **run}
