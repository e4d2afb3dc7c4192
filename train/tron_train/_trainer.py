"""A training run: updates, writer, evaluations and checkpoints."""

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
from tron_env._internal import error_context, expand_path, file_errors, write_atomically
from tron_train import _config, _run_dir
from tron_train._algorithm import Algorithm, Metrics, make_agent
from tron_train._cmaes import Evolution
from tron_train._config import START, Config
from tron_train._imitation.algorithm import ExpertIteration, Imitation, Labelling
from tron_train._ppo.algorithm import Ppo

_ALGORITHMS: dict[str, Callable[[Config, Path], Algorithm]] = {
    "ppo": Ppo,
    "league": Ppo,
    "teacher": Labelling,
    "imitation": Imitation,
    "expert": ExpertIteration,
    "evolution": Evolution,
}
_AGENT_FILE = "agent.safetensors"
_HISTORY_ROWS = 500  # TensorBoard gets every update; the checkpoint keeps about this many.

# Called with a task, how much of it is done, its size, and the latest scores.
Progress = Callable[[str, int, int, Mapping[str, float]], object]


@dataclass(frozen=True)
class Result:
    """A finished training run.

    Attributes:
        folder: The run's folder, which is also the spec of its agent.
        config: The recipe, with all defaults filled in.
        samples: The decisions, positions or games that it trained on.
        seconds: The time spent training, without evaluations.
        history: About 500 evenly spaced updates, and all evaluations. Each row has "samples",
            "seconds", metrics as "train/NAME" and scores as "score/OPPONENT".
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


def train(
    config: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Train an agent by a recipe, and evaluate it.

    Args:
        config: A TOML file, or the name of a shipped recipe.
        out: The run's folder, by default `runs/<the recipe's name>`.
        resume: Whether to continue from the checkpoint in `out`, if there is one.
        overrides: Values under dotted keys, such as `{"ppo.epochs": 4}`.
        progress: Called as `progress(task, done, total, scores)` after each update, and during
            the final evaluation.

    Returns:
        The run's curves and its final evaluation.

    Raises:
        InputError: If the recipe is invalid, if `out` holds another run, if a file cannot be
            written, or if the loss is not finite. The last checkpoint is intact then.
        KeyboardInterrupt: On Ctrl-C or SIGTERM, after a checkpoint is saved.
    """
    recipe = _config.load(config, overrides or {})
    folder = Path("runs", Path(config).stem) if out is None else expand_path(out)
    with error_context(os.fspath(config)):
        trainer = _Trainer(recipe, folder, progress or (lambda *_: None))
    with contextlib.ExitStack() as stack:
        if recipe.ray:
            stack.enter_context(connected(recipe.ray, recipe.workers))
        checkpoint = stack.enter_context(_run_dir.claim(folder, recipe, resume))
        with file_errors(folder, "the last checkpoint is intact: fix the cause and resume"):
            trainer.learn(checkpoint)
            return trainer.finish()


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM only sets the event, so that an update is never cut in half."""
    interrupted = threading.Event()

    def handle(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handle) for n in (signal.SIGINT, signal.SIGTERM) if main}
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Trainer:
    def __init__(self, config: Config, folder: Path, progress: Progress) -> None:
        """Check all that can be checked, before the folder is touched and time is spent."""
        self._config = config
        self._folder = folder
        self._progress = progress
        if config.threads:
            torch.set_num_threads(config.threads)
        torch.manual_seed(config.seed)
        self._algorithm = _ALGORITHMS[config.method](config, folder)
        self._initial_agent = self._algorithm.agent()
        self._initial_agent.name = START
        for spec in {*config.evaluation.against, *config.evaluation.final_against} - {START}:
            make_agent(spec, self._algorithm.sample_env)
        self._evaluate(["random"], games=1)
        self._samples = self._updates = 0
        self._seconds = 0.0
        self._history: list[Metrics] = []

    def learn(self, checkpoint: Checkpoint | None) -> None:
        config = self._config
        if checkpoint is None:
            self._save()  # From here on the folder is a run that can be resumed.
        else:
            self._restore(checkpoint)
        seed = config.seed + (self._updates << 32)  # A resumed run plays new games.
        torch.manual_seed(seed)
        self._algorithm.reset(seed)
        writer = SummaryWriter(str(self._folder / "tensorboard"), purge_step=self._samples + 1)
        saved_at = time.monotonic()
        scores = Metrics()
        with writer, _deferred_interrupt() as interrupted:
            if not self._history and config.evaluation.times:
                scores = self._log(writer, {}, evaluate=True, keep=True)
            while self._fraction_done() < 1 and not interrupted.is_set():
                scores = self._update(writer) or scores
                self._progress("training", int(1000 * self._fraction_done()), 1000, scores)
                if time.monotonic() - saved_at >= config.checkpoint_seconds:
                    self._save()
                    saved_at = time.monotonic()
            self._save()
        if interrupted.is_set():
            raise KeyboardInterrupt

    def finish(self) -> Result:
        plan = self._config.evaluation
        if self._algorithm.agent_spec():
            weights = {
                k: v for k, v in self._algorithm.state_dict().items() if k.startswith(WEIGHTS)
            }
            save_checkpoint(self._folder / _AGENT_FILE, self._metadata([]), weights)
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

    def _fraction_done(self) -> float:
        """The fraction of the samples, or of the time, that is used up."""
        config = self._config
        return max(self._samples / config.samples, self._seconds / (config.seconds or math.inf))

    def _restore(self, checkpoint: Checkpoint) -> None:
        self._algorithm.restore(checkpoint)
        state = checkpoint.metadata.standing
        self._samples = state.samples
        self._updates = state.updates
        self._seconds = state.seconds
        self._history = list(state.history)

    def _update(self, writer: SummaryWriter) -> Metrics:
        """Learn once and log it. Returns the scores, if an evaluation was due."""
        before = self._fraction_done()
        start = time.monotonic()
        samples, metrics = self._algorithm.update(self._updates, before)
        if not all(map(math.isfinite, metrics.values())):
            raise self._not_finite()
        seconds = time.monotonic() - start
        self._samples += samples
        self._updates += 1
        self._seconds += seconds
        metrics["samples_a_second"] = samples / seconds

        def crossed(intervals: int) -> bool:
            return int(self._fraction_done() * intervals) > int(before * intervals)

        due = crossed(self._config.evaluation.times)
        return self._log(writer, metrics, evaluate=due, keep=due or crossed(_HISTORY_ROWS))

    def _log(self, writer: SummaryWriter, metrics: Metrics, evaluate: bool, keep: bool) -> Metrics:
        plan = self._config.evaluation
        scores = {}
        if evaluate:
            scores = {s.name: s.score for s in self._evaluate(plan.against, plan.games).opponents}
        row = {f"train/{name}": float(value) for name, value in metrics.items()}
        row |= {f"score/{name}": score for name, score in scores.items()}
        for name, value in row.items():
            writer.add_scalar(name, value, self._samples)
        if keep:
            self._history.append({"samples": float(self._samples), "seconds": self._seconds, **row})
        return scores

    def _evaluate(
        self, against: list[str], games: int, progress: Callable[[int, int], object] | None = None
    ) -> tron_agents.Evaluation:
        agent = self._algorithm.agent()
        agent.name = str(self._folder)
        opponents = [self._initial_agent if name == START else name for name in against]
        return self._algorithm.evaluate(agent, opponents, games, progress=progress)

    def _metadata(self, history: list[Metrics]) -> Metadata:
        state = TrainState(
            samples=self._samples, updates=self._updates, seconds=self._seconds, history=history
        )
        config = self._config.model_dump(mode="json")
        return Metadata(plays=self._algorithm.agent_spec(), config=config, standing=state)

    def _save(self) -> None:
        tensors = self._algorithm.state_dict()
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise self._not_finite()
        path = self._folder / FILE_NAME
        save_checkpoint(path, self._metadata(self._history), tensors)

    def _not_finite(self) -> InputError:
        return InputError(
            f"{self._folder}: the loss stopped being finite after {self._samples:,} samples; the "
            "last checkpoint is intact. Try a lower learning_rate"
        )
