from dataclasses import replace

import numpy as np
import pytest

from bench.datasets.strip_sim import tiles
from bench.datasets.strip_sim.coil import Coil
from bench.datasets.strip_sim.recipe import FROZEN, HEIGHT, SIZES, WIDTH, Recipe
from bench.datasets.strip_sim.stamps import press


@pytest.fixture(scope="module")
def coil():
    return Coil(FROZEN, "val", 0, 7)


@pytest.fixture(scope="module")
def frames(coil):
    return [coil.frame(number) for number in range(coil.frames)]


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def test_version_1_draws_what_it_always_drew():
    """If this fails, the drawing has changed: raise `Recipe.version`, and make the reference runs again."""
    frame = Coil(Recipe(version=1, seed=0, mark_contrast=0.2, mark_variation=0.3), "test", 0, 7).frame(0)
    assert FROZEN.version == 1
    assert frame.boxes.sum(axis=0).tolist() == [18614, 2682, 19060, 3393]
    assert frame.image[::8, ::8].std() == pytest.approx(36.5392, abs=0.002)


def test_marks_recur_at_the_circumference_in_one_lane_and_look_alike(coil):
    assert len(coil.spots) == 4
    for spot in coil.spots:
        boxes = np.array([mark.box for mark in spot.marks])
        assert 900 <= spot.circumference_mm <= 1700
        assert np.diff(boxes[:, 1]) == pytest.approx(spot.circumference_mm, abs=12)
        assert np.ptp(boxes[:, 0]) < 30
        assert 0.9 < likeness(spot.marks[0].stamp, spot.marks[1].stamp) < 0.9999


def test_every_mark_is_labelled_and_changes_only_its_own_box(coil, frames):
    unmarked = Coil(replace(FROZEN, mark_contrast=0.0), "val", 0, 7)
    labelled = 0
    for number, frame in enumerate(frames):
        change = np.abs(frame.image.astype(np.int16) - unmarked.frame(number).image)[:, :, 0]
        peak = change.max()
        for left, top, right, bottom in frame.boxes[frame.labels == 0]:
            assert change[top:bottom, left:right].max() >= 4
            change[top:bottom, left:right] = 0
            labelled += 1
        # The stub of a mark that the end of the frame cuts has no label.
        assert change[15:-15].max() <= 0.3 * peak
    marks = sum(len(spot.marks) for spot in coil.spots)
    assert marks <= labelled <= marks + 2


def test_boxes_lie_on_the_strip_and_have_the_stated_sizes(frames):
    for frame in frames:
        assert frame.image[:, :60].mean() < 25 and frame.image[:, -60:].mean() < 25
        for (left, top, right, bottom), label in zip(frame.boxes, frame.labels, strict=True):
            assert 0 <= left < right <= WIDTH and 0 <= top < bottom <= HEIGHT
            assert frame.image[top:bottom, [left - 3, right + 3]].mean() > 60
            thin, long = sorted((right - left, bottom - top))
            assert long <= 46 if label == 0 else thin >= 12 and long <= 170 and long / thin < 5.5


def test_validation_coils_are_all_damaged_and_some_test_frames_are_clean():
    val, test = SIZES["quick"]["val"], SIZES["quick"]["test"]
    assert all(Coil(FROZEN, "val", index, val.frames).spots for index in range(val.coils))
    sound = Coil(FROZEN, "test", 7, test.frames)
    assert not sound.spots
    assert any(not len(sound.frame(number).labels) for number in range(test.frames))


def test_a_stamp_is_cut_at_every_side_of_the_surface():
    for top, left, covered in (-2, -1, 6), (3, 4, 2), (-9, 0, 0), (0, 9, 0):
        surface = np.ones((5, 5))
        press(surface, np.ones((4, 4)), top, left)
        assert (surface == 2).sum() == covered


def test_tiles_of_a_batch_are_alike_but_not_equal_and_scale_darkens():
    rng = np.random.default_rng(0)
    one, other = tiles.mark(rng, 3), tiles.mark(rng, 3)
    assert 0.9 < likeness(one, other) < 0.9999
    assert tiles.mark(rng, 8).shape != one.shape or likeness(one, tiles.mark(rng, 8)) < 0.9
    clean, scaled = (tiles.background(np.random.default_rng(1), 96, 960, scale) for scale in (0, 1))
    assert clean.shape == (96, 960, 1) and scaled.std() > 2 * clean.std()
    rows, columns, _ = np.nonzero(np.abs(tiles.with_mark(clean, one, 40, 500).astype(int) - clean) > 10)
    assert (rows.mean(), columns.mean()) == pytest.approx((40, 500), abs=4)
