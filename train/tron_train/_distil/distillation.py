"""The one algorithm of the methods that learn from a search, and the method that only labels."""

import contextlib
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

import tron_agents
from tron_agents import Agent
from tron_env._jit import Array
from tron_train._algorithm import Algorithm, Metrics, Stage, Tensors
from tron_train._config import methods
from tron_train._distil.examples import Examples
from tron_train._distil.labelling import Labeller
from tron_train._distil.replay_buffer import ReplayBuffer
from tron_train._distil.sources import Dataset, Gated, SelfPlay, Source, Teaching
from tron_train._distil.trees import trees_for
from tron_train._learner import AUXILIARY, NetworkAlgorithm, log_softmax, mean_metrics

_MAX_GRAD_NORM = 1.0


def _source_of(config: methods.Config) -> type[Source]:
    match config:
        case methods.Imitation():
            return Dataset if config.imitation.data else Teaching
        case methods.Expert():
            return Gated
        case methods.AlphaZero():
            return SelfPlay
    return trees_for(config)


class Distillation(NetworkAlgorithm[methods.NetworkLearning]):
    """Each update adds new labels to the replay buffer, and then learns from all that it holds."""

    def __init__(self, stage: Stage[Any]) -> None:
        super().__init__(stage)
        self._source = source = _source_of(self.config)(stage, self.sample_env)
        self.learner = source.learner
        self._buffer = ReplayBuffer(stage.folder, source.capacity, source.read)

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        source = self._source
        settings = source.settings
        shards, positions = source.label(iteration)
        self._buffer.extend(shards)

        rng = np.random.default_rng(self.stage.seed_for(iteration))
        batches = self._buffer.minibatches(settings.minibatch, rng, self.learner.recurrent)
        steps = max(1, round(settings.reuse * positions / settings.minibatch))
        is_constant = self.config.optimizer.schedule == "constant"
        decay = np.linspace(1, 1 if is_constant else source.final_rate, steps)
        rates = settings.learning_rate * self.learner.optimizer.decay(progress) * decay
        losses = []
        for learning_rate in rates.tolist():
            batch, batch_sizes = next(batches)
            losses.append(self._step(source.augment(batch, rng), batch_sizes, learning_rate))
        return positions, mean_metrics(losses) | source.after_update(iteration)

    def _step(
        self, batch: Examples, batch_sizes: list[int], learning_rate: float
    ) -> dict[str, Tensor]:
        learner = self.learner
        weights = self._source.settings

        def tensor(array: Array) -> Tensor:
            return torch.from_numpy(array).to(learner.device)

        obs = self._source.inputs(batch.observation)
        state = learner.initial_state(batch_sizes[0])
        output = learner.unroll(obs, batch_sizes, state, policy=bool(weights.policy))
        metrics = {"value_loss": mse_loss(output.value, tensor(batch.value))}
        loss = weights.value * metrics["value_loss"]
        if weights.policy:
            logits = output.logits.gather(1, tensor(batch.actions).long())
            log_probs = log_softmax(logits, tensor(batch.mask))
            metrics["policy_loss"] = -(tensor(batch.policy) * log_probs).sum(dim=1).mean()
            metrics["agreement"] = (log_probs.argmax(dim=1) == tensor(batch.best)).float().mean()
            loss += weights.policy * metrics["policy_loss"]
        if AUXILIARY in learner.heads:
            predicted = learner.heads[AUXILIARY](output.features)
            target = tensor(batch.auxiliary).flatten(1).float()
            metrics["auxiliary_loss"] = mse_loss(predicted, target)
            loss += weights.auxiliary * metrics["auxiliary_loss"]
        learner.optimizer.step(loss, learning_rate, _MAX_GRAD_NORM)
        return {name: value.detach() for name, value in metrics.items()}

    def agent(self) -> Agent:
        return self._source.agent()

    def notes(self) -> list[str]:
        return self._source.notes()

    def tensors(self) -> dict[str, Array]:
        return self._source.tensors()

    def restore(self, tensors: Tensors) -> None:
        self._source.restore(tensors)

    def begin(self, iteration: int, seed: int) -> None:
        made = iteration * self._source.per_update
        self._buffer.begin(made, self._source.stored(made))

    def saving(self) -> contextlib.AbstractContextManager[None]:
        return self._buffer.saving()

    def end(self) -> None:
        self._buffer.discard()


class Labelling(Algorithm[methods.Teacher]):
    """The method `teacher`: each update adds shards to the run's folder, and nothing learns."""

    def __init__(self, stage: Stage[methods.Teacher]) -> None:
        super().__init__(stage)
        self._labeller = Labeller(stage, self.sample_env)
        self._teacher = self._labeller.checked_teacher()

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        return self._labeller.store(iteration, self._teacher)[1], {}

    def agent(self) -> Agent:
        return tron_agents.make(self.config.teacher.agent)

    def notes(self) -> list[str]:
        return self._labeller.notes()
