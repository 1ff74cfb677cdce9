"""The comparison of two arms, against scipy where that has the answer, and on simulated data."""

import itertools

import numpy as np
import pytest
from scipy import stats

from kgbench.reporting.sweep.significance import LEVEL, Sample, difference, holm, margin_of

TRIALS = 600


def arms(random, count, seeds, by_seed, by_fact, noise, paired=True, facts=100):
    """Of equal true means: each has its own luck with the seeds and with the facts, on top of what they share."""
    shared = random.exponential(size=facts) + random.normal(size=(seeds, 1)) * paired
    for arm in range(count):
        own = by_seed * random.normal(size=(seeds, 1)) + by_fact * random.laplace(size=facts)
        yield Sample(
            [seed + 100 * arm * (not paired) for seed in range(seeds)],
            shared + own + noise * random.normal(size=own.shape),
        )


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize("sources", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.1, 0.7, 1), (0.3, 0.7, 0.1)], ids=str)
def test_equal_arms_are_called_different_no_more_often_than_the_level(sources, seeds, paired):
    random = np.random.default_rng(0)
    found = [difference(*arms(random, 2, seeds, *sources, paired)) for _ in range(TRIALS)]
    assert stats.binomtest(sum(each.p < LEVEL for each in found), TRIALS, LEVEL, "greater").pvalue > 0.005
    assert all((each.p < LEVEL) == (abs(each.mean) > each.margin) for each in found)


def test_tests_over_seeds_alone_or_facts_alone_would_fail_that():
    random = np.random.default_rng(0)
    for axis, sources in ((1, (0, 1, 0.1)), (0, (1, 0, 0.1))):
        pairs = ([arm.values.mean(axis) for arm in arms(random, 2, 3, *sources)] for _ in range(100))
        assert np.mean([stats.ttest_rel(*pair).pvalue < LEVEL for pair in pairs]) > 0.5


def test_among_six_equal_arms_even_one_false_finding_is_rare():
    random, trials = np.random.default_rng(1), 200
    pairs = (itertools.combinations(arms(random, 6, 3, 0.2, 0.5, 1), 2) for _ in range(trials))
    false = sum(holm([difference(*pair).p for pair in each]).min() < LEVEL for each in pairs)
    assert stats.binomtest(int(false), trials, LEVEL, "greater").pvalue > 0.005


def test_a_real_gain_is_found():
    random = np.random.default_rng(2)
    pairs = (list(arms(random, 2, 3, 0.02, 0.5, 0.5, facts=1000)) for _ in range(100))
    assert np.mean([difference(a._replace(values=a.values + 0.25), b).p < LEVEL for a, b in pairs]) > 0.9


def test_without_facts_it_is_the_paired_t_test():
    first, second = np.random.default_rng(3).normal(size=(2, 5))
    found, expected = (
        difference(*(Sample([*range(5)], x[:, None]) for x in (first, second))),
        stats.ttest_rel(first, second),
    )
    assert (found.mean - found.margin, found.p) == pytest.approx((expected.confidence_interval().low, expected.pvalue))
    assert margin_of(first - second) == pytest.approx(found.margin)


def test_seeds_that_agree_by_luck_leave_the_paired_t_test_over_facts():
    noise = np.random.default_rng(4).normal(size=(3, 500))
    gains = 0.01 + noise - noise.mean(1, keepdims=True)  # each seed gains exactly 0.01
    found = difference(Sample([0, 1, 2], gains), Sample([0, 1, 2], np.zeros_like(gains)))
    assert found.p == pytest.approx(stats.ttest_1samp(gains.mean(0), 0).pvalue)


def test_one_seed_gives_no_test_and_equal_runs_no_finding():
    one, two = Sample([0], np.ones((1, 9))), Sample([0, 1], np.ones((2, 9)))
    assert np.isnan(difference(one, two).p) and difference(two, two) == (0, 0, 1)


def test_holm_on_a_worked_example():
    assert holm([0.04, np.nan, 0.01, 0.03, 0.005]) == pytest.approx([0.06, np.nan, 0.03, 0.06, 0.02], nan_ok=True)
