"""What the benchmarks share."""

import contextlib
import os
import statistics
from collections.abc import Callable, Iterator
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


@one_core()
def medians(*measures: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """Run the measures in turn, so that a change in the machine's speed hits them all alike."""
    for measure in measures:
        measure()  # compiles, and warms the caches
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]
