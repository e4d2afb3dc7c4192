"""The sequential probability ratio test (SPRT) of whether one agent is stronger than another."""

import math
from dataclasses import dataclass

import numpy as np

from tron_env._jit import Array

ERROR_RATE = 0.05
_BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)


@dataclass(frozen=True)
class Verdict:
    """The result of a match's sequential probability ratio test.

    Attributes:
        stronger: Whether the first agent is stronger, or None if the games ran out first.
        elo: The margin that was tested against a margin of 0.
        llr: The log-likelihood ratio. The test ends at plus or minus 2.94.
        openings: The number of openings that it took.
    """

    stronger: bool | None
    elo: float
    llr: float
    openings: int


def decide(scores: Array, elo: float) -> Verdict:
    """Wald's test on the scores of openings, in order, of a mean of 0.5 against `elo` more.

    The scores are taken as normal. Their running variance includes one pseudo-win and one
    pseudo-loss, so that it is not zero after a few equal results.
    """
    better = 1 / (1 + 10 ** (-elo / 400))
    count = np.arange(1, len(scores) + 1)
    totals = np.cumsum(scores)
    squares = np.cumsum(scores**2)
    variance = ((squares + 1) - (totals + 1) ** 2 / (count + 2)) / (count + 1)
    llr = (better - 0.5) * (totals - count * (better + 0.5) / 2) / variance
    crossed = np.flatnonzero(abs(llr) >= _BOUND)
    if not len(crossed):
        return Verdict(None, elo, float(llr[-1]) if len(llr) else 0.0, len(scores))
    return Verdict(bool(llr[crossed[0]] > 0), elo, float(llr[crossed[0]]), int(crossed[0]) + 1)
