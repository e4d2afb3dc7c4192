"""TreeStrap (Veness et al. 2009): a value network learns from all nodes of its own searches."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tron_agents._agents.neural import Neural
from tron_agents._games.searches import searches
from tron_agents._networks.sparse_torch import OneHot
from tron_agents._parallel.pool import map_jobs
from tron_agents._search.turn_search import TreeGames, TurnSearch
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import engine_of
from tron_env._core.game import check_options, find_game
from tron_env._core.states import records_of
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.memory import check_memory
from tron_train._algorithm import Stage, sample_env
from tron_train._config import methods
from tron_train._config.tables import EnvConfig, ReplayConfig, ViewConfig
from tron_train._distil import tree_games
from tron_train._distil.examples import Examples, values_only
from tron_train._distil.sources import Source
from tron_train._learner import Learner

_EVALUATION_NODES = 2000
Play = Callable[[int], tuple[Array, Array]]  # from a seed to positions [B], and their values [B]


class _Trees(Source):
    """Its observations are positions in a compact form, as bytes."""

    per_update = 1
    final_rate = 1.0

    def __init__(self, stage: Stage[methods.TreeStrap], env: BatchEnv) -> None:
        self._stage = stage
        self._view = engine_of(env).view
        own = stage.config.treestrap
        if self._view.function:
            raise InputError("the method 'treestrap' needs a built-in observation for its search")
        replay = own.model_dump(include={"window", "reuse", "minibatch", "learning_rate"})
        self.settings = ReplayConfig(**replay, policy=0, store=False)
        self.learner = Learner(stage, env, own.minibatch, agent="neural")
        self.agent().act_batch(env)  # It refuses a network that it cannot run.
        with error_context("treestrap.options"):
            self._envs = [self._checked(options) for options in own.options]
        size = own.window * own.positions * self._position_bytes()
        check_memory("the replay buffer", size, "lower treestrap.window")

    @abstractmethod
    def _position_bytes(self) -> int: ...

    @abstractmethod
    def _play(self, games: TreeGames) -> Play: ...

    def label(self, iteration: int) -> tuple[Sequence[Examples], int]:
        config = self._stage.config
        own = config.treestrap
        each = -(-own.positions // own.jobs)
        play = self._play(TreeGames(each, own.nodes, own.explore, own.inner, own.td_lambda))
        seeds = [self._stage.seed_for(iteration * own.jobs + k) for k in range(own.jobs)]
        results = dict(map_jobs(operator.call, play, seeds, config.workers, config.ray))
        positions, values = map(
            np.concatenate, zip(*map(results.get, range(own.jobs)), strict=True)
        )
        return [values_only(positions.view(np.uint8).reshape(len(values), -1), values)], len(values)

    def agent(self) -> Neural:
        return Neural(nodes=_EVALUATION_NODES, table_mb=1).with_model(self.learner.model())

    def _checked(self, options: dict[str, Any]) -> ViewConfig:
        config = self._stage.config
        if fixed := options.keys() & EnvConfig.model_fields.keys():
            raise InputError(f"{min(fixed)} is no option of the game; set it in env")
        check_options(find_game(config.env.game), options)
        env = config.env.model_copy(update=options)
        self.agent().check_view(sample_env(env, config.seed).states())
        return env


class _TurnTrees(_Trees):
    """Those of a game's own search over whole turns."""

    @property
    def _search(self) -> TurnSearch:
        search = searches(self._stage.config.env.game).turns
        assert search
        return search

    def _position_bytes(self) -> int:
        return self._search.position.itemsize

    def _play(self, games: TreeGames) -> Play:
        seed = self._stage.config.seed
        starts = np.concatenate([records_of(sample_env(env, seed).states()) for env in self._envs])
        return partial(self._search.play, self.learner.model().network.compiled(), starts, games)

    def inputs(self, observation: Array) -> OneHot:
        return OneHot(*self._search.inputs(observation.view(self._search.position).ravel()))


class _AlphaBetaTrees(_Trees):
    """Its positions are observations in float16."""

    def _position_bytes(self) -> int:
        return 2 * self._view.size

    def _play(self, games: TreeGames) -> Play:
        return partial(tree_games.play_all, self.learner.model(), self._envs, games)

    def inputs(self, observation: Array) -> Tensor:
        return torch.from_numpy(observation.view(np.float16)).to(self.learner.device).float()


def trees_for(config: methods.Config) -> type[Source]:
    turns = searches(config.env.game).turns
    by_turns = turns and turns.observation == getattr(config.env, "observation", None)
    return _TurnTrees if by_turns else _AlphaBetaTrees
