"""Student's t for 95% intervals. SciPy has it, but would be a third of the base install."""

import math
from statistics import NormalDist

_SERIES_FROM = 30


def t_975(freedom: int) -> float:
    """The 97.5% quantile, to six digits, by 26.7.3 to 26.7.5 of Abramowitz and Stegun."""
    if freedom >= _SERIES_FROM:
        z = NormalDist().inv_cdf(0.975)
        terms = (
            z,
            (z**3 + z) / 4,
            (5 * z**5 + 16 * z**3 + 3 * z) / 96,
            (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        )
        return math.fsum(term / freedom**power for power, term in enumerate(terms))
    low, high = 0.0, math.pi / 2
    while high - low > 1e-12:
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, freedom) < 0.95 else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


def _within(angle: float, freedom: int) -> float:
    """The probability that |t| is under the square root of `freedom` x the tangent of `angle`."""
    odd = freedom % 2
    total = 0.0
    term = math.cos(angle) if odd else 1.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term = term * math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total
