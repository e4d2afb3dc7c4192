"""The one training loop: stages, updates, evaluations and checkpoints."""

import contextlib
import math
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

from tron_agents import Agent
from tron_agents._networks.checkpoint import (
    WEIGHTS,
    Checkpoint,
    TrainState,
    strip_prefix,
    with_prefix,
)
from tron_agents._networks.spec import ModelSpec
from tron_agents._parallel.pool import check_workers
from tron_env import InputError
from tron_env._core.batch_env import engine_of
from tron_env._jit import Array
from tron_env._util.errors import InputWarning, error_context
from tron_train._algorithm import Algorithm, Metrics, Stage, Tensors
from tron_train._config import methods
from tron_train._config.methods import START
from tron_train._config.recipe import Recipe, agent_digests
from tron_train._distil.distillation import Distillation, Labelling
from tron_train._evolution import Evolution
from tron_train._learner import CRITIC
from tron_train._ppo.parallel import send_stage
from tron_train._ppo.variants import new_ppo
from tron_train._ranks import Ranks
from tron_train._run.draws import draw_warnings
from tron_train._run.evaluation import Evaluator
from tron_train._run.folder import AGENT_FILE, RunFolder, crossed
from tron_train._run.result import Result

_CLOCKS = {"wall": time.monotonic, "cpu": time.process_time}
_START = "start."  # the prefix of the tensors of `start_from`, which a resumed run may have lost

# Called with a task, how much of it is done, its size, and the latest scores.
Progress = Callable[[str, int, int, Mapping[str, float]], object]
# Called with the samples so far and the metrics of an update. True ends the run.
Callback = Callable[[int, dict[str, float]], object]


def new_algorithm(stage: Stage[Any]) -> Algorithm[Any]:
    torch.manual_seed(stage.config.seed)
    match stage.config:
        case methods.PolicyGradient():
            return new_ppo(stage)
        case methods.Evolution():
            return Evolution(stage)
        case methods.NetworkLearning():
            return Distillation(stage)
        case methods.Teacher():
            return Labelling(stage)
    raise InputError("it is the run of a loop of your own; go on with that, by Run(resume=True)")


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

    def __init__(
        self, recipe: Recipe, run: RunFolder, progress: Progress, callback: Callback
    ) -> None:
        """Check all that can be checked, before the folder is touched and time is spent."""
        self._recipe = recipe
        self._run = run
        self._progress = progress
        self._callback = callback
        self._is_stopped = False  # by the callback
        self._notes: list[str] = []
        self._agents = dict(run.stored.metadata.agents) if run.stored else {}
        check_workers(recipe.first.workers)
        if recipe.first.threads:
            torch.set_num_threads(recipe.first.threads)
        self._start = self._start_tensors()
        self._start_agent = self._new_start_agent()
        self._algorithm = self._checked(self._index, run.stored.tensors if run.stored else None)
        if run.stored:
            with error_context(f"{run.stored.path}: not a whole checkpoint"):
                self._algorithm.restore(run.stored.tensors)
        for index in range(self._index + 1, len(recipe.stages)):
            self._checked(index)

    def learn(self) -> None:
        run = self._run
        run.begin(self._recipe, self._agents, *self._checkpoint())
        with _deferred_interrupt() as interrupted:
            self._learn_stage(interrupted)
            while self._index + 1 < len(self._recipe.stages) and self._stage_progress() >= 1:
                if interrupted.is_set() or self._is_stopped:
                    break
                self._next_stage()
                self._learn_stage(interrupted)
        if interrupted.is_set():
            raise KeyboardInterrupt

    def finish(self) -> Result:
        self._run.save_agent(self._run.path / AGENT_FILE, *self._agent_file())
        evaluation = self._evaluator().final(
            self._agent(), lambda done, total: self._progress("evaluating", done, total, {})
        )
        evaluation.facts["warnings"] += dict.fromkeys(self._notes + self._draw_warnings())
        return self._run.finish(evaluation)

    @property
    def _index(self) -> int:
        return len(self._run.stage_ends)

    def _stage(self, index: int, start: Tensors) -> Stage[Any]:
        config = self._recipe.stages[index]
        folder = self._run.path / f"stages/{index}" if self._recipe.is_staged else self._run.path
        size = config.workers if isinstance(config, methods.PolicyGradient) else 1
        return Stage(config, folder, start, Ranks(0, size))

    def _uses_start_agent(self) -> bool:
        plans = [stage.evaluation for stage in self._recipe.stages]
        return any(START in (*plan.against, *plan.final_against) for plan in plans)

    def _start_tensors(self) -> Tensors:
        """Those of `start_from`, which is read only once."""
        stored = strip_prefix(_START, self._run.stored.tensors) if self._run.stored else {}
        source = getattr(self._recipe.first, "start_from", None)
        if stored or source is None or (self._run.stored and not self._uses_start_agent()):
            return stored
        checkpoint = Checkpoint(source)
        ours = _signature(new_algorithm(self._stage(0, {})))
        if (theirs := checkpoint.spec.signature()) != ours:
            raise InputError(f"start_from: {checkpoint.path} has {theirs}, but this run has {ours}")
        return _inherited(checkpoint.tensors)

    def _new_start_agent(self) -> Agent | None:
        if not self._uses_start_agent():
            return None
        agent = new_algorithm(self._stage(0, self._start)).agent()
        agent.name = START
        return agent

    def _checked(self, index: int, resumed: Tensors | None = None) -> Algorithm[Any]:
        """The algorithm of a stage. One that is yet to come has new weights."""
        staged = self._recipe.is_staged
        with error_context(f"stages.{index}") if staged else contextlib.nullcontext():
            start = _inherited(resumed) if resumed else {} if index else self._start
            algorithm = new_algorithm(self._stage(index, start))
            engine = engine_of(algorithm.sample_env)
            if not self._run.stored and (reason := engine.game.view_warning(engine.view)):
                raise InputError(reason)
            Evaluator(algorithm.config, self._start_agent).check(algorithm.agent())
            self._notes += algorithm.notes()
            for spec, digest in agent_digests(algorithm.config).items():
                if resumed is not None and self._agents.get(spec, digest) != digest:
                    raise InputError(
                        f"the agent {spec} has changed since the run began; restore it, or train "
                        "in a new folder"
                    )
                self._agents[spec] = digest
            if index > self._index:
                _check_same_network(self._algorithm, algorithm)
        return algorithm

    def _next_stage(self) -> None:
        finished = self._algorithm
        plays, tensors = self._agent_file()
        self._run.save_agent(finished.stage.folder / AGENT_FILE, plays, tensors)
        self._run.stage_ends.append(self._run.totals)
        self._algorithm = new_algorithm(self._stage(self._index, tensors))
        self._save()
        finished.end()

    def _learn_stage(self, interrupted: threading.Event) -> None:
        algorithm = self._algorithm
        run = self._run
        seed = algorithm.config.seed + (run.totals.updates << 32)  # A resumed run plays new games.
        send_stage(algorithm, seed)
        torch.manual_seed(seed)
        algorithm.begin(self._in_stage().updates, seed)
        saved_at = time.monotonic()
        scores = Metrics()
        if not run.history and not run.totals.updates and algorithm.config.evaluation.times:
            scores = _scores(run.log(self._evaluator().metrics(self._agent())))
        while self._stage_progress() < 1 and not (interrupted.is_set() or self._is_stopped):
            row = self._update()
            if evaluated := _scores(row):
                scores = evaluated
                for warning in self._draw_warnings():
                    warnings.warn(warning, InputWarning, stacklevel=1)
            self._call_back(row)
            self._progress("training", int(1000 * self._run_progress()), 1000, scores)
            if time.monotonic() - saved_at >= algorithm.config.checkpoint_seconds:
                self._save()
                saved_at = time.monotonic()
        self._save()

    def _update(self) -> Metrics:
        """Learn once, evaluate if that is due, and log it."""
        config = self._algorithm.config
        stage_before = self._stage_progress()
        run_before = self._run_progress()
        clock = _CLOCKS[config.clock]
        start = clock()
        samples, logged = self._algorithm.update(self._in_stage().updates, stage_before)
        metrics = self._run.checked(logged)
        if lost := [name for name in logged if name not in metrics]:
            self._check_weights(lost[0])
        seconds = max(clock() - start, 1e-9)
        self._run.advance(samples, seconds)
        metrics["samples_a_second"] = samples / seconds
        if self._recipe.is_staged:
            metrics["stage"] = self._index
        if crossed(config.evaluation.times, stage_before, self._stage_progress()):
            metrics |= self._evaluator().metrics(self._agent())
        row = self._run.log(metrics)
        if crossed(getattr(config, "keep_checkpoints", 0), run_before, self._run_progress()):
            self._save()  # So no resume goes back to before a kept checkpoint.
            self._run.keep(*self._agent_file())
        return row

    def _check_weights(self, symptom: str) -> None:
        if any(np.isnan(array).any() for array in self._agent_file()[1].values()):
            raise self._run.not_finite(symptom)

    def _call_back(self, row: Metrics) -> None:
        try:
            answer = self._callback(self._run.totals.samples, row)
        except BaseException:
            self._save()
            raise
        self._is_stopped = isinstance(answer, bool | np.bool_) and bool(answer)

    def _in_stage(self) -> TrainState:
        """The totals since the stage began."""
        return self._run.totals.since(self._run.stage_ends)

    def _stage_progress(self) -> float:
        """The fraction of the stage's samples, or of its time, that is used up."""
        config = self._algorithm.config
        used = self._in_stage()
        return float(
            min(1, max(used.samples / config.samples, used.seconds / (config.seconds or math.inf)))
        )

    def _run_progress(self) -> float:
        """The same for the whole run. Stages count by their `seconds` if all have them."""
        budgets = [stage.seconds or 0 for stage in self._recipe.stages]
        if not all(budgets):
            budgets = [stage.samples for stage in self._recipe.stages]
        index = self._index
        return (sum(budgets[:index]) + self._stage_progress() * budgets[index]) / sum(budgets)

    def _draw_warnings(self) -> list[str]:
        return draw_warnings(self._algorithm.config, self._run.history)

    def _evaluator(self) -> Evaluator:
        return Evaluator(self._algorithm.config, self._start_agent)

    def _agent(self) -> Agent:
        agent = self._algorithm.agent()
        agent.name = str(self._run.path)
        return agent

    def _agent_file(self) -> tuple[Any, Tensors]:
        return self._algorithm.agent_spec(), _inherited(self._algorithm.tensors())

    def _checkpoint(self) -> tuple[Any, Tensors]:
        tensors = self._algorithm.tensors() | with_prefix(_START, self._start)
        return self._algorithm.agent_spec(), tensors

    def _save(self) -> None:
        with self._algorithm.saving():
            self._run.save(*self._checkpoint())


def _scores(row: Metrics) -> Metrics:
    return {k.removeprefix("score/"): value for k, value in row.items() if k.startswith("score/")}


def _inherited(tensors: Tensors) -> dict[str, Array]:
    """What an agent plays by, and a later run or stage starts from."""
    return {k: v for k, v in tensors.items() if k.startswith((WEIGHTS, f"{CRITIC}."))}


def _signature(algorithm: Algorithm[Any]) -> str:
    spec = algorithm.agent_spec()
    assert isinstance(spec, ModelSpec)
    return spec.signature()


def _check_same_network(first: Algorithm[Any], later: Algorithm[Any]) -> None:
    def describe(algorithm: Algorithm[Any]) -> str:
        weights = strip_prefix(WEIGHTS, algorithm.tensors()).values()
        return f"{_signature(algorithm)}, {sum(array.size for array in weights):,} weights"

    if describe(later) != describe(first):
        raise InputError(f"it has {describe(later)}, but the first stage has {describe(first)}")
