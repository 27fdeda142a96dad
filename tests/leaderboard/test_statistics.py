import numpy as np
import pytest
from scipy.stats import studentized_range

from bench.leaderboard.ranking import rank, tukey_factor
from bench.leaderboard.statistics import NO_TRAINING, Estimate, compare, interval, pooled_noise
from bench.tasks.sequence.verdict_table import bootstrap_strips
from tests.leaderboard.calibration import (
    accuracy_coverage,
    equal_models,
    estimates,
    false_rankings,
    map_coverage,
)
from tests.support.detectors import Detector, World, strip_table


def accuracy(*wrong_by_seed, strips=300, group_size=1):
    """One seed is a model that came trained, so that only the test set's noise counts."""
    groups = np.arange(strips) // group_size
    tables = [strip_table(np.arange(strips) >= wrong, groups) for wrong in wrong_by_seed]
    return Estimate([bootstrap_strips(table)[None] for table in tables], None if tables[1:] else NO_TRAINING)


def width(result):
    return result.high - result.low


def test_intervals_of_map_cover_at_thirty_groups():
    assert map_coverage(400, groups=30) == pytest.approx([0.95, 0.95], abs=0.03)


def test_intervals_of_accuracy_cover_at_thirty_groups():
    assert accuracy_coverage(400, groups=30) == pytest.approx([0.95, 0.95], abs=0.03)


def test_equal_models_are_rarely_ranked_apart():
    assert false_rankings(40, groups=30, seeds=[3, 3, 1, 1, 1], seed_noise=0.05) <= 0.05


def test_errors_that_share_a_group_widen_the_interval():
    assert width(interval(accuracy(60, group_size=30))) > 4 * width(interval(accuracy(60)))


def test_seeds_that_disagree_widen_the_interval_and_undo_a_verdict():
    steady, erratic = accuracy(29, 30, 31), accuracy(5, 30, 55)
    assert width(interval(erratic)) > 3 * width(interval(steady))
    assert (compare(steady, accuracy(50)).verdict, compare(erratic, accuracy(50)).verdict) == (
        "better",
        "tie",
    )


def test_one_seed_gets_no_verdict_and_no_rank_until_it_borrows_training_noise():
    good, poor, middling = (Estimate(accuracy(wrong).seeds) for wrong in (10, 200, 100))
    assert "Test set only" in interval(good).note
    assert compare(good, poor).low > 0 and compare(good, poor).verdict is None
    assert rank([good, middling, poor]) == [(1, 3)] * 3
    lent = pooled_noise([accuracy(28, 30, 32).training, accuracy(50, 53, 56).training])
    rows = [Estimate(one.seeds, lent) for one in (good, middling, poor)]
    assert compare(rows[0], rows[2]).verdict == "better"
    assert width(interval(rows[1])) > width(interval(middling))
    assert rank(rows) == [(1, 1), (2, 2), (3, 3)]
    assert interval(accuracy(30, 31)).note == compare(accuracy(30, 31), accuracy(40, 41)).note == ""


def test_seeds_that_all_give_one_result_lend_nothing():
    assert compare(accuracy(10, 10, 10), Estimate(accuracy(200).seeds)).verdict is None


@pytest.mark.parametrize(("rows", "freedom"), [(3, 1), (12, 2), (12, 8), (100, 60)])
def test_tukeys_factor_is_scipys(rows, freedom):
    expected = studentized_range.ppf(0.95, rows, freedom) / np.sqrt(2)
    assert tukey_factor(rows, freedom) == pytest.approx(expected, rel=0.003)


def test_a_perfect_score_has_wilsons_interval():
    result = interval(accuracy(0))
    assert (result.low, result.high) == (pytest.approx(300 / (300 + 1.96**2), abs=1e-3), 1)


@pytest.mark.parametrize(("more_errors", "verdict"), [(0, "tie"), (4, "tie"), (6, "better"), (-6, "worse")])
def test_pairing_shows_a_gain_far_inside_either_interval_as_the_sign_test_does(more_errors, verdict):
    assert compare(accuracy(60), accuracy(60 + more_errors)).verdict == verdict


def test_too_few_groups_give_no_interval_and_no_verdict():
    good, bad = accuracy(0, group_size=60), accuracy(200, group_size=60)
    assert interval(good)[1:3] == compare(good, bad)[1:3] == (None, None)
    assert compare(good, bad).verdict is None
    assert "Too few groups" in compare(good, bad).note


def test_the_smallest_difference_is_shown_about_four_times_in_five():
    rng = np.random.default_rng(0)

    def duel(gain):
        tables = (strip_table(rng.random(400) < chance, np.arange(400)) for chance in (0.7 + gain, 0.7))
        return compare(*(Estimate([bootstrap_strips(table)[None]], NO_TRAINING) for table in tables))

    smallest = duel(0.08).smallest_difference
    assert np.mean([duel(smallest).verdict == "better" for _ in range(200)]) == pytest.approx(0.8, abs=0.08)


def test_ranks_show_the_places_that_a_row_could_hold():
    places = rank([accuracy(wrong) for wrong in (10, 11, 60, 150, 152)])
    assert [(*place, place.tied) for place in places] == [
        *[(1, 2, True)] * 2,
        (3, 3, False),
        *[(4, 5, True)] * 2,
    ]


def test_a_lead_that_holds_alone_is_a_tie_among_many_comparisons():
    pair = [accuracy(60), accuracy(66)]
    assert [str(place) for place in rank(pair)] == ["1", "2"]
    assert rank(pair + [accuracy(200)] * 10)[1].best == 1


def test_a_row_with_more_seeds_does_not_tie_with_everything():
    rng = np.random.default_rng(0)
    world = World(rng, groups=100)
    rows = [
        estimates(rng, world, Detector(skill, 0.05), seeds)[None]
        for skill, seeds in [(2.8, 3), *[(1.0, 1)] * 9]
    ]
    assert rank(rows)[0] == (1, 1)


def test_three_seeds_against_one_give_a_false_verdict_one_time_in_twenty_at_most():
    rng = np.random.default_rng(0)
    assert np.mean([compare(*equal_models(rng, (3, 1))).verdict != "tie" for _ in range(1500)]) < 0.055


def test_a_board_of_three_seeds_and_of_one_is_rarely_ranked_apart():
    rng = np.random.default_rng(0)
    boards = (rank(equal_models(rng, (3, 3, *[1] * 7), training=0.006)) for _ in range(600))
    assert np.mean([any(place.best > 1 for place in board) for board in boards]) < 0.05
