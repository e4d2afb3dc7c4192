"""Our vector environments, against the frameworks' own loops over the single environment."""

import functools
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.timing import Row, medians
from tron_agents.sb3 import VecEnv
from tron_env._jit import Array

ID, GAMES = "tron_env:Tron-v0", 256


def _allowed(masks: Any, rng: np.random.Generator) -> Array:
    return np.asarray((np.asarray(masks) * rng.random((GAMES, 4))).argmax(axis=1))


def _rate(
    step: Callable[[Array], Any], masks: Callable[[Any], Any], last: Any, steps: int
) -> float:
    """With random moves that do not crash, chosen outside the timing."""
    rng, seconds = np.random.default_rng(0), 0.0
    for _ in range(steps):
        actions = _allowed(masks(last), rng)
        began = perf_counter()
        last = step(actions)
        seconds += perf_counter() - began
    return GAMES * steps / seconds


def sb3_rate(env: Any, steps: int) -> float:
    return _rate(env.step, lambda _: env.env_method("action_masks"), env.reset(), steps)


def gymnasium_rate(env: Any, steps: int) -> float:
    return _rate(env.step, lambda last: last[-1]["action_mask"], env.reset(seed=0), steps)


def rows() -> Iterator[Row]:
    singles = [lambda: gymnasium.make(ID)] * GAMES
    pairs = [
        ("SB3 VecEnv", sb3_rate, VecEnv(GAMES), DummyVecEnv(singles)),
        (
            "Gymnasium vector",
            gymnasium_rate,
            gymnasium.make_vec(ID, GAMES),
            gymnasium.vector.SyncVectorEnv(singles),
        ),
    ]
    for name, rate, native, loop in pairs:
        ours, theirs = medians(
            functools.partial(rate, native, 500), functools.partial(rate, loop, 40), rounds=3
        )
        yield Row(f"{name}, 256 games", ours, theirs, "steps/s", type(loop).__name__, "at least 20")
