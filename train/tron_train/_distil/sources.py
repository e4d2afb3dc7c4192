"""Where the labels of distillation come from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

import tron_env
from tron_agents import Agent
from tron_agents._agents.neural import Neural
from tron_agents._agents.puct import Puct
from tron_agents._networks.checkpoint import WEIGHTS, strip_prefix, with_prefix
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import engine_of
from tron_env._core.game import View
from tron_env._core.symmetry import Symmetry
from tron_env._jit import Array
from tron_env._util.files import expand_path
from tron_train._algorithm import Metrics, Stage, Tensors
from tron_train._config.tables import ReplayConfig, ViewConfig
from tron_train._distil import shards
from tron_train._distil.examples import Examples, examples_of
from tron_train._distil.labelling import DATA, Labeller
from tron_train._learner import Learner
from tron_train._run.evaluation import play_matches

_NODES_PER_MB = 50  # of a PUCT tree, in the game with the largest nodes
_STUDENT = "student."  # the prefix of the weights that learn, where others play


class Source(ABC):
    """A search that labels positions for a `learner`, which it may use in turn."""

    learner: Learner
    settings: ReplayConfig
    per_update: int  # the shards that an update labels
    final_rate = 0.1  # A learning rate that decays does so within each update too, to converge.

    @abstractmethod
    def __init__(self, stage: Stage[Any], env: BatchEnv) -> None: ...

    @property
    def capacity(self) -> int:
        """The shards that the replay buffer holds."""
        return self.settings.window * self.per_update

    @abstractmethod
    def label(self, iteration: int) -> tuple[Sequence[Path | Examples], int]:
        """New shards, as files or in memory, and the number of positions in them."""

    def stored(self, made: int) -> list[Path]:
        """The files that the buffer begins with, after `made` shards."""
        return []

    def read(self, path: Path) -> Examples:
        """One of its files."""
        raise NotImplementedError

    def augment(self, batch: Examples, rng: np.random.Generator) -> Examples:
        return batch

    def inputs(self, observation: Array) -> Any:
        """What the network takes for these rows."""
        return torch.from_numpy(observation).to(self.learner.device)

    def after_update(self, iteration: int) -> Metrics:
        return {}

    def agent(self) -> Agent:
        return self.learner.policy()

    def notes(self) -> list[str]:
        return []

    def tensors(self) -> dict[str, Array]:
        return self.learner.tensors()

    def restore(self, tensors: Tensors) -> None:
        self.learner.restore(tensors)


class _Games(Source):
    """Whole games in which an agent's `analyse` labels every position."""

    _plays = "policy"

    def __init__(self, stage: Stage[Any], env: BatchEnv) -> None:
        self._stage = stage
        self._config = config = stage.config
        self._env = env
        self._labeller = Labeller(stage, env)
        self.settings = config.imitation
        self.per_update = config.teacher.shards
        auxiliary = self._labeller.auxiliary_view
        outputs = auxiliary.size if auxiliary else 0
        self.learner = Learner(stage, env, self.settings.minibatch, outputs, agent=self._plays)
        views = [view for view in (engine_of(env).view, auxiliary) if view]
        self._symmetries = _symmetries(config.env, views)

    def _label_by(
        self, iteration: int, teacher: Agent, student: Agent | None = None, share: float = 0
    ) -> tuple[Sequence[Path | Examples], int]:
        if self.settings.store:
            return self._labeller.store(iteration, teacher, student, share)
        made = self._labeller.make(iteration, teacher, student, share)
        positions = sum(len(shard.value) for shard in made)
        return [examples_of(shard, self.settings) for shard in made], positions

    def stored(self, made: int) -> list[Path]:
        indices = range(made)[-self.capacity :] if self.settings.store else []
        return list(map(self._labeller.path, indices))

    def read(self, path: Path) -> Examples:
        shard = shards.read(path, self._env, self.learner.recurrent, self._config.teacher.auxiliary)
        return examples_of(shard, self.settings)

    def augment(self, batch: Examples, rng: np.random.Generator) -> Examples:
        """The batch under one random symmetry."""
        if not self._symmetries:
            return batch
        symmetry, *auxiliary = self._symmetries[rng.integers(len(self._symmetries))]
        return batch._replace(
            observation=symmetry.observation(batch.observation),
            actions=symmetry.action(batch.actions),
            auxiliary=auxiliary[0].observation(batch.auxiliary) if auxiliary else batch.auxiliary,
        )

    def notes(self) -> list[str]:
        return self._labeller.notes()


class Teaching(_Games):
    """A fixed teacher. After the first update the learner plays some of the seats (DAgger)."""

    def __init__(self, stage: Stage[Any], env: BatchEnv) -> None:
        super().__init__(stage, env)
        self._teacher = self._labeller.checked_teacher()

    def label(self, iteration: int) -> tuple[Sequence[Path | Examples], int]:
        share = self._config.imitation.dagger if iteration else 0
        return self._label_by(iteration, self._teacher, self.agent() if share else None, share)


class Dataset(_Games):
    """The shards of another run. An update counts as many positions as it would have labelled."""

    def __init__(self, stage: Stage[Any], env: BatchEnv) -> None:
        super().__init__(stage, env)
        folder = expand_path(self._config.imitation.data) / DATA
        self._paths = sorted(folder.glob("[!.]*.npz"))
        if not self._paths:
            raise InputError(f"imitation.data: no shards in {folder}; name a run's folder")
        self._shard_size = len(self.read(self._paths[0]).value)

    @property
    def capacity(self) -> int:
        return len(self._paths)

    def label(self, iteration: int) -> tuple[Sequence[Path | Examples], int]:
        return [], self.per_update * self._shard_size

    def stored(self, made: int) -> list[Path]:
        return self._paths


class SelfPlay(_Games):
    """Gumbel AlphaZero (Danihelka et al. 2022): `puct` with the learner's network teaches."""

    def __init__(self, stage: Stage[Any], env: BatchEnv) -> None:
        super().__init__(stage, env)
        self._warmup = self._config.alphazero.warmup
        search = self._labeller.checked_teacher(self._new_search())
        self._teacher = self._labeller.checked_teacher() if self._warmup else search

    def label(self, iteration: int) -> tuple[Sequence[Path | Examples], int]:
        teacher = self._teacher if iteration < self._warmup else self._new_search()
        return self._label_by(iteration, teacher)

    def _new_search(self) -> Agent:
        settings = self._config.alphazero
        table_mb = 1 + settings.nodes // _NODES_PER_MB
        search = Puct(nodes=settings.nodes, c_puct=settings.c_puct, gumbel=True, table_mb=table_mb)
        search.with_draw_penalty(self._config.env.draw_penalty)
        return search.with_model(self.learner.model())


class Gated(_Games):
    """Expert iteration: the teacher is `neural` with the best network so far, if there is one."""

    _plays = "neural"

    def __init__(self, stage: Stage[Any], env: BatchEnv) -> None:
        if engine_of(env).view.function:
            raise InputError("the method 'expert' needs a built-in observation for its search")
        super().__init__(stage, env)
        self._first_teacher = self._labeller.checked_teacher()
        self._best = self.learner.weights() if stage.start else {}
        self.agent().act_batch(env)  # It refuses a network that it cannot run.

    def label(self, iteration: int) -> tuple[Sequence[Path | Examples], int]:
        return self._label_by(iteration, self._teacher())

    def after_update(self, iteration: int) -> Metrics:
        config = self._config
        weights = self.learner.weights()
        options = {"seed": self._stage.seed_for(iteration), "workers": config.workers}
        rivals = self._search(weights), [self._teacher()]
        gating = play_matches(config.env, *rivals, config.expert.games, ray=config.ray, **options)
        if (score := gating.opponents[0].score) > 0.5:
            self._best = weights
        return {"score_against_kept": score}

    def agent(self) -> Agent:
        return self._search(self._best or self.learner.weights())

    def tensors(self) -> dict[str, Array]:
        best = with_prefix(WEIGHTS, self._best or self.learner.weights())
        kept = np.array(bool(self._best), np.float32)
        return {**best, **self.learner.tensors(_STUDENT), "kept": kept}

    def restore(self, tensors: Tensors) -> None:
        self.learner.restore(tensors, _STUDENT)
        self._best = strip_prefix(WEIGHTS, tensors) if np.any(tensors.get("kept", 0)) else {}

    def _teacher(self) -> Agent:
        return self._search(self._best) if self._best else self._first_teacher

    def _search(self, weights: Tensors) -> Agent:
        """Its values become labels, in which a draw should be worth about 0."""
        nodes = self._config.expert.nodes
        search = Neural(nodes=nodes, table_mb=min(16, 1 + nodes // 5000)).without_contempt()
        return search.with_model(self.learner.model(weights))


def _symmetries(env: ViewConfig, views: list[View]) -> list[tuple[Symmetry, ...]]:
    """For each that keeps the shapes of all `views`, its form in each. A function has none."""
    if any(view.function for view in views):
        return []
    forms = [
        tron_env.symmetries(env.game, observation=v.observation, actions=v.actions, **env.options)
        for v in views
    ]
    blanks = [np.zeros(view.shape) for view in views]
    return [
        symmetry
        for symmetry in zip(*forms, strict=True)
        if all(s.observation(b).shape == b.shape for s, b in zip(symmetry, blanks, strict=True))
    ]
