"""What the benchmarks share."""

import contextlib
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

ROUNDS = 7


class Row(NamedTuple):
    what: str
    ours: float
    reference: float
    unit: str
    against: str
    target: str


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """On Linux, pin this process. Elsewhere the benchmarks are single-threaded, but may migrate."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    if allowed:
        os.sched_setaffinity(0, {max(allowed)})
    yield
    if allowed:
        os.sched_setaffinity(0, allowed)


def interleaved(*measures: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """Run the measures in turn, so that a change in the machine's speed hits them all alike."""
    for measure in measures:
        measure()  # compiles, and warms the caches
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


@one_core()
def medians(*measures: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """`interleaved`, on one core."""
    return interleaved(*measures, rounds=rounds)


def command_in(variable: str) -> list[str]:
    """The command in an environment variable. If there is none, say so."""
    command = shlex.split(os.environ.get(variable, ""))
    if not command:
        print(f"{variable} is not set, so a comparison is left out", file=sys.stderr)
    return command


@contextlib.contextmanager
def stopwatch(
    command: list[str], script: str | None, game: str, games: int, threads: int
) -> Iterator[Callable[[], float]]:
    """A measure that another process takes: `command`, with a script in `stopwatches` if given."""
    path = [str(Path(__file__).parent / "stopwatches" / f"{script}.py")] if script else []
    args = [*command, *path, game, str(games), str(threads)]
    with subprocess.Popen(args, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def measure() -> float:
            assert child.stdin and child.stdout
            print(file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield measure
