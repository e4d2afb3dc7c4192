"""The forward model: `States` against `BatchEnv`, and `Position` against OpenSpiel's `child`."""

import random
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np
import pyspiel

import tron_agents
import tron_env
from benchmarks.engine import batch_rate
from benchmarks.timing import Row, medians

GAMES = 1024


def midgames() -> tron_env.States:
    env = tron_env.BatchEnv(GAMES, seed=0)
    env.reset()
    agent = tron_agents.make("random", seed=0)
    for _ in range(50):
        env.step(agent.act_batch(env))
    return env.states()


def states_rate(states: tron_env.States, repeats: int = 300) -> float:
    indices = np.random.default_rng(0).integers(GAMES, size=GAMES)
    actions = tron_agents.make("random", seed=0).act_batch(states[indices])
    began = perf_counter()
    for _ in range(repeats):
        states[indices].play(actions).action_mask()
    return GAMES * repeats / (perf_counter() - began)


def call_rate(calls: Sequence[tuple[Callable[..., Any], Sequence[int]]]) -> float:
    began = perf_counter()
    for _ in range(10):
        for method, arguments in calls:
            method(*arguments)
    return 10 * len(calls) / (perf_counter() - began)


def snake_children() -> list[tuple[Callable[..., Any], Sequence[int]]]:
    """`child` takes both players' moves as one joint action."""
    game = pyspiel.load_game("snake(rows=15,columns=15)")
    rng = random.Random(0)
    state = game.new_initial_state()
    calls: list[tuple[Callable[..., Any], Sequence[int]]] = []
    while len(calls) < GAMES:
        action = rng.choice(state.legal_actions())
        if not state.is_chance_node():
            calls.append((state.child, [action]))
        state = state.child(action)
        if state.is_terminal():
            state = game.new_initial_state()
    return calls


def rows() -> Iterator[Row]:
    states = midgames()
    actions = tron_agents.make("random", seed=0).act_batch(states).tolist()
    plays = [(position.play, joint) for position, joint in zip(states, actions, strict=True)]
    canonicals = [(position.canonical, ()) for position in states]
    children = snake_children()
    batch, gathered, child, play, canonical = medians(
        lambda: batch_rate(GAMES),
        lambda: states_rate(states),
        lambda: call_rate(children),
        lambda: call_rate(plays),
        lambda: call_rate(canonicals),
    )
    what = "States: gather 1,024, play, action_mask"
    yield Row(what, gathered, batch, "ticks/s", "BatchEnv.step, copy=False", "at least 0.4")
    yield Row("Position.play", play, child, "calls/s", "OpenSpiel's child", "at least 0.25")
    yield Row("Position.canonical", canonical, play, "calls/s", "Position.play", "at least 0.1")
