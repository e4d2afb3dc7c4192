"""A training run: updates, logs, evaluations and checkpoints."""

import contextlib
import json
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import torch

import tron_agents
from tron_agents._networks.checkpoint import (
    FILE_NAME,
    WEIGHTS,
    Checkpoint,
    Metadata,
    TrainState,
    save_checkpoint,
)
from tron_agents._networks.spec import ModelSpec
from tron_env import InputError
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.files import write_atomically
from tron_train import _run_dir
from tron_train._algorithm import Algorithm, Metrics
from tron_train._cmaes import Evolution
from tron_train._config import START, Config
from tron_train._imitation.algorithm import ExpertIteration, Imitation, Labelling
from tron_train._imitation.alphazero import AlphaZero
from tron_train._logger import Logger
from tron_train._ppo.episodes import OUTCOMES
from tron_train._ppo.parallel import Leader
from tron_train._result import Result
from tron_train._treestrap import TreeStrap

_ALGORITHMS: dict[str, Callable[[Config, Path], Algorithm]] = {
    "ppo": Leader,
    "league": Leader,
    "teacher": Labelling,
    "imitation": Imitation,
    "expert": ExpertIteration,
    "treestrap": TreeStrap,
    "alphazero": AlphaZero,
    "evolution": Evolution,
}
_CLOCKS = {"wall": time.monotonic, "cpu": time.process_time}
_HISTORY_ROWS = 500  # The logs get every update; the checkpoint keeps about this many.

# Called with a task, how much of it is done, its size, and the latest scores.
Progress = Callable[[str, int, int, Mapping[str, float]], object]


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


class Trainer:
    """Runs the stages of a recipe one after another, with one checkpoint and one log."""

    def __init__(self, config: Config, folder: Path, progress: Progress) -> None:
        """Check all that can be checked, before the folder is touched and time is spent."""
        self._config = config
        self._folder = folder
        self._progress = progress
        self._stages = config.stage_configs()
        self._totals = TrainState()
        self._stage_ends: list[TrainState] = []
        self._history: list[Metrics] = []
        self._notes: list[str] = []
        if config.threads:
            torch.set_num_threads(config.threads)
        self._algorithm = self._checked_stage(0)
        self._initial_agent = self._algorithm.agent()
        self._initial_agent.name = START
        for index in range(1, len(self._stages)):
            self._checked_stage(index)

    def learn(self, checkpoint: Checkpoint | None) -> None:
        if checkpoint is None:
            self._save()  # From here on the folder is a run that can be resumed.
        else:
            self._restore(checkpoint)
        logger = Logger(self._folder, self._metadata(self._history).standing)
        with contextlib.closing(logger), _deferred_interrupt() as interrupted:
            self._learn_stage(logger, interrupted)
            while len(self._stage_ends) + 1 < len(self._stages) and not interrupted.is_set():
                self._next_stage()
                self._learn_stage(logger, interrupted)
        if interrupted.is_set():
            raise KeyboardInterrupt

    def finish(self) -> Result:
        self._save_agent(self._folder / _run_dir.AGENT_FILE)
        plan = self._algorithm.config.evaluation
        evaluation = self._evaluate(
            plan.final_against or plan.against,
            plan.final_games,
            lambda done, total: self._progress("evaluating", done, total, {}),
        )
        evaluation.facts["warnings"] += dict.fromkeys(self._notes)
        config = self._config.model_dump(mode="json")
        totals = self._totals
        result = Result(
            self._folder, config, totals.samples, totals.seconds, self._history, evaluation
        )
        write_atomically(self._folder / "results.json", json.dumps(result.to_dict()).encode())
        return result

    def _new_algorithm(self, index: int, start_from: Path | None = None) -> Algorithm:
        config = self._stages[index]
        if start_from:
            config = config.model_copy(update={"start_from": str(start_from)})
        folder = self._folder / f"stages/{index}" if self._config.stages else self._folder
        torch.manual_seed(config.seed)
        return _ALGORITHMS[config.method](config, folder)

    def _checked_stage(self, index: int) -> Algorithm:
        with error_context(f"stages.{index}") if self._config.stages else contextlib.nullcontext():
            algorithm = self._new_algorithm(index)
            algorithm.check_evaluation()
            self._notes += algorithm.notes()
            if index:
                _check_same_network(self._algorithm, algorithm)
        return algorithm

    def _next_stage(self) -> None:
        self._algorithm.folder.mkdir(parents=True, exist_ok=True)
        weights = self._algorithm.folder / _run_dir.AGENT_FILE
        self._save_agent(weights)
        self._stage_ends.append(self._totals)
        self._algorithm = self._new_algorithm(len(self._stage_ends), weights)

    def _learn_stage(self, logger: Logger, interrupted: threading.Event) -> None:
        config = self._algorithm.config
        seed = config.seed + (self._totals.updates << 32)  # A resumed run plays new games.
        torch.manual_seed(seed)
        self._algorithm.reset(seed)
        saved_at = time.monotonic()
        scores = Metrics()
        if not self._history and not self._totals.updates and config.evaluation.times:
            scores = self._log(logger, {}, evaluate=True, keep=True)
        while self._stage_progress() < 1 and not interrupted.is_set():
            scores = self._update(logger) or scores
            self._progress("training", int(1000 * self._run_progress()), 1000, scores)
            if time.monotonic() - saved_at >= config.checkpoint_seconds:
                self._save()
                saved_at = time.monotonic()
        self._save()

    def _stage_start(self) -> TrainState:
        return self._stage_ends[-1] if self._stage_ends else TrainState()

    def _stage_progress(self) -> float:
        """The fraction of the stage's samples, or of its time, that is used up."""
        config = self._algorithm.config
        samples = self._totals.samples - self._stage_start().samples
        seconds = self._totals.seconds - self._stage_start().seconds
        return min(1, max(samples / config.samples, seconds / (config.seconds or math.inf)))

    def _run_progress(self) -> float:
        """The same for the whole run, in which each stage counts by its `samples`."""
        budgets = [stage.samples for stage in self._stages]
        index = len(self._stage_ends)
        return (sum(budgets[:index]) + self._stage_progress() * budgets[index]) / sum(budgets)

    def _restore(self, checkpoint: Checkpoint) -> None:
        state = checkpoint.metadata.standing
        self._totals = state.model_copy(update={"history": [], "stage_ends": None})
        self._stage_ends = list(state.stage_ends or [])
        self._history = list(state.history)
        if self._stage_ends:
            self._algorithm = self._new_algorithm(len(self._stage_ends))
        self._algorithm.restore(checkpoint)
        _run_dir.prune_kept(self._folder, state.samples, count=0)

    def _update(self, logger: Logger) -> Metrics:
        """Learn once and log it. Returns the scores, if an evaluation was due."""
        stage_before = self._stage_progress()
        run_before = self._run_progress()
        totals = self._totals
        clock = _CLOCKS[self._config.clock]
        start = clock()
        iteration = totals.updates - self._stage_start().updates
        samples, metrics = self._algorithm.update(iteration, stage_before)
        if not all(map(math.isfinite, metrics.values())):
            raise self._not_finite()
        seconds = max(clock() - start, 1e-9)
        self._totals = TrainState(
            samples=totals.samples + samples,
            updates=totals.updates + 1,
            seconds=totals.seconds + seconds,
        )
        metrics["samples_a_second"] = samples / seconds
        if self._config.stages:
            metrics["stage"] = len(self._stage_ends)

        if _crossed(self._config.keep_checkpoints, run_before, self._run_progress()):
            self._save_agent(_run_dir.kept_path(self._folder, self._totals.samples))
            _run_dir.prune_kept(self._folder, self._totals.samples, self._config.keep_checkpoints)
        times = self._algorithm.config.evaluation.times
        evaluate = _crossed(times, stage_before, self._stage_progress())
        keep = evaluate or _crossed(_HISTORY_ROWS, run_before, self._run_progress())
        return self._log(logger, metrics, evaluate, keep)

    def _log(self, logger: Logger, metrics: Metrics, evaluate: bool, keep: bool) -> Metrics:
        plan = self._algorithm.config.evaluation
        results = self._evaluate(plan.against, plan.games).opponents if evaluate else ()
        if evaluate:
            metrics = {**metrics, **self._algorithm.exploitability()}
        row = {k if "/" in k else f"train/{k}": float(value) for k, value in metrics.items()}
        for result in results:
            row[f"score/{result.name}"] = result.score
            counts = zip(OUTCOMES, (result.wins, result.draws, result.losses), strict=True)
            row |= {f"{outcome}/{result.name}": count / result.games for outcome, count in counts}
        totals = self._totals
        logger.log(totals.samples, totals.seconds, row)
        if keep:
            self._history.append(
                {"samples": float(totals.samples), "seconds": totals.seconds, **row}
            )
        return {result.name: result.score for result in results}

    def _evaluate(
        self, against: list[str], games: int, progress: Callable[[int, int], object] | None = None
    ) -> tron_agents.Evaluation:
        algorithm = self._algorithm
        agent = algorithm.agent()
        agent.name = str(self._folder)
        opponents = [self._initial_agent if name == START else name for name in against]
        return algorithm.evaluate(agent, opponents, games, progress=progress, **algorithm.held_out)

    def _metadata(self, history: list[Metrics]) -> Metadata:
        more = {"history": history, "stage_ends": self._stage_ends or None}
        state = self._totals.model_copy(update=more)
        config = self._config.model_dump(mode="json")
        return Metadata(plays=self._algorithm.agent_spec(), config=config, standing=state)

    def _save(self) -> None:
        self._write(self._folder / FILE_NAME, self._history, self._algorithm.state_dict())

    def _save_agent(self, path: Path) -> None:
        if self._algorithm.agent_spec():
            self._write(path, [], _weights(self._algorithm))

    def _write(self, path: Path, history: list[Metrics], tensors: Mapping[str, Array]) -> None:
        metadata = self._metadata(history)
        if not metadata.allows(tensors):
            raise self._not_finite()
        save_checkpoint(path, metadata, tensors)

    def _not_finite(self) -> InputError:
        return InputError(
            f"{self._folder}: the loss stopped being finite after {self._totals.samples:,} "
            "samples; the last checkpoint is intact. Try a lower learning_rate"
        )


def _crossed(intervals: int, before: float, after: float) -> bool:
    """Whether progress passed the end of one of so many equal intervals."""
    return int(after * intervals) > int(before * intervals)


def _weights(algorithm: Algorithm) -> dict[str, Array]:
    return {k: v for k, v in algorithm.state_dict().items() if k.startswith(WEIGHTS)}


def _check_same_network(first: Algorithm, later: Algorithm) -> None:
    def describe(algorithm: Algorithm) -> str:
        spec = algorithm.agent_spec()
        assert isinstance(spec, ModelSpec)
        return f"{spec.signature()}, {sum(w.size for w in _weights(algorithm).values()):,} weights"

    if describe(later) != describe(first):
        raise InputError(f"it has {describe(later)}, but the first stage has {describe(first)}")
