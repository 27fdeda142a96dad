import math

import numpy as np
import pytest

from bench.core.errors import BadInput
from bench.periods.finder import find_series
from bench.periods.search import Search
from tests.support.coils import bursts, clutter, series


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def find(*parts, **options):
    return find_series(*np.vstack(parts).T, **options)


def periods(found):
    return sorted(one.period_mm for one in found)


def test_an_exact_series_gives_its_period_lane_roll_and_members():
    along = 250 + 1000.0 * np.array([0, 1, 2, 4, 5, 7, 8, 9])
    (found,) = find_series(along[::-1], np.full(8, 412.0))
    assert (found.period_mm, found.across_mm) == (pytest.approx(1000), 412)
    assert found.roll_diameter_mm == pytest.approx(1000 / math.pi)
    assert (found.start_mm, found.end_mm, found.turns) == (250, 9250, 10)
    assert found.members.tolist() == list(range(8))[::-1]


@pytest.mark.parametrize("changes", [{}, {"slips": True}, {"scatter": 8.0}, {"drift": 100.0}])
def test_the_fundamental_is_found_through_misses_jitter_and_clutter(rng, changes):
    right = 0
    for period in np.geomspace(300, 5000, 20):
        marks = series(rng, period, 50, **changes)
        right += periods(find(marks, clutter(rng, 10 * len(marks), 50 * period))) == [
            pytest.approx(period, 0.01)
        ]
    assert right >= 19


def test_clutter_in_the_marks_own_lane(rng):
    marks = series(rng, 1234, 200, drift=0)
    assert periods(find(marks, clutter(rng, 1400, 200 * 1234, (690, 710)))) == [pytest.approx(1234, 0.001)]


@pytest.mark.parametrize("draw", [clutter, bursts, lambda *args: clutter(*args, (700, 700))])
def test_clutter_alone_has_no_series(rng, draw):
    assert not any(find(draw(rng, 300, 60_000)) for _ in range(25))


def test_the_p_value_bounds_the_chance_of_a_false_series(rng):
    loose = Search(level=0.5)
    assert sum(bool(find(clutter(rng, 40, 20_000, (695, 705)), search=loose)) for _ in range(100)) <= 50


@pytest.mark.parametrize("grid", [10, 100, 1000])
def test_rounded_positions_are_no_series(rng, grid):
    marks = clutter(rng, 3000, 1000 * grid, (600, 800))
    marks[:, 0] = np.round(marks[:, 0] / grid) * grid
    assert not find(marks)


def test_marks_reported_twice_are_one_series_or_none(rng):
    marks, others = series(rng, 800, 40, jitter=0.002), clutter(rng, 200, 32_000)
    assert periods(find(marks, marks + 4, others, others)) == [pytest.approx(800, 0.002)]


def test_several_series_in_several_lanes_and_in_one(rng):
    rolls = [(700, 200), (1400, 500), (1130, 900), (1870, 900), (2500, 1300)]
    parts = [series(rng, period, 100_000 // period, lane, drift=0) for period, lane in rolls]
    found = find(*parts, clutter(rng, 2000, 100_000))
    assert sorted((one.period_mm, one.across_mm) for one in found) == [
        pytest.approx(roll, abs=3) for roll in sorted(rolls)
    ]
    members = np.concatenate([one.members for one in found])
    assert len(set(members)) == len(members) > 0.95 * sum(map(len, parts))


def test_a_track_that_strays_from_a_long_series_is_no_second_series():
    rng = np.random.default_rng(0)
    for period in range(400, 2900, 200):  # Draws that bring the generator to a case where one does stray.
        series(rng, period, int(1e6 / period))
    clutter(rng, 100_000, 1e6)
    marks = np.vstack([series(rng, 900, 13_000), clutter(rng, 100_000, 1.17e7)])[:100_000].round(1)
    assert periods(find(marks)) == [pytest.approx(900)]


@pytest.mark.parametrize("offset", [0.25, 1 / 3, 0.4])
def test_two_spots_on_one_roll_are_two_series_of_its_period(rng, offset):
    marks = series(rng, 1500, 40, missed=0, jitter=0.003)
    both = np.vstack([marks, marks + np.array([1500 * offset, 0])])
    assert periods(find(both[rng.random(80) > 0.2])) == pytest.approx([1500, 1500], 0.002)


def test_a_series_that_starts_late_and_stops_early(rng):
    marks = series(rng, 1000, 30, start=200_000)
    (found,) = find(marks, clutter(rng, 3000, 500_000))
    assert (found.start_mm, found.end_mm) == pytest.approx((marks[0, 0], marks[-1, 0]), abs=2100)


def test_a_series_that_pauses_is_one_and_a_new_roll_is_another(rng):
    parts = [
        series(rng, period, 30, start=start, drift=0)
        for period, start in [(1000, 0), (1000, 1e5), (1100, 2e5)]
    ]
    found = find(*parts)
    assert periods(found) == pytest.approx([1000, 1100], 0.002)
    assert len(found[0].members) >= len(parts[0]) + len(parts[1]) - 2


def test_a_period_below_the_shortest_is_not_reported_as_its_multiple(rng):
    marks = series(rng, 300, 200, jitter=0.003)
    assert periods(find(marks, search=Search(shortest_mm=1000))) in ([], [pytest.approx(300, 0.01)])


def test_scores_bring_out_a_short_series_in_dense_clutter(rng):
    marks = np.vstack([series(rng, 1300, 7, missed=0, jitter=0.002), clutter(rng, 6000, 9100)])
    scores = np.r_[rng.uniform(0.5, 0.9, 7), rng.uniform(0, 0.3, 6000)]
    assert not find_series(*marks.T)
    (found,) = find_series(*marks.T, scores)
    assert found.members.tolist() == list(range(7))


def test_the_order_of_the_rows_and_the_origin_do_not_matter(rng):
    marks = np.vstack([series(rng, 900, 40), clutter(rng, 300, 36_000)])
    (one,), (other,) = find(marks), find(rng.permutation(marks) - (5e6, 750))
    assert (other.period_mm, other.p_value) == pytest.approx((one.period_mm, one.p_value))


@pytest.mark.parametrize("count", [0, 1, 2, 3, 500])
def test_marks_in_one_place_are_no_series(count):
    assert find_series(np.zeros(count), np.zeros(count)) == []


def test_positions_beyond_any_coil_are_refused():
    with pytest.raises(BadInput, match="millimetres"):
        find_series([0, 1, 2], [0, 5, 1e9])
