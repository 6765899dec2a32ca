import numpy as np
import pytest
from scipy import stats

from triloop.core.claims import mean_within, share_at_least


def test_the_interval_of_a_mean_is_students():
    values = [1.0, 2.5, 2.0, 4.0]
    evidence = mean_within(values, 2, 3)
    assert evidence.interval == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert evidence.holds
    assert not mean_within(values, high=2).holds


@pytest.mark.parametrize("successes", [0, 3, 12])
def test_the_interval_of_a_share_is_exact(successes):
    evidence = share_at_least(np.arange(12) < successes, 0.25)
    assert evidence.interval == pytest.approx(stats.binomtest(successes, 12).proportion_ci())
    assert evidence.holds == (successes >= 3)


def test_missing_values_and_empty_groups_fail():
    assert not mean_within([1, np.nan]).holds
    assert not mean_within([]).holds
    assert not share_at_least([], 0).holds


def test_a_share_that_falls_short_of_the_published_one_fails():
    assert share_at_least([1, 1, 0, 0], 0.5, published=0.84).holds
    assert not share_at_least([1, 1, 0, 0] * 5, 0.5, published=0.84).holds
