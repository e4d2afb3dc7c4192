"""`Algorithm`: what a training method gives to the one training loop in `_trainer`."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import tron_agents
from tron_agents import Agent, Evaluation
from tron_agents._arena.match import check_faults
from tron_agents._core.built_in import traits
from tron_agents._networks.checkpoint import Checkpoint, Tuned
from tron_agents._networks.spec import ModelSpec
from tron_agents._parallel.pool import check_workers
from tron_env import BatchEnv, InputError
from tron_env._core.game import find_game
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_train._config import START, Config, EnvConfig

Metrics = dict[str, float]  # A name without a slash is logged under "train/".


def make_env(config: EnvConfig, num_envs: int, **options: Any) -> BatchEnv:
    """A batch without autoreset, whose observations are computed only on demand."""
    find_game(config.game).check_options(config.options, list(EnvConfig.model_fields))
    return BatchEnv(num_envs, autoreset=False, observe=False, **config.arguments(), **options)


def make_agent(spec: str, env: BatchEnv) -> Agent:
    """The agent for `spec`. A built-in one that cannot play in `env` is refused now."""
    agent = tron_agents.make(spec)
    if traits(agent).trusted:
        agent.act_batch(env)
    return agent


class Algorithm(ABC):
    """The constructor checks the config, and writes no file."""

    def __init__(self, config: Config, folder: Path) -> None:
        self.config = config
        self.folder = folder
        check_workers(config.workers)
        self.sample_env = make_env(config.env, 1)
        if config.env.reward:  # A wrong result shows now.
            self.sample_env.step(self.sample_env.reset(config.seed).action_mask.argmax(axis=2))
        self.sample_env.reset(config.seed)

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

    def state_dict(self) -> dict[str, Array]:
        """The tensors of a checkpoint."""
        return {}

    def restore(self, checkpoint: Checkpoint) -> None:
        """The inverse of `state_dict`."""
        return

    def reset(self, seed: int) -> None:
        """Called before the first update, also on a resume: unfinished games are not stored."""
        return

    def seed_for(self, index: int) -> int:
        """Seeds that are far enough apart for batches, whose games count up from their seed."""
        return ((self.config.seed << 40) + (index + 1 << 17)) % (1 << 61)

    def match_options(self, iteration: int) -> dict[str, Any]:
        """Options for `evaluate` within an update: new openings, played by the run's workers."""
        config = self.config
        return {"seed": self.seed_for(iteration), "workers": config.workers, "ray": config.ray}

    @property
    def held_out(self) -> dict[str, Any]:
        """Options for `evaluate`, for the scores that a run reports."""
        maps = self.config.evaluation.map
        return {} if maps is None else {"map": maps}

    def check_evaluation(self) -> None:
        """Refuse opponents and maps on which the run's evaluations would fail."""
        plan = self.config.evaluation
        agent = self.agent()
        env = self.sample_env
        if plan.exploit:
            with error_context("evaluation.exploit"):
                self._check_exploit(agent)
        if self.held_out:
            with error_context("evaluation.map"):
                env = make_env(self.config.env.model_copy(update=self.held_out), 1)
                env.reset(self.config.seed)
                agent.act_batch(env)
        for spec in {*plan.against, *plan.final_against} - {START}:
            make_agent(spec, env)
        self.evaluate(agent, ["random"], games=1, **self.held_out)

    def exploitability(self) -> Metrics:
        """The metrics that `evaluation.exploit` asks for."""
        if not self.config.evaluation.exploit:
            return {}
        env = self._exploit_env()
        result = tron_agents.exploit(self.agent(), game=env.game, **env.options)
        return {"exploit/exploitability": result.exploitability, "exploit/exact": result.exact}

    def _exploit_env(self) -> EnvConfig:
        source = self.config.evaluation.exploit
        maps = {"map": source} if isinstance(source, str) else self.held_out
        return self.config.env.model_copy(update=maps)

    def _check_exploit(self, agent: Agent) -> None:
        env = make_env(self._exploit_env(), 1)
        if env.players != 2 or not self.config.evaluation.times:
            raise InputError("it needs two players, and evaluation.times above 0")
        env.reset(self.config.seed)
        agent.act_batch(env)

    def evaluate(self, agent: Agent, against: list[Any], games: int, **options: Any) -> Evaluation:
        """Matches on fair openings, by default of the training maps."""
        env = self.config.env
        options = {**env.options, **options}
        result = tron_agents.evaluate(
            agent, against, game=env.game, games=games, suite=False, **options
        )
        check_faults(result)
        return result
