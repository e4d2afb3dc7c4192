"""Matches: their use of a second core, their overhead, and their memory."""

import functools
import subprocess
import sys
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np

import tron_agents
import tron_env
from benchmarks.timing import Row, medians

_PEAK = (
    "import tron_agents; tron_agents.match('random', 'greedy', games={}); "
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
)


def match_rate(first: str, second: str, games: int, **options: Any) -> float:
    """Games a second, with the openings, the scoring and the start of the workers."""
    began = perf_counter()
    tron_agents.match(first, second, games=games, **options)
    return games / (perf_counter() - began)


def bare_rate(games: int = 50_000) -> float:
    env, done = tron_env.BatchEnv(1024, seed=0), 0
    agents = tron_agents.make("random"), tron_agents.make("greedy")
    first = np.tile([True, False], (env.num_envs, 1))
    env.reset()
    began = perf_counter()
    while done < games:
        actions = agents[0].act_batch(env, first) + agents[1].act_batch(env, ~first)
        done += int(env.step(actions).done.sum())
    return done / (perf_counter() - began)


def peak_megabytes(games: int) -> float:
    """Of a fresh process, on Linux."""
    return float(subprocess.check_output([sys.executable, "-c", _PEAK.format(games)])) / 1024


def rows() -> Iterator[Row]:
    rate, bare = medians(lambda: match_rate("random", "greedy", 50_000), bare_rate)
    yield Row("random against greedy", rate, bare, "games/s", "a bare loop", "at least 0.5")
    sources = "generated:size=15,seed=1,count=100", "generated:size=15"
    spec = "policy:version=2"  # an MLP, which is fast enough to show the cost of the maps
    rates = (functools.partial(match_rate, spec, "greedy", 1000, map=one) for one in sources)
    fixed, generated = medians(*rates)
    yield Row(
        "policy on 100 fixed maps", fixed, generated, "games/s", "generated maps", "at least 0.7"
    )
    many, few = peak_megabytes(100_000), peak_megabytes(10_000)
    yield Row("100,000 games", many, few, "MB", "10,000 games", "at most 1.5")
    match_rate("expert", "intermediate", 2)
    one, two = (match_rate("expert", "intermediate", 1200, workers=n) for n in (1, 2))
    yield Row("two workers", two, one, "games/s", "one worker", "at least 1.7")
