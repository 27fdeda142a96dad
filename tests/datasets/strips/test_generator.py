import numpy as np
import pytest

from bench.core.sequences import PERIODS, every_pattern, period_of
from bench.datasets.strips import patterns
from bench.datasets.strips.compose import compose
from bench.datasets.strips.loading import load_strip_data
from bench.datasets.strips.pool import FAMILY, Pool


def spelt(rows):
    return {"".join(str(int(mark)) for mark in row) for row in rows}


def numbered_pool(families=20):
    return Pool(np.zeros((2 * FAMILY * families, 1, 1), np.uint8), np.arange(families).astype(str))


@pytest.mark.parametrize(
    ("pattern", "period"),
    [
        ("1010101010", 2),
        ("1011011011", 3),
        ("1100110011", 4),
        ("1000100010", 4),
        ("1010010100", 5),
        ("1000001000", 0),
        ("1100110010", 0),
        ("0000000000", 0),
        ("1111111111", 0),
    ],
)
def test_the_period_is_the_shortest_repeat(pattern, period):
    assert period_of(np.array([mark == "1" for mark in pattern])) == period


def test_periods_agree_with_a_plain_search():
    for row, period in zip(every_pattern().tolist(), period_of(every_pattern()), strict=True):
        repeats = [p for p in PERIODS if row == (row[:p] * 5)[:10] and len(set(row)) == 2]
        assert period == min(repeats, default=0)


def test_positives_cover_every_period_phase_and_run_and_the_papers_figure_4():
    drawn = patterns.periodic(np.random.default_rng(0), 3000)
    assert set(period_of(drawn)) == set(PERIODS)
    assert len(spelt(drawn)) == sum(period * (period - 1) for period in PERIODS)
    assert {"1100110011", "1000100010", "1011011011", "1010101010"} <= spelt(drawn)


def test_aperiodic_negatives_hold_as_many_marks_and_no_period():
    strips = compose(np.random.default_rng(0), numbered_pool(), 2000, marked_negatives=1)
    positives, negatives = strips.marks[strips.labels], strips.marks[~strips.labels]
    assert (positives.sum(axis=1) == negatives.sum(axis=1)).all()
    assert period_of(positives).all() and not period_of(negatives).any()


def test_the_papers_negatives_hold_no_marks():
    strips = compose(np.random.default_rng(0), numbered_pool(), 200, marked_negatives=0)
    assert (strips.marks.any(axis=1) == strips.labels).all()
    assert strips.labels.mean() == 0.5


@pytest.mark.parametrize("marked_negatives", [0, 0.5, 1])
def test_marks_are_where_the_pattern_says_and_of_the_strips_batch(marked_negatives):
    strips = compose(np.random.default_rng(0), numbered_pool(), 400, marked_negatives)
    families, members = np.divmod(strips.layout, 2 * FAMILY)
    assert ((members < FAMILY) == strips.marks).all()
    assert (families == strips.groups.astype(int)[:, None])[strips.marks].all()


def test_a_strip_is_its_ten_tiles_from_the_left():
    strips = load_strip_data(None, "smoke").train("original")
    assert strips[3].shape == (32, 320, 1) and strips[3].dtype == np.uint8
    assert (strips[3][:, 64:96, 0] == strips.pool[strips.layout[3, 2]]).all()


def test_no_simulated_batch_or_tile_is_in_two_splits():
    data = load_strip_data(None, "smoke")
    splits = [[data.train("amplified")], [data.val("amplified")], list(data.tests().values())]
    batches = [{group for strips in split for group in strips.groups} for split in splits]
    tiles = [{tile.tobytes() for strips in split for tile in strips.pool} for split in splits]
    for sets in (batches, tiles):
        assert len(set.union(*sets)) == sum(map(len, sets))


def test_the_strips_do_not_depend_on_the_cache(tmp_path, monkeypatch):
    first = load_strip_data(None, "smoke").tests()
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    for name, strips in load_strip_data(None, "smoke").tests().items():
        assert np.array_equal(list(strips), list(first[name]))


def test_strong_scale_is_stronger():
    tests = load_strip_data(None, "smoke").tests()
    assert tests["strong_scale"].pool.std() > 1.5 * tests["paper"].pool.std()
