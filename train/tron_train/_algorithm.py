"""What a way of training gives to the one loop in `_run`."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import tron_agents
from tron_agents import Agent, Evaluation
from tron_agents._internal import check_workers
from tron_agents._internal.storage import Checkpoint, ModelSpec, Tuned
from tron_env import BatchEnv
from tron_env._internal import Array, find_game
from tron_train._config import Config, Env

Metrics = dict[str, float]


def make_env(settings: Env, games: int, **more: Any) -> BatchEnv:
    """A batch whose games wait to be reset, and that is observed only on demand."""
    find_game(settings.game).check_options(settings.options, list(Env.model_fields))
    view: dict[str, Any] = {"observation": settings.observation, "actions": settings.actions}
    plain: dict[str, Any] = {"autoreset": False, "observe": False, "shaping": settings.shaping}
    return BatchEnv(games, settings.game, **plain, **view, **settings.options, **more)


class Algorithm(ABC):
    """Making one checks its settings, and writes nothing."""

    def __init__(self, config: Config, folder: Path) -> None:
        self.config, self.folder = config, folder
        check_workers(config.workers)
        self.sample_env = make_env(config.env, 1)
        self.sample_env.reset(config.seed)

    @abstractmethod
    def update(self, number: int, progress: float) -> tuple[int, Metrics]:
        """Play and learn once, with this share of the run done. Returns the samples and figures."""

    @abstractmethod
    def agent(self) -> Agent:
        """What has been learned so far. Later updates do not change it."""

    def plays(self) -> ModelSpec | Tuned | None:
        """What a checkpoint needs to say for `agent` to be loaded from it."""
        return None

    def tensors(self) -> dict[str, Array]:
        return {}

    def restore(self, checkpoint: Checkpoint) -> None:
        """The inverse of `tensors`."""
        return

    def restart(self, seed: int) -> None:
        """Called before the first update. Games that were under way are never stored."""
        return

    def seed_of(self, number: int) -> int:
        """Seeds that lie far enough apart for batches that count up from them."""
        return ((self.config.seed << 40) + (number + 1 << 17)) % (1 << 61)

    def jobs(self, number: int) -> dict[str, Any]:
        """For `evaluate` within an update: new openings, played by the run's workers."""
        config = self.config
        return {"seed": self.seed_of(number), "workers": config.workers, "ray": config.ray}

    def evaluate(self, agent: Agent, against: list[Any], games: int, **more: Any) -> Evaluation:
        """On fair openings of the maps that it trains on."""
        env = self.config.env
        return tron_agents.evaluate(
            agent, against, game=env.game, games=games, suite=False, **env.options, **more
        )
