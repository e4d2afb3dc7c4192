"""The methods that rest on a search's labels: teacher data, imitation and expert iteration."""

from pathlib import Path
from typing import Literal

import numpy as np
import torch

import tron_agents
import tron_env
from tron_agents import Agent
from tron_agents._internal import Neural, map_jobs, specialist
from tron_agents._internal.storage import WEIGHTS, Checkpoint, ModelSpec
from tron_env import InputError
from tron_env._internal import Array, engine_of, write_atomically
from tron_train._algorithm import Algorithm, Metrics
from tron_train._config import Config
from tron_train._imitation import shards
from tron_train._imitation.labelling import LabelJob, check_shard, label
from tron_train._imitation.shards import Shard
from tron_train._learner import Learner, prefixed

_DATA = "data"
_MAX_GRAD_NORM = 1.0
_LEAST_LABELS_A_GAME = 50  # a guess, to refuse early what is sure to be refused later


class Labelling(Algorithm):
    """Each update adds a round of shards to the run's folder."""

    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        self._teacher = tron_agents.make(config.teacher.agent)
        if not config.imitation.data:
            check_shard(self.sample_env, config.teacher.games * _LEAST_LABELS_A_GAME)
            self._teacher.analyse_batch(self.sample_env)

    def update(self, number: int, progress: float) -> tuple[int, Metrics]:
        return self._label(
            number, LabelJob(self.config.env, self.config.teacher, self._teacher)
        ), {}

    def agent(self) -> Agent:
        return tron_agents.make(self.config.teacher.agent)

    def _label(self, number: int, lesson: LabelJob) -> int:
        config, first, positions = self.config, number * self.config.teacher.shards, 0
        seeds = [self.seed_of(first + k) for k in range(config.teacher.shards)]
        (self.folder / _DATA).mkdir(exist_ok=True)
        for k, (count, data) in map_jobs(label, lesson, seeds, config.workers, config.ray):
            write_atomically(self._shard(first + k), data)
            positions += count
        return positions

    def _shard(self, number: int) -> Path:
        return self.folder / _DATA / f"{number:07}.npz"


class Imitation(Labelling):
    """Distillation of policy and value, from given data or from rounds of its own (DAgger)."""

    _agent: Literal["policy", "neural"] = "policy"

    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        env, data = self.sample_env, config.imitation.data
        self._student = Learner(config, env, self._agent, config.imitation.minibatch)
        self._given = sorted(Path(data, _DATA).glob("[!.]*.npz")) if data else []
        if data and not self._given:
            raise InputError(
                f"imitation.data: no shards in {Path(data, _DATA)}; name a run's folder"
            )
        self._given_rows = len(shards.read(self._given[0], env).value) if data else 0
        view = {"observation": config.env.observation, "actions": config.env.actions}
        blank = np.zeros(engine_of(env).view.shape)
        self._symmetries = [
            symmetry
            for symmetry in tron_env.symmetries(env.game, **view, **config.env.options)
            if symmetry.observation(blank).shape == blank.shape
        ]

    def update(self, number: int, progress: float) -> tuple[int, Metrics]:
        settings, each = self.config.imitation, self.config.teacher.shards
        if self._given:
            positions, paths = each * self._given_rows, self._given
        else:
            positions, end = self._label(number, self._lesson(number)), (number + 1) * each
            paths = [self._shard(k) for k in range(end)[-settings.window * each :]]
        rng = np.random.default_rng(self.seed_of(number))
        batches = shards.minibatches(paths, self.sample_env, settings.minibatch, rng)
        steps = max(1, round(settings.reuse * positions / settings.minibatch))
        # The rate falls within each round too, so that every round ends on a settled network.
        rates = settings.learning_rate * (1 - progress) * np.linspace(1, 0.1, steps)
        measured = [self._learn(next(batches), rate, rng) for rate in rates.tolist()]
        means = np.mean(measured, axis=0).tolist()
        return positions, dict(zip(("policy_loss", "value_loss", "agreement"), means, strict=True))

    def agent(self) -> Agent:
        return self._student.policy()

    def plays(self) -> ModelSpec:
        return self._student.needs

    def tensors(self) -> dict[str, Array]:
        return self._student.tensors()

    def restore(self, checkpoint: Checkpoint) -> None:
        self._student.restore(checkpoint)

    def _lesson(self, number: int) -> LabelJob:
        config = self.config
        student = self._student.policy() if number and config.imitation.dagger else None
        share = config.imitation.dagger if student else 0
        return LabelJob(config.env, config.teacher, self._teacher, student, share)

    def _learn(self, batch: Shard, rate: float, rng: np.random.Generator) -> list[float]:
        settings = self.config.imitation
        symmetry = self._symmetries[rng.integers(len(self._symmetries))]
        turned = (
            symmetry.observation(batch.observation),
            *map(symmetry.per_action, (batch.mask, batch.values)),
            symmetry.action(batch.action),
            batch.value,
        )
        seen, masks, values, action, value = (
            torch.from_numpy(column).to(self._student.device) for column in turned
        )
        log_probs, guess = self._student.network(seen, masks)
        # Half of the target is the teacher's choice, which also knows how it breaks ties.
        soft = (values.float() / settings.temperature).masked_fill(~masks, -torch.inf).softmax(1)
        target = soft.scatter_add(1, action[:, None], torch.ones_like(soft[:, :1])) * masks / 2
        policy_loss = -(target * log_probs).sum(dim=1).mean()
        value_loss = torch.nn.functional.mse_loss(guess, value.float())
        loss = settings.policy * policy_loss + settings.value * value_loss
        self._student.descend(loss, rate, _MAX_GRAD_NORM)
        agreement = (log_probs.argmax(dim=1) == action).float().mean()
        return [policy_loss.item(), value_loss.item(), agreement.item()]


class Expert(Imitation):
    """Search with the kept network is the teacher. Until one is kept, `teacher.agent` is."""

    _agent = "neural"

    def __init__(self, config: Config, folder: Path) -> None:
        if config.network.kind != "mlp" or config.imitation.data:
            raise InputError("the method 'expert' needs network.kind 'mlp', and no imitation.data")
        super().__init__(config, folder)
        self._kept: dict[str, Array] = {}
        if config.start_from is not None:
            self._keep(self._student.weights())

    def update(self, number: int, progress: float) -> tuple[int, Metrics]:
        positions, figures = super().update(number, progress)
        games, weights = self.config.expert.games, self._student.weights()
        result = self.evaluate(self._search(weights), [self._teacher], games, **self.jobs(number))
        if (score := result.opponents[0].score) > 0.5:
            self._keep(weights)
        return positions, {"value_loss": figures["value_loss"], "score_against_kept": score}

    def agent(self) -> Agent:
        return self._search(self._kept or self._student.weights())

    def tensors(self) -> dict[str, Array]:
        playing = prefixed(WEIGHTS, self._kept or self._student.weights())
        return {**playing, **self._student.tensors("student."), "kept": np.array(bool(self._kept))}

    def restore(self, checkpoint: Checkpoint) -> None:
        self._student.restore(checkpoint, "student.")
        if np.any(checkpoint.tensors.get("kept", 0)):
            self._keep(self._student.stored(checkpoint, WEIGHTS))

    def _lesson(self, number: int) -> LabelJob:
        return LabelJob(self.config.env, self.config.teacher, self._teacher)

    def _keep(self, weights: dict[str, Array]) -> None:
        self._kept, self._teacher = weights, self._search(weights)

    def _search(self, weights: dict[str, Array]) -> Agent:
        nodes, needs = self.config.expert.nodes, self._student.needs
        # Its values become labels, in which a draw should be worth about nothing.
        contempt = 1 if "contempt" in specialist(self.config.env.game).style else None
        search = Neural(nodes=nodes, table_mb=min(16, 1 + nodes // 5000), contempt=contempt)
        return search.with_network(needs.mlp(weights), needs)
