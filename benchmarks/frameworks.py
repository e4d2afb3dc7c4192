"""Our vector environments, against `BatchEnv` and against loops over single environments."""

import functools
from collections.abc import Callable, Iterator
from time import process_time
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.timing import Row, medians
from tron_agents import with_opponents
from tron_agents.sb3 import VecEnv
from tron_env import BatchEnv

ID = "tron_env:Tron-v0"


def _rate(
    step: Callable[..., Any], get_masks: Callable[[Any], Any], last: Any, steps: int
) -> float:
    """In CPU time, with random moves that do not crash, chosen outside the timing."""
    rng = np.random.default_rng(0)
    seconds = 0.0
    for _ in range(steps):
        masks = np.asarray(get_masks(last))
        actions = (masks * rng.random(masks.shape)).argmax(axis=-1)
        began = process_time()
        last = step(actions)
        seconds += process_time() - began
    return len(actions) * steps / seconds


def batch_rate(env: BatchEnv, steps: int) -> float:
    return _rate(env.step, lambda last: last.action_mask, env.reset(seed=0), steps)


def sb3_rate(env: Any, steps: int) -> float:
    return _rate(env.step, lambda _: env.env_method("action_masks"), env.reset(), steps)


def gymnasium_rate(env: Any, steps: int) -> float:
    return _rate(env.step, lambda last: last[-1]["action_mask"], env.reset(seed=0), steps)


def _against_loops(games: int) -> Iterator[Row]:
    singles = [lambda: gymnasium.make(ID)] * games
    sync = gymnasium.vector.SyncVectorEnv(singles)
    pairs = [
        ("SB3 VecEnv", sb3_rate, VecEnv(games), DummyVecEnv(singles)),
        ("Gymnasium vector", gymnasium_rate, gymnasium.make_vec(ID, games), sync),
    ]
    for name, rate, native, loop in pairs:
        ours, theirs = medians(
            functools.partial(rate, native, 500), functools.partial(rate, loop, 40), rounds=3
        )
        what = f"{name}, {games} games"
        yield Row(what, ours, theirs, "steps/s", type(loop).__name__, "at least 20")


def _against_batch(games: int) -> Iterator[Row]:
    same_step = gymnasium.make_vec(ID, games, autoreset_mode="SameStep")
    opposed = with_opponents(BatchEnv(games, copy=False), "random")
    measures = {
        "with_opponents, copy=False": functools.partial(batch_rate, opposed, 300),
        "Gymnasium vector": functools.partial(gymnasium_rate, gymnasium.make_vec(ID, games), 300),
        "Gymnasium vector, SameStep": functools.partial(gymnasium_rate, same_step, 300),
        "SB3 VecEnv": functools.partial(sb3_rate, VecEnv(games), 300),
    }
    plain = functools.partial(batch_rate, BatchEnv(games, copy=False), 300)
    batch, *rates = medians(plain, *measures.values())
    for name, rate in zip(measures, rates, strict=True):
        what = f"{name}, {games:,} games"
        yield Row(what, rate, batch, "steps/s", "BatchEnv, copy=False", "at least 0.3")


def rows() -> Iterator[Row]:
    yield from _against_loops(256)
    yield from _against_batch(1024)
