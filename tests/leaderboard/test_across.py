import numpy as np
import pytest
from scipy.stats import rankdata

from bench.leaderboard.across import fair_means, mean_gain, win_rates
from bench.leaderboard.statistics import Comparison
from tests.leaderboard.calibration_across import SPREAD, Field, false_claims, rank_coverage


def test_with_nothing_missing_the_mean_rank_is_the_mean_of_the_ranks():
    scores = np.random.default_rng(0).integers(5, size=(6, 4)).astype(float)
    ranks = [rate.mean_rank(6)[0] for rate in win_rates(scores)]
    assert ranks == pytest.approx(rankdata(-scores, axis=0).mean(axis=1))


def test_skipping_a_hard_data_set_or_the_strong_rivals_gains_nothing():
    scores = np.array([[9, np.nan, np.nan], [8, np.nan, 2], [7, 4, np.nan], [6, 3, 0]])
    assert [rate.mean_rank(4)[0] for rate in win_rates(scores)] == pytest.approx([1, 2, 3, 4])
    assert fair_means(scores) == pytest.approx([6, 5, 4, 3])


def test_the_intervals_of_mean_ranks_cover():
    assert 0.92 <= rank_coverage(Field(SPREAD), 100)[0].mean() <= 0.98


def test_equal_models_rarely_get_a_verdict_across_data_sets():
    assert false_claims(1000, datasets=5) < 0.06


def test_gains_that_agree_by_chance_are_no_surer_than_their_own_intervals():
    gain = Comparison(0.01, -0.03, 0.05, None, None, "")
    assert (mean_gain([gain] * 4).low, mean_gain([gain] * 2).verdict) == (pytest.approx(-0.01), None)
