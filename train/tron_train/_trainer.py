"""A training run: updates, logs, evaluations and checkpoints."""

import contextlib
import json
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

import tron_agents
from tron_agents._internal import connected
from tron_agents._internal.storage import (
    FILE_NAME,
    WEIGHTS,
    Checkpoint,
    Metadata,
    TrainState,
    save_checkpoint,
)
from tron_env import InputError
from tron_env._internal import error_context, file_errors, write_atomically
from tron_train import _config, _run_dir
from tron_train._algorithm import Algorithm, Metrics
from tron_train._cmaes import Evolution
from tron_train._config import START, Config
from tron_train._imitation.algorithm import Expert, Imitation, Labelling
from tron_train._ppo.algorithm import Ppo

_METHODS: dict[str, Callable[[Config, Path], Algorithm]] = {
    "ppo": Ppo,
    "league": Ppo,
    "teacher": Labelling,
    "imitation": Imitation,
    "expert": Expert,
    "evolution": Evolution,
}
_AGENT_FILE = "agent.safetensors"
_HISTORY_ROWS = 500  # TensorBoard gets every update; the checkpoint keeps about this many.

# Called with a task, how much of it is done, its size, and the latest scores.
Progress = Callable[[str, int, int, Mapping[str, float]], object]


@dataclass(frozen=True)
class Result:
    folder: Path
    config: dict[str, Any]
    samples: int
    seconds: float
    history: list[dict[str, float]]  # figures and scores, each row with its "samples" and "seconds"
    evaluation: tron_agents.Evaluation

    def to_dict(self) -> dict[str, Any]:
        run = {"samples": self.samples, "seconds": self.seconds, "config": self.config}
        return {**self.evaluation.to_dict(), **run}


def train(
    config: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Run a TOML file or a shipped recipe in the folder `out`, by default `runs/<its name>`.

    `overrides` has dotted keys, such as `{"ppo.epochs": 4}`. Ctrl-C saves a checkpoint first.
    """
    settings = _config.load(config, overrides or {})
    folder = Path("runs", Path(config).stem) if out is None else Path(out)
    with error_context(os.fspath(config)):
        run = _Run(settings, folder, progress or (lambda *_: None))
    with contextlib.ExitStack() as stack:
        if settings.ray:
            stack.enter_context(connected(settings.ray, settings.workers))
        checkpoint = stack.enter_context(_run_dir.claim(folder, settings, resume))
        with file_errors(folder, "the last checkpoint is intact: mend it and resume"):
            run.learn(checkpoint)
            return run.finish()


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM only sets the event, so that an update is never cut in half."""
    asked = threading.Event()

    def handle(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handle) for n in (signal.SIGINT, signal.SIGTERM) if main}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Run:
    def __init__(self, config: Config, folder: Path, progress: Progress) -> None:
        """Check all that can be checked, before the folder is touched and time is spent."""
        self._config, self._folder, self._progress = config, folder, progress
        if config.threads:
            torch.set_num_threads(config.threads)
        torch.manual_seed(config.seed)
        self._method = _METHODS[config.method](config, folder)
        self._at_start = self._method.agent()
        self._at_start.name = START
        for spec in {*config.evaluation.against, *config.evaluation.final_against} - {START}:
            tron_agents.make(spec)
        self._evaluate(["random"], games=1)
        self._samples = self._updates = 0
        self._seconds, self._history = 0.0, list[Metrics]()

    def learn(self, checkpoint: Checkpoint | None) -> None:
        config = self._config
        if checkpoint is None:
            self._save()  # From here on the folder is a run that can be resumed.
        else:
            self._restore(checkpoint)
        seed = config.seed + (self._updates << 32)  # A resumed run plays new games.
        torch.manual_seed(seed)
        self._method.restart(seed)
        logs = SummaryWriter(str(self._folder / "tensorboard"), purge_step=self._samples + 1)
        saved_at, scores = time.monotonic(), Metrics()
        with logs, _deferred_interrupt() as interrupted:
            if not self._history and config.evaluation.times:
                scores = self._log(logs, {}, evaluate=True, keep=True)
            while self._done() < 1 and not interrupted.is_set():
                scores = self._update(logs) or scores
                self._progress("training", int(1000 * self._done()), 1000, scores)
                if time.monotonic() - saved_at >= config.checkpoint_seconds:
                    self._save()
                    saved_at = time.monotonic()
            self._save()
        if interrupted.is_set():
            raise KeyboardInterrupt

    def finish(self) -> Result:
        plan = self._config.evaluation
        if self._method.plays():
            weights = {k: v for k, v in self._method.tensors().items() if k.startswith(WEIGHTS)}
            save_checkpoint(self._folder / _AGENT_FILE, self._description([]), weights)
        evaluation = self._evaluate(
            plan.final_against or plan.against,
            plan.final_games,
            lambda done, total: self._progress("evaluating", done, total, {}),
        )
        config = self._config.model_dump(mode="json")
        result = Result(
            self._folder, config, self._samples, self._seconds, self._history, evaluation
        )
        write_atomically(self._folder / "results.json", json.dumps(result.to_dict()).encode())
        return result

    def _done(self) -> float:
        """The share of the samples, or of the time, that is used up."""
        config = self._config
        return max(self._samples / config.samples, self._seconds / (config.seconds or math.inf))

    def _restore(self, checkpoint: Checkpoint) -> None:
        self._method.restore(checkpoint)
        standing = checkpoint.description.standing
        self._samples, self._updates = standing.samples, standing.updates
        self._seconds, self._history = standing.seconds, list(standing.history)

    def _update(self, logs: SummaryWriter) -> Metrics:
        """Learn once and log it. Returns the scores, if an evaluation was due."""
        before, began = self._done(), time.monotonic()
        samples, figures = self._method.update(self._updates, before)
        if not all(map(math.isfinite, figures.values())):
            raise self._not_finite()
        seconds = time.monotonic() - began
        self._samples, self._updates = self._samples + samples, self._updates + 1
        self._seconds += seconds
        figures["samples_a_second"] = samples / seconds

        def passed_one_of(marks: int) -> bool:
            return int(self._done() * marks) > int(before * marks)

        due = passed_one_of(self._config.evaluation.times)
        return self._log(logs, figures, evaluate=due, keep=due or passed_one_of(_HISTORY_ROWS))

    def _log(self, logs: SummaryWriter, figures: Metrics, evaluate: bool, keep: bool) -> Metrics:
        plan, scores = self._config.evaluation, {}
        if evaluate:
            scores = {s.name: s.score for s in self._evaluate(plan.against, plan.games).opponents}
        row = {f"train/{name}": float(value) for name, value in figures.items()}
        row |= {f"score/{name}": score for name, score in scores.items()}
        for name, value in row.items():
            logs.add_scalar(name, value, self._samples)
        if keep:
            self._history.append({"samples": float(self._samples), "seconds": self._seconds, **row})
        return scores

    def _evaluate(
        self, against: list[str], games: int, progress: Callable[[int, int], object] | None = None
    ) -> tron_agents.Evaluation:
        agent = self._method.agent()
        agent.name = str(self._folder)
        rivals = [self._at_start if name == START else name for name in against]
        return self._method.evaluate(agent, rivals, games, progress=progress)

    def _description(self, history: list[Metrics]) -> Metadata:
        standing = TrainState(
            samples=self._samples, updates=self._updates, seconds=self._seconds, history=history
        )
        config = self._config.model_dump(mode="json")
        return Metadata(plays=self._method.plays(), config=config, standing=standing)

    def _save(self) -> None:
        tensors = self._method.tensors()
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise self._not_finite()
        path = self._folder / FILE_NAME
        save_checkpoint(path, self._description(self._history), tensors)

    def _not_finite(self) -> InputError:
        return InputError(
            f"{self._folder}: the loss stopped being finite after {self._samples:,} samples; the "
            "last checkpoint is intact. Try a lower learning_rate"
        )
