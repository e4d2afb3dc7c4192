"""The hot paths, each against a limit: the part of its work that no tuning can take away.

That of the batch step is in `engine`.
"""

import itertools
from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np
import torch

import tron_agents
import tron_env
from benchmarks import training
from benchmarks.timing import Row, medians
from tron_agents._agents.alphabeta import AlphaBeta
from tron_env._core.batch_env import engine_of
from tron_env._core.batch_kernels import observe_each
from tron_env._core.states import active_pairs
from tron_env._games.tron.territory import voronoi_counts
from tron_env._jit import Array, kernel
from tron_train import PPO

GAMES = 256
SEARCHED = 32


def midgames(games: int) -> tron_env.BatchEnv:
    """Games of `greedy` on the 15x15 room, at all their stages."""
    env = tron_env.BatchEnv(games, seed=0, observation="local", actions="relative")
    agent = tron_agents.make("greedy")
    env.reset()
    for _ in range(200):
        env.step(agent.act_batch(env))
    return env


def rate(work: Callable[[], object], units: int, times: int) -> Callable[[], float]:
    def measure() -> float:
        start = perf_counter()
        for _ in range(times):
            work()
        return units * times / (perf_counter() - start)

    return measure


@kernel
def _flood(states: Array, out: Array) -> None:
    """The Voronoi split, for both seats."""
    for i in range(len(states)):
        for seat in range(2):
            out[i] += voronoi_counts(states[i], seat)[0]


def flood_rate(env: tron_env.BatchEnv) -> Callable[[], float]:
    out = np.zeros(env.num_envs, np.int64)
    return rate(
        lambda: _flood(engine_of(env).records, out), 2 * env.num_envs, 50_000 // env.num_envs
    )


def observation() -> Row:
    env = midgames(GAMES)
    pairs = active_pairs(engine_of(env).states, np.ones((GAMES, 2), bool))
    out = (
        np.zeros((2 * GAMES, engine_of(env).view.size), np.float32),
        np.zeros((2 * GAMES, 4), bool),
    )
    ours = rate(
        lambda: observe_each(engine_of(env).view.record, engine_of(env).records, pairs, *out),
        2 * GAMES,
        200,
    )
    observations, floods = medians(ours, flood_rate(env))
    return Row("`local`", observations, floods, "observations/s", "one Voronoi flood for each", "")


def search() -> Row:
    env = midgames(SEARCHED)
    agent = AlphaBeta(nodes=20_000, seed=0)

    def ours() -> float:
        evaluations = 0
        start = perf_counter()
        for position in map(env.position, range(SEARCHED)):
            agent.analyse(position, 0)
            evaluations += int(agent._idle["tron"][0].bot["evaluations"][0])
        return evaluations / (perf_counter() - start)

    evaluations, floods = medians(ours, flood_rate(env))
    return Row("alpha-beta", evaluations, floods, "evaluations/s", "one Voronoi flood for each", "")


def products(rows: int, backward: bool) -> Callable[[], object]:
    """The matrix products of the network of `quick`, with those for its gradients."""
    sizes = [engine_of(midgames(1)).view.size, *training.CONFIG.network.hidden, 5]
    activations = [torch.rand(rows, size) for size in sizes]
    pairs = []
    for layer, (before, after) in enumerate(itertools.pairwise(activations)):
        weights = torch.rand(after.shape[1], before.shape[1])
        pairs.append((before, weights.T))
        if backward:
            pairs.append((after.T, before))
        if backward and layer > 0:
            pairs.append((after, weights))
    outs = [a @ b for a, b in pairs]
    return lambda: [torch.mm(*pair, out=out) for pair, out in zip(pairs, outs, strict=True)]


def inference(algorithm: PPO) -> Row:
    obs = midgames(GAMES).states().observe("local", "relative").reshape(2 * GAMES, -1)
    network = algorithm.learner.model().network
    works = (lambda: network(obs)), products(len(obs), backward=False)
    ours, blas = medians(*(rate(work, len(obs), 100) for work in works))
    return Row("inference", ours, blas, "observations/s", "its matrix products in torch", "")


def update(algorithm: PPO) -> Row:
    ppo = training.CONFIG.ppo
    play = products(ppo.minibatch, backward=False)
    learn = products(ppo.minibatch, backward=True)
    bare = rate(lambda: [play(), *(learn() for _ in range(ppo.epochs))], ppo.minibatch, 40)
    ours, blas = medians(lambda: training.update_rate(algorithm), bare, rounds=3)
    return Row("PPO update", ours, blas, "samples/s", "its matrix products in torch", "")


def rows() -> Iterator[Row]:
    algorithm = training.new_ppo()
    yield from (observation(), search(), inference(algorithm), update(algorithm))
