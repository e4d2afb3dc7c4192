"""The methods that learn from a search's labels: teacher data, imitation and expert iteration."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

import tron_agents
import tron_env
from tron_agents import Agent
from tron_agents._agents.neural import Neural
from tron_agents._networks.checkpoint import WEIGHTS, Checkpoint
from tron_agents._networks.spec import ModelSpec
from tron_agents._parallel.pool import cores, map_jobs
from tron_agents._specialists import specialist
from tron_agents._user_code.functions import FunctionName
from tron_env import InputError
from tron_env._core.batch_env import engine_of
from tron_env._core.game import View
from tron_env._core.symmetry import Symmetry
from tron_env._jit import Array
from tron_env._util.files import expand_path, write_atomically
from tron_train._algorithm import Algorithm, Metrics
from tron_train._config import Config
from tron_train._imitation.examples import Examples
from tron_train._imitation.labelling import LabelJob, check_shard_size, label, label_and_encode
from tron_train._imitation.replay_buffer import ReplayBuffer
from tron_train._imitation.shards import auxiliary_view
from tron_train._learner import Learner, mean_metrics, with_prefix

Result = TypeVar("Result")
_DATA = "data"
_MAX_GRAD_NORM = 1.0
_MIN_LABELS_PER_GAME = 50  # an estimate, to refuse a shard that is too large before it is played


class Labelling(Algorithm):
    """Each update adds `teacher.shards` shards to the run's folder."""

    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        self._teacher = tron_agents.make(config.teacher.agent)
        if not config.imitation.data:
            check_shard_size(self.sample_env, config.teacher.games * _MIN_LABELS_PER_GAME)
            self._teacher.analyse_batch(self.sample_env)
        name = config.teacher.auxiliary
        self._auxiliary_view = auxiliary_view(self.sample_env, name) if name else None

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        return self._store_shards(iteration), {}

    def agent(self) -> Agent:
        return tron_agents.make(self.config.teacher.agent)

    def notes(self) -> list[str]:
        if (radius := engine_of(self.sample_env).view.radius) is None:
            return []
        return [f"the labels are from a search that saw the whole state, not a radius of {radius}"]

    def _label_job(self, iteration: int) -> LabelJob:
        return LabelJob(self.config.env, self.config.teacher, self._teacher)

    def _run_jobs(
        self, function: Callable[[LabelJob, int], Result], iteration: int
    ) -> Iterator[tuple[int, Result]]:
        """The index of each of this iteration's shards with its result, in any order."""
        config = self.config
        first = iteration * config.teacher.shards
        seeds = [self.seed_for(first + k) for k in range(config.teacher.shards)]
        job = self._label_job(iteration)
        if min(config.workers, len(seeds)) == 1 and not config.ray:  # The games are played here.
            job = replace(job, threads=min(cores(), max(config.workers, torch.get_num_threads())))
        for k, result in map_jobs(function, job, seeds, config.workers, config.ray):
            yield first + k, result

    def _store_shards(self, iteration: int) -> int:
        """Write this iteration's shards, and return the number of positions in them."""
        (self.folder / _DATA).mkdir(parents=True, exist_ok=True)
        positions = 0
        for index, (count, data) in self._run_jobs(label_and_encode, iteration):
            write_atomically(self._shard_path(index), data)
            positions += count
        return positions

    def _shard_path(self, index: int) -> Path:
        return self.folder / _DATA / f"{index:07}.npz"


def _dataset(run: str) -> list[Path]:
    folder = expand_path(run) / _DATA
    if paths := sorted(folder.glob("[!.]*.npz")):
        return paths
    raise InputError(f"imitation.data: no shards in {folder}; name a run's folder")


def _symmetries(config: Config, game: str, views: list[View]) -> list[tuple[Symmetry, ...]]:
    """For each that keeps the shapes of all `views`, its form in each. A function has none."""
    if any(view.function for view in views):
        return []
    forms = [
        tron_env.symmetries(
            game, observation=v.observation, actions=v.actions, **config.env.options
        )
        for v in views
    ]
    blanks = [np.zeros(view.shape) for view in views]
    return [
        symmetry
        for symmetry in zip(*forms, strict=True)
        if all(s.observation(b).shape == b.shape for s, b in zip(symmetry, blanks, strict=True))
    ]


class Imitation(Labelling):
    """Distillation of policy and value, from a stored dataset or from its own games (DAgger)."""

    _agent: Literal["policy", "neural"] = "policy"

    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        env = self.sample_env
        imitation = config.imitation
        views = [view for view in (engine_of(env).view, self._auxiliary_view) if view]
        outputs = self._auxiliary_view.size if self._auxiliary_view else 0
        self.learner = Learner(config, env, self._agent, imitation.minibatch, auxiliary=outputs)
        self._symmetries = _symmetries(config, env.game, views)
        paths = _dataset(imitation.data) if imitation.data else []
        capacity = len(paths) or imitation.window * config.teacher.shards
        self._buffer = ReplayBuffer(config, env, self.learner.recurrent, capacity)
        self._stored = 0  # the number of its own stored shards that the buffer has been given
        for path in paths:
            self._buffer.add(path)
        self._shard_size = len(self._buffer.load(paths[0]).value) if paths else 0

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        imitation = self.config.imitation
        positions = self._fill_buffer(iteration)
        rng = np.random.default_rng(self.seed_for(iteration))
        batches = self._buffer.minibatches(rng)
        steps = max(1, round(imitation.reuse * positions / imitation.minibatch))
        # A learning rate that decays does so within each update too, so that each ends converged.
        decay = np.linspace(1, 1 if self.config.optimizer.schedule == "constant" else 0.1, steps)
        rates = imitation.learning_rate * self.learner.lr_factor(progress) * decay
        losses = []
        for learning_rate in rates.tolist():
            batch, batch_sizes = next(batches)
            losses.append(self._train_step(self._augment(batch, rng), batch_sizes, learning_rate))
        return positions, mean_metrics(losses)

    def agent(self) -> Agent:
        return self.learner.policy()

    def agent_spec(self) -> ModelSpec:
        return self.learner.spec

    def state_dict(self) -> dict[str, Array]:
        return self.learner.state_dict()

    def restore(self, checkpoint: Checkpoint) -> None:
        self.learner.restore(checkpoint)

    def _label_job(self, iteration: int) -> LabelJob:
        config = self.config
        if not (iteration and config.imitation.dagger):
            return super()._label_job(iteration)
        student = self.learner.policy()
        return LabelJob(config.env, config.teacher, self._teacher, student, config.imitation.dagger)

    def _fill_buffer(self, iteration: int) -> int:
        """Returns the number of new positions, or with a dataset that of as many shards."""
        per_update = self.config.teacher.shards
        if self.config.imitation.data:
            return per_update * self._shard_size
        if not self.config.imitation.store:
            labelled = dict(self._run_jobs(label, iteration))
            for index in sorted(labelled):
                self._buffer.add(labelled[index])
            return sum(len(shard.value) for shard in labelled.values())
        positions = self._store_shards(iteration)
        for index in range(self._stored, (iteration + 1) * per_update):  # also before a resume
            self._buffer.add(self._shard_path(index))
        self._stored = (iteration + 1) * per_update
        return positions

    def _augment(self, batch: Examples, rng: np.random.Generator) -> Examples:
        """The batch under one random symmetry."""
        if not self._symmetries:
            return batch
        symmetry, *auxiliary = self._symmetries[rng.integers(len(self._symmetries))]
        return batch._replace(
            observation=symmetry.observation(batch.observation),
            actions=symmetry.action(batch.actions),
            auxiliary=auxiliary[0].observation(batch.auxiliary) if auxiliary else batch.auxiliary,
        )

    def _train_step(
        self, batch: Examples, batch_sizes: list[int], learning_rate: float
    ) -> dict[str, Tensor]:
        imitation = self.config.imitation
        learner = self.learner
        obs, actions, masks, policy, best, returns, auxiliary, _ = (
            torch.from_numpy(column).to(learner.device) for column in batch
        )
        metrics = {}
        with learner.features() as features:
            if imitation.policy or learner.recurrent:
                state = learner.initial_state(batch_sizes[0])
                log_probs, values = learner.unroll(obs, masks, batch_sizes, state, actions.long())
                metrics["policy_loss"] = -(policy * log_probs).sum(dim=1).mean()
                metrics["agreement"] = (log_probs.argmax(dim=1) == best).float().mean()
            else:
                values = learner.values(obs)
        metrics["value_loss"] = mse_loss(values, returns)
        loss = imitation.policy * metrics.get("policy_loss", 0)
        loss += imitation.value * metrics["value_loss"]
        if learner.auxiliary:
            predicted = learner.auxiliary(features[0][: len(obs)])
            metrics["auxiliary_loss"] = mse_loss(predicted, auxiliary.flatten(1).float())
            loss += imitation.auxiliary * metrics["auxiliary_loss"]
        learner.optimizer_step(loss, learning_rate, _MAX_GRAD_NORM)
        return {name: value.detach() for name, value in metrics.items()}


class ExpertIteration(Imitation):
    """The teacher is a search with the best network so far, and at first `teacher.agent`."""

    _agent = "neural"

    def __init__(self, config: Config, folder: Path) -> None:
        if config.network.kind != "mlp" or config.network.factory:
            raise InputError("the method 'expert' needs network.kind 'mlp', which its search runs")
        if isinstance(config.env.observation, FunctionName):
            raise InputError("the method 'expert' needs a built-in observation for its search")
        if config.imitation.data:
            raise InputError("the method 'expert' labels its own data; remove imitation.data")
        super().__init__(config, folder)
        self._best: dict[str, Array] = {}
        if config.start_from is not None:
            self._promote(self.learner.weights())
        self.agent().act_batch(self.sample_env)  # It refuses a network that is too wide.

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        positions, metrics = super().update(iteration, progress)
        weights = self.learner.weights()
        candidate = self._search_agent(weights)
        options = self.match_options(iteration)
        gating = self.evaluate(candidate, [self._teacher], self.config.expert.games, **options)
        if (score := gating.opponents[0].score) > 0.5:
            self._promote(weights)
        return positions, {"value_loss": metrics["value_loss"], "score_against_kept": score}

    def agent(self) -> Agent:
        return self._search_agent(self._best or self.learner.weights())

    def state_dict(self) -> dict[str, Array]:
        best = with_prefix(WEIGHTS, self._best or self.learner.weights())
        kept = np.array(bool(self._best), np.float32)
        return {**best, **self.learner.state_dict("student."), "kept": kept}

    def restore(self, checkpoint: Checkpoint) -> None:
        self.learner.restore(checkpoint, "student.")
        if np.any(checkpoint.tensors.get("kept", 0)):
            self._promote(self.learner.read_weights(checkpoint, WEIGHTS))

    def _label_job(self, iteration: int) -> LabelJob:
        return LabelJob(self.config.env, self.config.teacher, self._teacher)

    def _promote(self, weights: dict[str, Array]) -> None:
        self._best = weights
        self._teacher = self._search_agent(weights)

    def _search_agent(self, weights: dict[str, Array]) -> Agent:
        nodes = self.config.expert.nodes
        # Its values become labels, in which a draw should be worth about 0.
        contempt = 1 if "contempt" in specialist(self.config.env.game).style else None
        search = Neural(nodes=nodes, table_mb=min(16, 1 + nodes // 5000), contempt=contempt)
        return search.with_model(self.learner.model(weights))
