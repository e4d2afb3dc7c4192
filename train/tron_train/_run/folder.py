"""`RunFolder`: all that a run writes. Nothing that a user has there is replaced."""

import contextlib
import dataclasses
import itertools
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import tron_agents
from tron_agents import Evaluation, TaskResult
from tron_agents._networks.checkpoint import (
    FILE_NAME,
    Checkpoint,
    Metadata,
    TrainState,
    Tuned,
    save_checkpoint,
)
from tron_agents._networks.spec import ModelSpec
from tron_env import InputError
from tron_env._util.errors import short_repr
from tron_env._util.files import locked, write_atomically
from tron_train._algorithm import Metrics, Tensors
from tron_train._config.recipe import Recipe
from tron_train._run.logger import Logger
from tron_train._run.result import Result

AGENT_FILE = "agent.safetensors"
Plays = ModelSpec | Tuned | None
_HISTORY_ROWS = 500  # The logs get every row; the checkpoint keeps up to twice this many.


class RunFolder:
    """Entering it reads the run that is there, and `begin` is the first to write.

    Attributes:
        stored: The checkpoint to resume from, if any.
        totals: The samples, updates and seconds so far.
        stage_ends: The same at the end of each finished stage.
    """

    def __init__(self, path: Path, resume: bool) -> None:
        self.path = path
        self.stored: Checkpoint | None = None
        self.totals = TrainState()
        self.stage_ends: list[TrainState] = []
        self.history: list[Metrics] = []
        self._resume = resume
        self._resources = contextlib.ExitStack()

    def __enter__(self) -> Self:
        if os.path.exists(self.path / FILE_NAME):
            with self._resources as resources:
                resources.enter_context(locked(self.path))
                self._read()
                self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def begin(self, recipe: Recipe, agents: dict[str, str], plays: Plays, tensors: Tensors) -> None:
        """From here on the folder is a run with this recipe, which can be resumed."""
        self._recipe = recipe
        self._config = recipe.to_json()
        self._agents = agents
        if not self.stored:
            self._resources.enter_context(locked(self.path))
            if any(not path.name.startswith(".") for path in self.path.iterdir()):
                raise InputError(
                    f"{self.path}: it holds files but no checkpoint; use another --out"
                )
            self.save(plays, tensors)
        self._logger = Logger(self.path, self._standing(self.history))
        self._resources.callback(self._logger.close)

    def advance(self, samples: int, seconds: float) -> None:
        """Count one update."""
        self.totals = TrainState(
            samples=self.totals.samples + samples,
            updates=self.totals.updates + 1,
            seconds=self.totals.seconds + seconds,
        )

    def checked(self, metrics: Mapping[str, Any]) -> Metrics:
        """As floats. One that is not finite, such as a mean of nothing, was not measured."""
        row = {}
        for name, value in metrics.items():
            try:
                row[name] = float(value.item() if hasattr(value, "item") else value)
            except (TypeError, ValueError, RuntimeError):
                raise InputError(
                    f"the metric {name} is {short_repr(value)}, not a number"
                ) from None
        return {name: value for name, value in row.items() if math.isfinite(value)}

    def log(self, metrics: Mapping[str, float]) -> Metrics:
        """Add a row at the current totals, and return its metrics by their full names."""
        row = {k if "/" in k else f"train/{k}": float(value) for k, value in metrics.items()}
        totals = self.totals
        self._logger.log(totals.samples, totals.seconds, row)
        self.history.append({"samples": float(totals.samples), "seconds": totals.seconds, **row})
        if totals.updates % _HISTORY_ROWS == 0 and totals.updates > _HISTORY_ROWS:
            self.history = _thinned(self.history)
        return row

    def save(self, plays: Plays, tensors: Tensors) -> None:
        self._write(self.path / FILE_NAME, self.history, plays, tensors)

    def save_agent(self, path: Path, plays: Plays, tensors: Tensors) -> None:
        if plays:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._write(path, [], plays, tensors)

    def keep(self, plays: Plays, tensors: Tensors) -> None:
        """One of `keep_checkpoints`. The names sort by their samples."""
        name = f"checkpoints/{self.totals.samples:012}.safetensors"
        self.save_agent(self.path / name, plays, tensors)

    def finish(self, evaluation: Evaluation) -> Result:
        totals = self.totals
        if isinstance(evaluation, TaskResult):
            budget = tron_agents.task(evaluation.task).budget_of(totals.samples)
            teacher = self._recipe.has_teacher()
            evaluation = dataclasses.replace(evaluation, budget=budget, teacher=teacher)
        result = Result(
            self.path, self._config, totals.samples, totals.seconds, self.history, evaluation
        )
        write_atomically(self.path / "results.json", json.dumps(result.to_dict()).encode())
        return result

    def not_finite(self, what: str) -> InputError:
        return InputError(
            f"{self.path}: {what} stopped being finite after {self.totals.samples:,} samples; the "
            "last checkpoint is intact. Check the network's logits and value for NaN, or try a "
            "lower learning_rate"
        )

    def _read(self) -> None:
        if not self._resume:
            raise InputError(
                f"{self.path}: it holds a run already; add --resume, or use another --out"
            )
        self.stored = Checkpoint(self.path)
        state = self.stored.metadata.standing
        self.totals = state.model_copy(update={"history": [], "stage_ends": []})
        self.stage_ends = list(state.stage_ends)
        self.history = list(state.history)

    def _standing(self, history: list[Metrics]) -> TrainState:
        return self.totals.model_copy(update={"history": history, "stage_ends": self.stage_ends})

    def _write(self, path: Path, history: list[Metrics], plays: Plays, tensors: Tensors) -> None:
        standing = self._standing(history)
        metadata = Metadata(
            plays=plays,
            config=self._config,
            agents=self._agents,
            named=self._recipe.named,
            standing=standing,
        )
        if not metadata.allows(tensors):
            raise self.not_finite("the weights")
        save_checkpoint(path, metadata, tensors)


def crossed(intervals: int, before: float, after: float) -> bool:
    """Whether progress passed the end of one of so many equal intervals."""
    return int(after * intervals) > int(before * intervals)


def _thinned(history: list[Metrics]) -> list[Metrics]:
    """All evaluations, and rows that are evenly spaced in samples."""
    total = history[-1]["samples"] or 1
    return history[:1] + [
        row
        for before, row in itertools.pairwise(history)
        if crossed(_HISTORY_ROWS, before["samples"] / total, row["samples"] / total)
        or any(key.startswith("score/") for key in row)
    ]
