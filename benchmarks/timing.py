"""What the benchmarks share."""

import statistics
from collections.abc import Callable
from typing import NamedTuple

ROUNDS = 7


class Row(NamedTuple):
    what: str
    ours: float
    reference: float
    unit: str
    against: str
    target: str


def medians(*measures: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """Run the measures in turn, so that a change in the machine's speed hits them all alike."""
    for measure in measures:
        measure()  # compiles, and warms the caches
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]
