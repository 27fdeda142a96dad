import numpy as np
import pytest

from bench.periods.detections import recurring_boxes
from tests.support import coils
from tests.support.coils import HEIGHT, boxed, boxes_at, searched, series


def causes(rows):
    return {one.cause for one in searched(recurring_boxes, rows)}


@pytest.mark.parametrize(
    ("make", "cause"),
    [(coils.edge_artefacts, "camera"), (coils.tile_artefacts, "camera"), (coils.long_scratch, "long_defect")],
)
def test_artefacts_and_scratches_recur_and_are_no_roll(make, cause):
    found = [causes(make(np.random.default_rng(seed), 30)) for seed in range(10)]
    assert not any("roll" in one for one in found)
    assert sum(cause in one for one in found) >= 3


def test_boxes_at_the_bottom_and_then_at_the_top_are_no_roll_that_crosses_the_edge():
    frames = np.arange(16)
    tops = np.where(frames < 8, HEIGHT - 50, 0)
    assert causes(boxes_at(frames, 900, tops, tops + 50, 0.02)) == {"camera"}


@pytest.mark.parametrize("frames_in_a_turn", [0.4, 2 / 3, 0.99, 1.01, 1.25, 1.5, 2.02, 2.5])
def test_a_roll_that_nearly_or_now_and_then_keeps_step_with_the_frames_is_a_roll(frames_in_a_turn):
    rng = np.random.default_rng(0)
    assert causes(boxed(rng, series(rng, frames_in_a_turn * HEIGHT, 40, jitter=0.002))) == {"roll"}


def test_a_rolls_long_marks_may_often_touch_an_edge():
    frames, rows = np.divmod(200 + (2.5 * HEIGHT + 300) * np.arange(24), HEIGHT)
    found = boxes_at(frames, 900, rows - 300, rows + 300, 0.5)
    assert np.mean((found[:, 2] == 0) | (found[:, 4] == HEIGHT)) > 0.5 and causes(found) == {"roll"}


def test_a_roll_in_the_lane_of_an_artefact_is_found_first():
    rng = np.random.default_rng(0)
    roll = boxed(rng, series(rng, 1700, 24, drift=0, jitter=0.002))
    found = searched(recurring_boxes, np.vstack([roll, boxes_at(np.arange(40), 1400, 0, 20, 0.02)]))
    assert [(one.cause, round(one.period_mm, -1)) for one in found] == [("roll", 1700), ("camera", 1020)]
