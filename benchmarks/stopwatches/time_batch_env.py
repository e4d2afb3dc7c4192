"""Our `BatchEnv`, in this version or an earlier one. The game is its options, as JSON."""

import functools
import json
import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

import tron_agents
import tron_env

SECONDS = 0.1
STAGES = 256


@functools.cache
def _all_stages(game: str, **options: Any) -> list[tron_env.Position]:
    """Random games after 0, 1, 2 and more steps, so that every step of a batch is a typical one."""
    env = tron_env.BatchEnv(STAGES, game, seed=0, observe=False, **options)
    agent = tron_agents.make("random", seed=0)
    env.reset()
    for step in range(STAGES):
        env.step(agent.act_batch(env), np.arange(STAGES) > step)
    return [env.position(i) for i in range(STAGES)]


def step_rate(
    games: int, game: str, observation: str = "planes", threads: int = 1, **options: Any
) -> Callable[[], float]:
    """A function that measures the steps a second, with restarts and without copies."""
    stages = _all_stages(game, **options)
    if threads > 1:
        options["threads"] = threads
    env = tron_env.BatchEnv(games, game, seed=0, observation=observation, copy=False, **options)
    agent = tron_agents.make("random", seed=0)
    env.reset(positions=[stages[i % STAGES] for i in range(games)])

    def measure() -> float:
        steps = 0
        seconds = 0.0
        end = perf_counter() + SECONDS
        while perf_counter() < end:
            actions = agent.act_batch(env)
            began = perf_counter()
            env.step(actions)
            seconds += perf_counter() - began
            steps += games
        return steps / seconds

    return measure


if __name__ == "__main__":
    rate = step_rate(int(sys.argv[2]), threads=int(sys.argv[3]), **json.loads(sys.argv[1]))
    for _ in sys.stdin:
        print(rate(), flush=True)
