import numpy as np
import pytest

from tron_agents._arena.stats import elo, sprt
from tron_agents._arena.stats.intervals import anytime_interval, interval

ELOS = np.array([1500, 1350, 1600, 1800])


def simulated(rng, openings, pairs):
    """Two games for each opening and pair, which are often both decided by one throw."""
    points = np.zeros((openings, len(ELOS), len(ELOS)))
    for i, j in pairs:
        prob = 1 / (1 + 10 ** ((ELOS[j] - ELOS[i]) / 400))
        throws = rng.random((2, openings))
        throws[1] = np.where(rng.random(openings) < 0.5, throws[0], throws[1])
        won = (
            ((throws < prob - 0.1) * 0.5 + (throws < prob + 0.1) * 0.5)
            if 0.1 < prob < 0.9
            else throws < prob
        )
        points[:, i, j] = won.sum(axis=0)
        points[:, j, i] = 2 - won.sum(axis=0)
    return points


ROUND_ROBIN = [(i, j) for i in range(4) for j in range(i)]


@pytest.mark.parametrize("anchor", [0, None])
@pytest.mark.parametrize(
    ("openings", "pairs"), [(20, ROUND_ROBIN), (200, ROUND_ROBIN), (50, [(0, 1), (0, 2), (0, 3)])]
)
def test_intervals_cover_known_strengths(openings, pairs, anchor):
    rng, truth = np.random.default_rng(0), ELOS if anchor == 0 else ELOS - ELOS.mean() + 1500
    fits = [elo.fit(simulated(rng, openings, pairs), anchor) for _ in range(600)]
    coverage = np.mean([abs(elos - truth) <= halves for elos, halves in fits], axis=0)[1:]
    assert ((coverage >= 0.92) & (coverage <= 0.98)).all(), coverage


def test_ratings_stay_finite_when_someone_wins_everything():
    points = np.tile(np.triu(np.full((3, 3), 2.0), 1), (5000, 1, 1))
    elos, halves = elo.fit(points, 1)
    assert elos[0] > elos[1] == 1500 > elos[2] > -5000
    assert (0 < halves[0] < 2000, halves[1]) == (True, 0)


@pytest.mark.parametrize("draws", [0, 0.6, 0.9])
@pytest.mark.parametrize("true_elo", [0, 30])
def test_the_sprt_keeps_its_error_rates(true_elo, draws):
    rng, mean = np.random.default_rng(0), 1 / (1 + 10 ** (-true_elo / 400))
    probs = 1 - mean - draws / 2, draws, mean - draws / 2
    games = (rng.choice((0, 0.5, 1), (4000, 2), p=probs) for _ in range(1500))
    verdicts = [sprt.decide(pairs.mean(axis=1), 30).stronger for pairs in games]
    assert None not in verdicts
    assert verdicts.count(not true_elo) / 1500 <= 0.06  # 5%, and the error of this simulation


@pytest.mark.parametrize("probs", [(0.4, 0.2, 0.4), (0.3, 0.3, 0.4), (0.1, 0.2, 0.7)])
def test_the_interval_after_an_sprt_covers_the_truth(probs):
    rng, truth = np.random.default_rng(0), np.dot(probs, (0, 0.5, 1))
    covered = []
    for _ in range(300):
        scores = rng.choice((0, 0.5, 1), (4000, 2), p=probs).mean(axis=1)
        low, high = anytime_interval(scores[: sprt.decide(scores, 30).openings])
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.95
    low, high = anytime_interval(scores)
    assert high - low < 2 * np.ptp(interval(scores))
