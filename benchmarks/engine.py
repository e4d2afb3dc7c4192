"""The environments, against OpenSpiel's snake and against copying their output."""

import itertools
import random
import tracemalloc
from collections.abc import Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

import tron_agents
import tron_env
from benchmarks.timing import Row, medians

SNAKE = "OpenSpiel snake"
FAST = "BatchEnv, 1,024 games, copy=False"


def snake_rate(ticks: int = 10_000) -> float:
    """Ticks a second with both observations, restarts and fruit; choosing is not timed."""
    game, rng, seconds = pyspiel.load_game("snake(rows=15,columns=15)"), random.Random(0), 0.0
    state = game.new_initial_state()
    observers = [make_observation(game) for _ in range(2)]  # its fastest way to numpy
    for _ in range(ticks):
        while state.is_chance_node():
            outcome = rng.choice(state.legal_actions())
            began = perf_counter()
            state.apply_action(outcome)
            seconds += perf_counter() - began
        actions = [rng.choice(state.legal_actions(player)) for player in (0, 1)]
        began = perf_counter()
        state.apply_actions(actions)
        for player, observer in enumerate(observers):
            observer.set_from(state, player)
        state.rewards()
        if state.is_terminal():
            state = game.new_initial_state()
        seconds += perf_counter() - began
    return ticks / seconds


def batch_rate(games: int, steps: int = 300, **options: Any) -> float:
    """With `copy=False`, unless `options` say otherwise."""
    env = tron_env.BatchEnv(games, seed=0, **{"copy": False, **options})
    agent = tron_agents.make("random")
    seconds = 0.0
    env.reset()
    for _ in range(steps):
        actions = agent.act_batch(env)
        began = perf_counter()
        env.step(actions)
        seconds += perf_counter() - began
    return games * steps / seconds


def copy_rate(games: int, steps: int = 300, **options: Any) -> float:
    source = tron_env.BatchEnv(games, seed=0, **options).reset().observation
    target = source.copy()
    began = perf_counter()
    for _ in range(steps):
        np.copyto(target, source)
    return games * steps / (perf_counter() - began)


def parallel_rate(ticks: int = 10_000) -> float:
    env, rng, seconds = tron_env.parallel_env(), random.Random(0), 0.0
    _, infos = env.reset(seed=0)
    for _ in range(ticks):
        actions = {a: rng.choice(infos[a]["action_mask"].nonzero()[0].tolist()) for a in env.agents}
        began = perf_counter()
        infos = env.step(actions)[4]
        if not env.agents:
            _, infos = env.reset()
        seconds += perf_counter() - began
    return ticks / seconds


def megabytes(games: int) -> float:
    """The peak of all that a batch allocates. Kernels allocate nothing, so this sees it all."""
    tracemalloc.start()
    batch_rate(games, steps=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def ego_row(what: str, games: int, target: str, **options: Any) -> Row:
    rates = (partial(rate, games, observation="ego", **options) for rate in (batch_rate, copy_rate))
    ego, copy = medians(*rates)
    return Row(f"{what}, {games:,} games, copy=False", ego, copy, "ticks/s", "np.copyto", target)


def rows() -> Iterator[Row]:
    snake, batch, default, copy, single, large = medians(
        snake_rate,
        lambda: batch_rate(1024),
        lambda: batch_rate(1024, copy=True),
        lambda: copy_rate(1024),
        parallel_rate,
        lambda: batch_rate(10_240),
    )
    yield Row(FAST, batch, snake, "ticks/s", SNAKE, "at least 40")
    yield Row(FAST, batch, copy, "ticks/s", "np.copyto", "at least 0.5")
    yield Row("BatchEnv, 1,024 games, copy=True", default, batch, "ticks/s", "copy=False", "")
    yield Row("one parallel_env", single, snake, "ticks/s", SNAKE, "at least 0.6")
    small, many = "1,024 games", "10,240 games, copy=False"
    yield Row(many, megabytes(10_240), megabytes(1024), "MB", small, "at most 11")
    yield Row(many, 10_240e6 / large, 1024e6 / batch, "us/step", small, "at most 25")
    for games, actions in itertools.product((1024, 4096), ("absolute", "relative")):
        what = f"ego with radius 5, {actions}"
        yield ego_row(what, games, "at least 0.4", radius=5, actions=actions)
    for game in ("tron", "codingame"):
        what = f"{game}, ego with no radius, relative"
        yield ego_row(what, 1024, "at least 0.5", game=game, actions="relative")
