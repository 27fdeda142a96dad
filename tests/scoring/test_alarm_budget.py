import numpy as np
import pytest
from scipy import stats

from bench.scoring.alarm_budget import Strip, calibrate, length_needed, loosest, setting_part, share, within

START = np.array([0.3, 0.6], np.float32)


def strip_of(rng, km, coils=20, wetness=None, per_km=200):
    """Boxes of two classes, with scores even from 0 to 1: a threshold t lets (1 - t) of them through."""
    counts = rng.poisson(per_km * km / coils * (np.ones(coils) if wetness is None else wetness))
    frame = np.repeat(np.arange(coils), counts)
    scores = rng.random(len(frame)).astype(np.float32)
    return Strip(
        np.full(coils, km / coils), np.arange(coils), frame, rng.integers(2, size=len(frame)), scores
    )


def test_the_intervals_are_the_textbooks():
    strip = Strip(np.full(4, 0.5), np.arange(4), np.arange(4), np.zeros(4, int), np.ones(4))
    expected = (2, stats.chi2.ppf(0.025, 8) / 4, stats.chi2.ppf(0.975, 10) / 4)
    assert strip.rate(np.ones(4, bool)) == pytest.approx(expected)
    assert strip.rate(np.zeros(4, bool)) == pytest.approx((0, 0, -np.log(0.025) / 2))
    exact = stats.binomtest(10, 20).proportion_ci()
    assert share(np.arange(20) % 2 == 0, np.arange(20) // 2) == pytest.approx((0.5, exact.low, exact.high))
    assert share(np.ones(5, bool), np.arange(5)).low < 0.5 and share(np.ones(0, bool), np.ones(0)) is None


def test_alarms_that_cluster_in_one_coil_widen_the_interval():
    even, crowded = (
        Strip(np.ones(10), np.arange(10), frame, np.zeros(10, int), np.ones(10)).rate(np.ones(10, bool))
        for frame in (np.arange(10), np.zeros(10, int))
    )
    assert even.value == crowded.value and crowded.high > 3 * even.high


def test_the_loosest_thresholds_are_the_last_that_are_not_shown_to_exceed_the_budget():
    strip = Strip(
        np.ones(10), np.arange(10), np.arange(99) % 10, np.zeros(99, int), np.linspace(0.9, 0.1, 99)
    )
    alarms = strip.alarms(loosest(START, strip, 3))
    one_more = np.arange(99) <= alarms.sum()
    assert strip.rate(alarms).low <= 3 < strip.rate(one_more).low
    assert strip.alarms(loosest(START, strip, 20)).all()


@pytest.mark.parametrize("km", [length_needed(3), 40])
def test_enough_strip_mostly_says_yes_and_its_interval_holds(km):
    rng, said, covered = np.random.default_rng(0), [], []
    for _ in range(150):
        strip = strip_of(rng, km)
        sets = setting_part(strip)
        check = strip.part(~sets)
        thresholds, enough, _ = calibrate(START, strip.part(sets), check.length, 3)
        rate, true = check.rate(check.alarms(thresholds)), 200 * (1 - thresholds).mean()
        said.append(within(rate, 3, enough) is True)
        covered.append(true <= rate.high)
    assert np.mean(said) > 0.8 and np.mean(covered) > 0.95


def test_a_short_strip_shows_nothing_and_lowers_no_threshold():
    quiet = Strip(np.full(2, 0.036), np.arange(2), np.arange(2), np.arange(2), np.full(2, 0.01, np.float32))
    thresholds, enough, needed = calibrate(START, quiet, 0.072, 3)
    assert np.array_equal(thresholds, START) and (enough, needed) == (False, 5.9)
    assert within(quiet.rate(np.zeros(2, bool)), 3) is None
    assert within(quiet.rate(np.ones(2, bool)), 3, enough) is None
    assert (calibrate(START, quiet, 0.072, 900).thresholds < START).all()


def test_tied_and_saturated_scores_are_silenced_together():
    tied = Strip(np.full(50, 0.1), np.arange(50), np.arange(50), np.zeros(50, int), np.ones(50, np.float32))
    assert not tied.alarms(calibrate(START, tied, 5, 3).thresholds).any()


def test_parts_are_whole_coils_unless_one_coil_is_most_of_the_strip():
    def parts(coils):
        return setting_part(Strip(np.ones(len(coils)), np.array(coils), *np.zeros((3, 0), int))).tolist()

    assert parts([0, 0, 1, 1, 2, 2, 3, 3]) == [False, False, True, True] * 2
    assert parts([0] * 7 + [1]) == [True] * 4 + [False] * 4
