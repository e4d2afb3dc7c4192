"""`Algorithm`: what a training method gives to the one training loop in `_trainer`."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import tron_agents
from tron_agents import Agent
from tron_agents._core.built_in import traits
from tron_agents._networks.checkpoint import Tuned
from tron_agents._networks.spec import ModelSpec
from tron_env import BatchEnv
from tron_env._core.batch_env import DrivenBatch
from tron_env._core.game import check_options, find_game
from tron_env._core.rng import SEED_MODULUS
from tron_env._jit import Array
from tron_train._config.methods import Config
from tron_train._config.tables import GameConfig
from tron_train._ranks import Ranks

C = TypeVar("C", bound=Config, covariant=True)
Metrics = dict[str, float]  # A name without a slash is logged under "train/".
Tensors = Mapping[str, Array]  # by their names in a checkpoint


def make_env(
    config: GameConfig, num_envs: int, *, skip_masks: bool = False, **options: Any
) -> BatchEnv:
    """A batch without autoreset, whose observations are computed only on demand."""
    check_options(find_game(config.game), config.options, list(type(config).model_fields))
    options |= config.arguments()
    return DrivenBatch(num_envs, config.game, options, skip_masks=skip_masks)


def sample_env(config: GameConfig, seed: int) -> BatchEnv:
    """One game at its start, on which to try agents and networks before training."""
    env = make_env(config, 1)
    env.step(env.reset(seed).action_mask.argmax(axis=2))  # A wrong reward function shows now.
    env.reset(seed)
    return env


def make_agent(spec: str, env: BatchEnv) -> Agent:
    """The agent for `spec`. A built-in one that cannot play in `env` is refused now."""
    agent = tron_agents.make(spec)
    if traits(agent).trusted:
        agent.act_batch(env)
    return agent


@dataclass(frozen=True)
class Stage(Generic[C]):
    """What an algorithm is made from."""

    config: C
    folder: Path = Path()
    start: Tensors = field(default_factory=dict)  # of the network that it begins with, if any
    ranks: Ranks = field(default_factory=Ranks)

    def seed_for(self, index: int) -> int:
        """Seeds that are far enough apart for batches, whose games count up from their seed."""
        return ((self.config.seed << 40) + (index + 1 << 17)) % SEED_MODULUS


class Algorithm(ABC, Generic[C]):
    """The constructor checks the config, and writes no file."""

    def __init__(self, stage: Stage[C]) -> None:
        self.stage = stage
        self.config = stage.config
        self.sample_env = sample_env(self.config.env, self.config.seed)

    @abstractmethod
    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        """Collect data and learn from it, at `progress` (0 to 1). Returns samples and metrics."""

    @abstractmethod
    def agent(self) -> Agent:
        """A snapshot of the agent in training, which later updates do not change."""

    def agent_spec(self) -> ModelSpec | Tuned | None:
        """What a checkpoint records so that `agent` can be loaded from it."""
        return None

    def notes(self) -> list[str]:
        """What a reader of the run's scores must know, which goes into their `warnings`."""
        return []

    def tensors(self) -> dict[str, Array]:
        """Those of a checkpoint."""
        return {}

    def restore(self, tensors: Tensors) -> None:
        """The inverse of `tensors`."""
        return

    def begin(self, iteration: int, seed: int) -> None:
        """Called before the first update, also on a resume: unfinished games are not stored."""
        return

    def saving(self) -> contextlib.AbstractContextManager[None]:
        """The checkpoint is written within it, so that files beside that can stay in step."""
        return contextlib.nullcontext()

    def end(self) -> None:
        """Called once the run has gone on to its next stage."""
        return
