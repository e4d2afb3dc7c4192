"""Comparing training recipes over their seeds, on one task or on several."""

from collections.abc import Callable, Sequence

import numpy as np

from tron_agents._arena.stats.intervals import interval, t_975
from tron_env._jit import Array

_RESAMPLES = 5000


def margin(a: Array, b: Array, by_opening: Array) -> float | None:
    """Half the 95% interval of a difference of means, or None without two seeds on each side.

    It is Welch's over the seeds `a` and `b`. All seeds played the same openings, so the margin of
    `by_opening`, the difference in each of those, is added in quadrature.
    """
    sizes = np.array([len(a), len(b)])
    if sizes.min() < 2:
        return None
    variances = np.array([a.var(ddof=1), b.var(ddof=1)]) / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum() if variances.any() else 1
    freedom = min(freedom, 2 * (sizes.min() - 1))  # Welch's is too many for small unequal groups.
    low, high = interval((by_opening + 1) / 2) if len(by_opening) else (0, 0)
    return float(np.hypot(t_975(freedom) * np.sqrt(variances.sum()), high - low))


def iqm(strata: Sequence[Array]) -> Array:
    """The interquartile mean of all scores. Each stratum is [..., runs, tasks]."""
    from scipy.stats import trim_mean

    scores = np.concatenate([one.reshape(*one.shape[:-2], -1) for one in strata], axis=-1)
    return np.asarray(trim_mean(scores, 0.25, axis=-1))


def improvement(strata: Sequence[Array]) -> Array:
    """The chance that a run of the first half beats one of the second on a task. Ties are half."""
    pairs = zip(strata[: len(strata) // 2], strata[len(strata) // 2 :], strict=True)
    signs = [np.sign(a[..., None, :] - b[..., None, :, :]).mean(axis=(-3, -2)) for a, b in pairs]
    return np.asarray((np.concatenate(signs, axis=-1).mean(axis=-1) + 1) / 2)


def bootstrap(
    statistic: Callable[[Sequence[Array]], Array], strata: Sequence[Array]
) -> tuple[float, tuple[float, float] | None]:
    """Its value, and its 95% percentile interval as the runs of each stratum are resampled.

    That is Agarwal et al. 2021, except that a run's scores on several tasks stay together.
    """
    rng = np.random.default_rng(0)
    samples = [one[rng.integers(len(one), size=(_RESAMPLES, len(one)))] for one in strata]
    low, high = np.percentile(statistic(samples), [2.5, 97.5]).tolist()
    return float(statistic(strata)), (low, high) if min(map(len, strata)) > 1 else None
