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

import torch
from torch.utils.tensorboard import SummaryWriter

import tron_agents
from tron_env import InputError
from tron_env._files import write_atomically
from tron_train import _checkpoint, _config, _folder
from tron_train._checkpoint import Checkpoint, Description, Needs, Standing
from tron_train._config import Config
from tron_train._policy import Policy
from tron_train._ppo import Ppo

_HISTORY_ROWS = 500  # TensorBoard gets every update; the checkpoint keeps about this many.

# Called with a task, how much of it is done, its size, and the latest scores.
Progress = Callable[[str, int, int, Mapping[str, float]], object]


@dataclass(frozen=True)
class Result:
    folder: Path
    config: dict[str, Any]
    samples: int
    seconds: float
    history: list[dict[str, float]]  # figures and scores, each row with its "samples"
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
    try:
        run = _Run(settings, folder, progress or (lambda *_: None))
    except InputError as error:
        raise InputError(f"{os.fspath(config)}: {error}") from None
    with _folder.claim(folder, settings, resume) as checkpoint:
        run.learn(checkpoint)
        return run.finish()


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, RuntimeError, NotImplementedError):
        raise InputError(f"device {name!r} is not available here; use 'auto' or 'cpu'") from None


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
        self._learner = Ppo(config, _device(config.device))
        self._learner.rollouts.restart(config.seed)
        env = self._learner.rollouts.env
        self._needs = Needs(
            game=env.game,
            observation=env._view.observation,
            actions=env._view.actions,
            network=config.network,
            example=env.position(0).to_text(),
        )
        for spec in [*config.evaluation.against, *config.evaluation.final_against]:
            tron_agents.make(spec)
        self._evaluate(["random"], games=1)
        self._samples = self._updates = 0
        self._seconds, self._history = 0.0, list[dict[str, float]]()

    def learn(self, checkpoint: Checkpoint | None) -> None:
        config = self._config
        if checkpoint is None:
            self._save()  # From here on the folder is a run that can be resumed.
        else:
            self._restore(checkpoint)
        logs = SummaryWriter(str(self._folder / "tensorboard"), purge_step=self._samples + 1)
        saved_at, scores = time.monotonic(), dict[str, float]()
        with logs, _deferred_interrupt() as interrupted:
            if not self._history and config.evaluation.times:
                scores = self._log(logs, {}, evaluate=True, keep=True)
            while self._samples < config.samples and not interrupted.is_set():
                scores = self._update(logs) or scores
                self._progress("training", self._samples, config.samples, scores)
                if time.monotonic() - saved_at >= config.checkpoint_seconds:
                    self._save()
                    saved_at = time.monotonic()
            self._save()
        if interrupted.is_set():
            raise KeyboardInterrupt

    def finish(self) -> Result:
        plan = self._config.evaluation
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

    def _restore(self, checkpoint: Checkpoint) -> None:
        """Games that were under way are not stored: new ones begin, from seeds not used before."""
        checkpoint.restore(self._learner.network, self._learner.optimizer)
        standing = checkpoint.description.standing
        self._samples, self._updates = standing.samples, standing.updates
        self._seconds, self._history = standing.seconds, list(standing.history)
        seed = self._config.seed + (self._updates << 32)
        torch.manual_seed(seed)
        self._learner.rollouts.restart(seed)

    def _update(self, logs: SummaryWriter) -> dict[str, float]:
        """Learn once and log it. Returns the scores, if an evaluation was due."""
        config, before, began = self._config, self._samples, time.monotonic()
        samples, figures = self._learner.update(before / config.samples)
        weights = torch.stack([p.detach().abs().max() for p in self._learner.network.parameters()])
        if not all(map(math.isfinite, [*figures.values(), weights.max().item()])):
            raise InputError(
                f"{self._folder}: the loss stopped being finite after {before:,} samples; the last "
                "checkpoint is intact. Try a lower ppo.learning_rate"
            )
        seconds = time.monotonic() - began
        self._samples, self._updates = before + samples, self._updates + 1
        self._seconds += seconds
        figures["samples_a_second"] = samples / seconds

        def passed_one_of(marks: int) -> bool:
            return self._samples * marks // config.samples > before * marks // config.samples

        due = passed_one_of(config.evaluation.times)
        return self._log(logs, figures, evaluate=due, keep=due or passed_one_of(_HISTORY_ROWS))

    def _log(
        self, logs: SummaryWriter, figures: dict[str, float], evaluate: bool, keep: bool
    ) -> dict[str, float]:
        plan, scores = self._config.evaluation, {}
        if evaluate:
            scores = {s.name: s.score for s in self._evaluate(plan.against, plan.games).opponents}
        row = {f"train/{name}": value for name, value in figures.items()}
        row |= {f"score/{name}": score for name, score in scores.items()}
        for name, value in row.items():
            logs.add_scalar(name, value, self._samples)
        if keep:
            self._history.append({"samples": float(self._samples), **row})
        return scores

    def _evaluate(
        self, against: list[str], games: int, progress: Callable[[int, int], object] | None = None
    ) -> tron_agents.Evaluation:
        """On fair openings of the maps that it trains on."""
        agent, env = Policy(self._learner.network, self._needs), self._config.env
        agent.name = str(self._folder)
        return tron_agents.evaluate(
            agent,
            against,
            game=env.game,
            games=games,
            suite=False,
            progress=progress,
            **env.options,
        )

    def _save(self) -> None:
        standing = Standing(
            samples=self._samples,
            updates=self._updates,
            seconds=self._seconds,
            history=self._history,
        )
        config = self._config.model_dump(mode="json")
        description = Description(needs=self._needs, config=config, standing=standing)
        path = self._folder / _checkpoint.FILE_NAME
        try:
            _checkpoint.save(path, description, self._learner.network, self._learner.optimizer)
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}; the last checkpoint is intact, so mend that and resume"
            ) from None
