from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from bench.datasets.strip_sim import content, tiles
from bench.datasets.strip_sim.coil import Coil
from bench.datasets.strip_sim.recipe import CLASSES, FROZEN, HEIGHT, SIZES, WIDTH
from bench.datasets.strip_sim.stamps import press


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def test_version_2_draws_what_it_always_drew(frames):
    """If this fails, the drawing has changed: raise its `version`, and make the reference runs again."""
    assert (FROZEN.version, content("quick")) == (2, "6811b72c9da1c1a5")
    assert sum(frame.boxes.sum(axis=0) for frame in frames).tolist() == pytest.approx(
        [233704, 54514, 273845, 69269], abs=2
    )
    assert np.mean([frame.image[::4, 500:-500:4].std() for frame in frames]) == pytest.approx(
        8.3723, abs=0.001
    )


def test_a_frame_depends_on_the_seed_and_not_on_what_was_drawn_before(frames):
    assert np.array_equal(Coil(FROZEN, "val", 0, 7).frame(5).image, frames[5].image)
    assert not np.array_equal(Coil(replace(FROZEN, seed=1), "val", 0, 7).frame(5).image, frames[5].image)


def test_roll_marks_are_those_that_the_period_finder_was_measured_on(coil):
    marks = [mark for spot in coil.spots for mark in spot.marks]
    assert sum(mark.box for mark in marks).tolist() == [58306, 88643, 58673, 89237]
    assert sum(np.abs(mark.stamp).sum() for mark in marks) == pytest.approx(248.424, abs=0.01)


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
            thin, long = sorted((right - left, bottom - top))
            if CLASSES[label] == "weld":
                assert 20 <= thin <= 60
                continue
            assert frame.image[top:bottom, [left - 3, right + 3]].mean() > 60
            if CLASSES[label] == "roll_mark":
                assert long <= 46
            elif CLASSES[label] == "scratch" and (top == 0 or bottom == HEIGHT):
                assert 12 <= thin <= 50 and long >= 130
            else:
                assert thin >= 12 and long <= 175 and long / thin < 6


def test_a_weld_runs_from_one_edge_of_the_strip_to_the_other(frames):
    welds = [(frame, box) for frame in frames for box in frame.boxes[frame.labels == CLASSES.index("weld")]]
    assert len(welds) >= 5
    for frame, (left, top, right, bottom) in welds:
        on_strip = np.flatnonzero(frame.image[top:bottom, :, 0].mean(axis=0) > 35)
        assert (left, right) == pytest.approx((on_strip[0], on_strip[-1]), abs=4)


def test_a_long_scratch_has_a_box_in_each_frame_and_the_boxes_meet(coil, frames):
    scratches = list(filter(None, map(coil.long_scratch, range(-4, coil.frames))))
    boxes = np.concatenate(
        [
            frame.boxes[frame.labels == CLASSES.index("scratch")] + np.array([0, HEIGHT] * 2) * number
            for number, frame in enumerate(frames)
        ]
    )
    counts = []
    for left, top, right, bottom in (scratch.box for scratch in scratches if scratch.box[3] > 0):
        in_lane = (boxes[:, 0] >= left - 2) & (boxes[:, 2] <= right + 2)
        pieces = boxes[in_lane & (boxes[:, 3] > top) & (boxes[:, 1] < bottom)]
        assert np.array_equal(pieces[1:, 1], pieces[:-1, 3])
        ends = max(top, 0), min(bottom, coil.frames * HEIGHT)
        assert (pieces[0, 1], pieces[-1, 3]) == pytest.approx(ends, abs=3)
        counts.append(len(pieces))
    assert max(counts) >= 3


@pytest.mark.parametrize(("split", "least"), [("val", 25), ("test", 55)])
def test_quick_has_enough_of_every_class_for_a_steady_score(split, least):
    size = SIZES["quick"][split]
    coils = [Coil(FROZEN, split, index, size.frames) for index in range(size.coils)]
    counts = Counter(
        name for coil in coils for number in range(size.frames) for name, _ in coil.defects(number)
    )
    assert min(counts[name] for name in CLASSES) >= least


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


def test_the_tiles_are_those_of_the_periodic_suites_reference_runs():
    """If this fails, raise `tiles.VERSION`, and make those runs again."""
    rng = np.random.default_rng(0)
    marked = [
        tiles.with_mark(tiles.background(rng, 128, 128, batch / 4), tiles.mark(rng, batch), 64, 64)
        for batch in range(5)
    ]
    assert tiles.VERSION == 1
    assert [tile.std() for tile in marked] == pytest.approx(
        [5.6423, 5.8655, 6.4938, 9.5892, 24.6451], abs=0.002
    )
