"""Steps a second for every game and observation, on all cores and on one, with `copy=False`.

Set BASELINE to the command of a Python that has an earlier version, to compare with that too.
"""

import json
from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np

import tron_env
from benchmarks.stopwatches.time_batch_env import step_rate
from benchmarks.timing import Row, command_in, interleaved, medians, one_core, stopwatch
from tron_agents._parallel.pool import cores
from tron_env._core.game import find_game

GAMES = 4096
FEW_GAMES = 1024


def scaling(game: str, observation: str, threads: int, rounds: int, target: str = "") -> Row:
    rates = [step_rate(GAMES, game, observation, count) for count in (threads, 1)]
    many, one = interleaved(*rates, rounds=rounds)
    what = f"{game}, `{observation}`, {threads} threads, copy=False"
    return Row(what, many, one, "steps/s", "one thread", target)


def copy_rate(game: str, steps: int = 50) -> Callable[[], float]:
    step = tron_env.BatchEnv(FEW_GAMES, game, seed=0).reset()
    obs, masks = step.observation.copy(), step.action_mask.copy()

    def measure() -> float:
        began = perf_counter()
        for _ in range(steps):
            np.copyto(obs, step.observation)
            np.copyto(masks, step.action_mask)
        return FEW_GAMES * steps / (perf_counter() - began)

    return measure


@one_core()
def against_baseline(python: list[str], observation: str) -> Row:
    options = json.dumps({"game": "tron", "observation": observation})
    with stopwatch(python, "time_batch_env", options, GAMES, 1) as earlier:
        now, before = medians(step_rate(GAMES, "tron", observation), earlier)
    return Row(
        f"tron, `{observation}`, one thread, copy=False", now, before, "steps/s", "BASELINE", ""
    )


def rows() -> Iterator[Row]:
    for game in ("tron", "codingame", "yinsh", "paper-hockey"):
        for observation in find_game(game).observations:
            yield scaling(game, observation, cores(), rounds=3)
    yield scaling("tron", "local", 2, rounds=11, target="at least 1.7")
    for game in ("yinsh", "paper-hockey"):
        ours, copy = medians(step_rate(FEW_GAMES, game), copy_rate(game))
        yield Row(
            f"{game}, 1,024 games, copy=False", ours, copy, "steps/s", "np.copyto", "at least 0.8"
        )
    if python := command_in("BASELINE"):
        yield against_baseline(python, "local")
        yield against_baseline(python, "chambers")
