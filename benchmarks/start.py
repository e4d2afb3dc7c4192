"""From launch to a first result, with an empty cache of kernels and with a full one."""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from time import perf_counter

from benchmarks.timing import Row, medians

_STEP = "import tron_env as t; e = t.parallel_env(); e.reset(); e.step(dict.fromkeys(e.agents, 0))"
TASKS = {
    "first step": ["-c", _STEP],
    "first match": ["-m", "tron_app", "match", "alphabeta", "greedy", "--games", "2"],
}
_LEAST = ["-c", "import numba; numba.njit(lambda x: x + 1)(1)"]


def seconds(arguments: list[str], cache: str | None = None) -> float:
    with tempfile.TemporaryDirectory() as empty:
        env, began = {**os.environ, "NUMBA_CACHE_DIR": cache or empty}, perf_counter()
        subprocess.run([sys.executable, *arguments], env=env, capture_output=True, check=True)
        return perf_counter() - began


def rows() -> Iterator[Row]:
    for name, task in TASKS.items():
        with tempfile.TemporaryDirectory() as full:
            ways = (task, None), (task, full), (_LEAST, None)
            cold, warm, least = medians(*(functools.partial(seconds, *w) for w in ways), rounds=3)
        for cache, ours in (("cold", cold), ("warm", warm)):
            yield Row(f"{name}, {cache}", ours, least, "s", "numba compiling x + 1", "")
