"""Bradley-Terry ratings on the Elo scale."""

import math

import numpy as np

from tron_agents._arena.stats.intervals import t_975
from tron_env._jit import Array

ANCHOR_ELO = 1500.0
_ELO = 400 / math.log(10)
_PSEUDO_WINS = 0.5  # for each side of every pair that met: one pseudo-draw


def fit(points: Array, anchor: int | None) -> tuple[Array, Array]:
    """Ratings [n] and the half-widths [n] of their 95% intervals.

    `points` [openings, n, n] is the score of i against j: 1 for finishing ahead, 1/2 for a tie. The
    `anchor`, or else the mean, is at ANCHOR_ELO. The pseudo-draws keep ratings finite when someone
    wins everything. The intervals are a sandwich estimate with each opening as one sample, so they
    hold however the games of an opening depend on each other.
    """
    count, size = points.shape[:2]
    meetings = points + points.swapaxes(1, 2)
    prior = _PSEUDO_WINS * (meetings.sum(axis=0) > 0)
    won = points.sum(axis=0) + prior
    met = meetings.sum(axis=0) + 2 * prior
    strength = np.zeros(size)
    for _ in range(200):  # Newton's method
        expected = (1 + np.tanh((strength[:, None] - strength) / 2)) / 2
        inverse = np.linalg.pinv(_laplacian(met * expected * (1 - expected)), hermitian=True)
        step = inverse @ (won - met * expected).sum(axis=1)
        strength += step / max(1, abs(step).max())
        if abs(step).max() < 1e-10:
            break
    residuals = (points - meetings * expected).sum(axis=2)
    covariance = residuals.T @ residuals * count / max(1, count - 1)
    covariance += _laplacian(prior * (expected**2 + (1 - expected) ** 2))
    centre = np.full(size, 1 / size) if anchor is None else np.eye(size)[anchor]
    relative = np.eye(size) - centre
    variance = np.diag(relative @ inverse @ covariance @ inverse @ relative.T)
    half = t_975(max(1, count - 1)) * np.sqrt(np.maximum(variance, 0))
    return ANCHOR_ELO + _ELO * (relative @ strength), _ELO * half


def _laplacian(weights: Array) -> Array:
    matrix: Array = np.diag(weights.sum(axis=1)) - weights
    return matrix
