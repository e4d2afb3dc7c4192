"""The statistics that compare recipes over seeds."""

import numpy as np
import pytest
from scipy import stats

from tron_agents._arena.stats.comparisons import bootstrap, improvement, iqm, margin

NO_OPENINGS = np.zeros(0)
TRIALS = 2000
SCORES = {  # of the seeds of two recipes
    "alike": (stats.norm(0.6, 0.05), stats.norm(0.5, 0.05)),
    "one is noisy": (stats.norm(0.6, 0.12), stats.norm(0.5, 0.03)),
    "skewed": (stats.beta(8, 2), stats.beta(5, 5)),
}


@pytest.mark.parametrize("seeds", [(3, 3), (5, 5), (3, 5)])
@pytest.mark.parametrize("case", SCORES)
def test_the_interval_of_a_difference_covers_the_truth(case, seeds):
    rng = np.random.default_rng(0)
    first, second = SCORES[case]
    truth = first.mean() - second.mean()
    trials = zip(
        first.rvs((TRIALS, seeds[0]), rng), second.rvs((TRIALS, seeds[1]), rng), strict=True
    )
    covered = [abs(a.mean() - b.mean() - truth) <= margin(a, b, NO_OPENINGS) for a, b in trials]
    assert 0.93 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("seeds", [3, 5])
def test_it_covers_the_truth_when_the_openings_favour_a_recipe_in_all_its_seeds(seeds):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(TRIALS // 2):
        chance = rng.beta(1, 1, (2, 1, 50)) * rng.uniform(0.9, 1, (2, seeds, 1))
        a, b = rng.binomial(2, chance) / 2
        half = margin(a.mean(1), b.mean(1), a.mean(0) - b.mean(0))
        covered.append(abs(a.mean() - b.mean()) <= half)
    assert np.mean(covered) >= 0.93


def test_it_is_welchs_and_needs_two_seeds():
    a, b = np.array([[0.7, 0.8, 0.75], [0.4, 0.6, 0.5]])
    low, high = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert margin(a, b, NO_OPENINGS) == pytest.approx((high - low) / 2)
    assert margin(a[:1], b, NO_OPENINGS) is None
    assert margin(np.ones(3), np.ones(3), np.zeros(10)) > 0.1


def test_the_aggregates_follow_their_definitions():
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 10, (2, 5, 4)) / 10  # [runs, tasks], with ties
    ours, theirs = (np.split(one, [1], axis=1) for one in (a, b))
    value, (low, high) = bootstrap(iqm, ours)
    assert low < value == pytest.approx(np.sort(a, axis=None)[5:15].mean()) and value < high
    wins = stats.mannwhitneyu(a, b, axis=0).statistic
    assert bootstrap(improvement, ours + theirs)[0] == pytest.approx(wins.mean() / 25)
    assert bootstrap(iqm, [a[:1]])[1] is None
    assert bootstrap(iqm, [np.zeros((3, 1)), np.ones((3, 1))]) == (0.5, (0.5, 0.5))
