"""TreeStrap (Veness et al. 2009): a value network learns from all nodes of its own searches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tron_agents import Agent
from tron_agents._agents.neural import Neural
from tron_agents._games.searches import searches
from tron_agents._networks.mlp import Mlp
from tron_agents._networks.sparse_torch import OneHot
from tron_agents._parallel.pool import map_jobs
from tron_agents._search.turn_search import TreeGames, TurnSearch
from tron_env import BatchEnv, InputError
from tron_env._core.game import check_options, find_game
from tron_env._core.states import records_of
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.memory import check_memory
from tron_train._algorithm import Stage, sample_env
from tron_train._config import methods
from tron_train._config.tables import EnvConfig, ReplayConfig
from tron_train._distil.examples import Examples, values_only
from tron_train._distil.sources import Source
from tron_train._learner import Learner

_EVALUATION_NODES = 2000


class _Job(NamedTuple):
    search: TurnSearch
    network: Mlp
    starts: Array
    games: TreeGames


class Trees(Source):
    """Its observations are the search's own positions, as bytes."""

    per_update = 1
    final_rate = 1.0

    def __init__(self, stage: Stage[methods.TreeStrap], env: BatchEnv) -> None:
        self._stage = stage
        config = stage.config
        own = config.treestrap
        if (search := searches(env.game).turns) is None:
            raise InputError(f"the method 'treestrap' has no search for {env.game}; use 'expert'")
        if config.env.observation != search.observation:
            raise InputError(f"the method 'treestrap' needs env.observation {search.observation!r}")
        self._search = search
        replay = own.model_dump(include={"window", "reuse", "minibatch", "learning_rate"})
        self.settings = ReplayConfig(**replay, policy=0, store=False)
        self.learner = Learner(stage, env, own.minibatch, agent="neural")
        self.agent().act_batch(env)  # It refuses a network that it cannot run.
        self._starts = np.concatenate([self._start(options) for options in own.options])
        size = own.window * own.positions * search.position_bytes
        check_memory("the replay buffer", size, "lower treestrap.window")

    def label(self, iteration: int) -> tuple[Sequence[Examples], int]:
        config = self._stage.config
        own = config.treestrap
        each = -(-own.positions // own.jobs)
        games = TreeGames(each, own.nodes, own.explore, own.inner, own.td_lambda)
        job = _Job(self._search, self.learner.model().network.compiled(), self._starts, games)
        seeds = [self._stage.seed_for(iteration * own.jobs + k) for k in range(own.jobs)]
        results = dict(map_jobs(_play, job, seeds, config.workers, config.ray))
        positions, values = map(
            np.concatenate, zip(*map(results.get, range(own.jobs)), strict=True)
        )
        self._dtype = positions.dtype
        return [values_only(positions.view(np.uint8).reshape(len(values), -1), values)], len(values)

    def inputs(self, observation: Array) -> OneHot:
        return OneHot(*self._search.inputs(observation.view(self._dtype).ravel()))

    def agent(self) -> Agent:
        return Neural(nodes=_EVALUATION_NODES, table_mb=1).with_model(self.learner.model())

    def _start(self, options: dict[str, Any]) -> Array:
        config = self._stage.config
        with error_context("treestrap.options"):
            if fixed := options.keys() & EnvConfig.model_fields.keys():
                raise InputError(f"{min(fixed)} is no option of the game; set it in env")
            check_options(find_game(config.env.game), options)
            env = sample_env(config.env.model_copy(update=options), config.seed)
        return records_of(env.states())


def _play(job: _Job, seed: int) -> tuple[Array, Array]:
    return job.search.play(job.network, job.starts, job.games, seed)
