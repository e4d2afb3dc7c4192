"""Games of alpha-beta against itself, whose roots and inner nodes train its network."""

import math
from collections import Counter

import numpy as np
import torch

from tron_agents import BatchAnalysis
from tron_agents._agents.neural import SamplingNeural
from tron_agents._games.searches import searches
from tron_agents._networks.model import Model
from tron_agents._search.turn_search import TreeGames
from tron_env import States
from tron_env._core.rng import MAX_SEED
from tron_env._core.states import active_pairs, observe_seats
from tron_env._jit import Array
from tron_train._algorithm import make_env
from tron_train._config.tables import TeacherConfig, ViewConfig
from tron_train._distil.labelling import LabelJob, play

_MAX_GAMES = 512  # in a batch
_POSITIONS_PER_GAME = 2000  # a high guess, for the size of the first batch


def play_all(
    model: Model, envs: list[ViewConfig], games: TreeGames, seed: int
) -> tuple[Array, Array]:
    """About `games.positions` observations with their values, as many from each of `envs`."""
    rng = np.random.default_rng(seed)
    teacher = SamplingNeural(games.nodes, games.inner).without_contempt().with_model(model)
    new_adjudicator = searches(envs[0].game).new_adjudicator
    adjudicate = new_adjudicator() if new_adjudicator else None
    config = TeacherConfig(explore=games.explore, td_lambda=games.td_lambda)
    parts = []
    for first, times in Counter(map(envs.index, envs)).items():
        job = LabelJob(envs[first], config, teacher, adjudicate=adjudicate)
        wanted = games.positions * times / len(envs)
        played = found = 0
        while found < wanted:
            per_game = found / played if played else _POSITIONS_PER_GAME
            count = min(_MAX_GAMES, math.ceil((wanted - found) / per_game))
            parts.append(_play_batch(job, model, count, int(rng.integers(MAX_SEED))))
            played += count
            found += len(parts[-1][1])
    observations, values = map(np.concatenate, zip(*parts, strict=True))
    return observations, values


def _play_batch(job: LabelJob, model: Model, count: int, seed: int) -> tuple[Array, Array]:
    """A root's value is its TD(lambda) return, and an inner node's that of its subtree."""
    roots, inner, inner_values = [], [], []

    def observe(states: States, pairs: Array) -> Array:
        obs = observe_seats(states, model.view_in(states), pairs)[0]
        return torch.from_numpy(obs).flatten(1).half().numpy()  # numpy's cast is far slower

    def keep(states: States, active: Array, analysis: BatchAnalysis) -> None:
        assert isinstance(job.teacher, SamplingNeural)
        roots.append(observe(states, active_pairs(states, active)))
        nodes, seats, values = job.teacher.take_nodes(states)
        inner.append(observe(nodes, np.column_stack([np.arange(len(seats)), seats])))
        inner_values.append(values)

    returns = play(job, make_env(job.env, count), seed, keep)
    return np.concatenate(roots + inner), np.concatenate([returns, *inner_values], dtype=np.float32)
