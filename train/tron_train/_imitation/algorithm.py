"""The methods that learn from a search's labels: teacher data, imitation and expert iteration."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

import tron_agents
import tron_env
from tron_agents import Agent
from tron_agents._internal import FunctionName, Neural, map_jobs, specialist
from tron_agents._internal.storage import WEIGHTS, Checkpoint, ModelSpec
from tron_env import BatchEnv, InputError
from tron_env._internal import Array, engine_of, expand_path, write_atomically
from tron_train._algorithm import Algorithm, Metrics
from tron_train._config import Config
from tron_train._distillation import teacher_policy
from tron_train._imitation import shards
from tron_train._imitation.labelling import LabelJob, check_shard_size, label
from tron_train._imitation.shards import Shard
from tron_train._learner import Learner, mean_metrics, with_prefix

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

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        return self._label(iteration), {}

    def agent(self) -> Agent:
        return tron_agents.make(self.config.teacher.agent)

    def notes(self) -> list[str]:
        if (radius := engine_of(self.sample_env).view.radius) is None:
            return []
        return [f"the labels are from a search that saw the whole state, not a radius of {radius}"]

    def _label_job(self, iteration: int) -> LabelJob:
        return LabelJob(self.config.env, self.config.teacher, self._teacher)

    def _label(self, iteration: int) -> int:
        """Write this iteration's shards, and return the number of positions in them."""
        config = self.config
        first = iteration * config.teacher.shards
        seeds = [self.seed_for(first + k) for k in range(config.teacher.shards)]
        (self.folder / _DATA).mkdir(parents=True, exist_ok=True)
        job = self._label_job(iteration)
        positions = 0
        for k, (count, data) in map_jobs(label, job, seeds, config.workers, config.ray):
            write_atomically(self._shard_path(first + k), data)
            positions += count
        return positions

    def _shard_path(self, index: int) -> Path:
        return self.folder / _DATA / f"{index:07}.npz"


def _symmetries(config: Config, env: BatchEnv) -> list[Any]:
    """Those that keep the shape of the observation. None are known for a user's function."""
    view = engine_of(env).view
    if view.function:
        return []
    options = {"observation": view.observation, "actions": view.actions, **config.env.options}
    blank = np.zeros(view.shape)
    every = tron_env.symmetries(env.game, **options)
    return [symmetry for symmetry in every if symmetry.observation(blank).shape == view.shape]


class Imitation(Labelling):
    """Distillation of policy and value, from a stored dataset or from its own games (DAgger)."""

    _agent: Literal["policy", "neural"] = "policy"

    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        env = self.sample_env
        self.learner = Learner(config, env, self._agent, config.imitation.minibatch)
        self._dataset: list[Path] = []
        if config.imitation.data:
            data = expand_path(config.imitation.data) / _DATA
            self._dataset = sorted(data.glob("[!.]*.npz"))
            if not self._dataset:
                raise InputError(f"imitation.data: no shards in {data}; name a run's folder")
            self._shard_size = len(shards.read(self._dataset[0], env, self.learner.recurrent).value)
        self._symmetries = _symmetries(config, env)

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        imitation = self.config.imitation
        per_update = self.config.teacher.shards
        if self._dataset:
            positions = per_update * self._shard_size
            paths = self._dataset
        else:
            positions = self._label(iteration)
            window = range((iteration + 1) * per_update)[-imitation.window * per_update :]
            paths = list(map(self._shard_path, window))
        rng = np.random.default_rng(self.seed_for(iteration))
        batches = shards.minibatches(
            paths, self.sample_env, imitation.minibatch, rng, self.learner.recurrent
        )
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

    def _augment(self, batch: Shard, rng: np.random.Generator) -> Shard:
        """The batch under one random symmetry."""
        if not self._symmetries:
            return batch
        symmetry = self._symmetries[rng.integers(len(self._symmetries))]
        return batch._replace(
            observation=symmetry.observation(batch.observation),
            mask=symmetry.per_action(batch.mask),
            values=symmetry.per_action(batch.values),
            action=symmetry.action(batch.action),
            strategy=symmetry.per_action(batch.strategy),
        )

    def _train_step(
        self, batch: Shard, batch_sizes: list[int], learning_rate: float
    ) -> dict[str, Tensor]:
        imitation = self.config.imitation
        obs, masks, q_values, actions, returns, _, strategy = (
            torch.from_numpy(column).to(self.learner.device) for column in batch
        )
        state = self.learner.initial_state(batch_sizes[0])
        log_probs, values = self.learner.unroll(obs, masks, batch_sizes, state)
        target = teacher_policy(q_values, actions, strategy, masks, imitation.temperature)
        policy_loss = -(target * log_probs).sum(dim=1).mean()
        value_loss = torch.nn.functional.mse_loss(values, returns.float())
        loss = imitation.policy * policy_loss + imitation.value * value_loss
        self.learner.optimizer_step(loss, learning_rate, _MAX_GRAD_NORM)
        return {
            "policy_loss": policy_loss.detach(),
            "value_loss": value_loss.detach(),
            "agreement": (log_probs.argmax(dim=1) == actions).float().mean(),
        }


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
        return search.with_network(self.learner.spec.mlp(weights), self.learner.spec)
