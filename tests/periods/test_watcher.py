import pickle

import numpy as np
import pytest

from bench.core.detection import Detections
from bench.periods import watcher
from bench.periods.search import Search
from bench.periods.watcher import RollWatcher
from tests.support.coils import HEIGHT, SCALE, boxed, boxes_at, clean_coil, clutter, series, watched


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def test_a_roll_is_told_once_and_long_before_the_coil_ends(rng):
    marks = np.vstack([series(rng, 1700, 60, start=start, jitter=0.002, drift=0) for start in (20e3, 600e3)])
    rows = np.vstack([boxed(rng, marks), boxed(rng, clutter(rng, 300, 700e3))])
    (alarm,) = watched(rows[rows[:, 0] % 17 > 0])
    assert alarm.series.is_roll and alarm.series.period_mm == pytest.approx(1700, 0.005)
    assert 20 < alarm.frame < 55


def test_a_series_too_short_for_an_early_alarm_is_told_at_the_end(rng):
    (alarm,) = watched(boxed(rng, series(rng, 310, 10, missed=0, jitter=0.001)))
    assert alarm.series.is_roll and len(alarm.series.members) == 10


def test_the_cameras_marks_are_told_as_such():
    alarms = [alarm for seed in range(2) for alarm in watched(clean_coil(np.random.default_rng(seed), 20, 2))]
    assert {alarm.series.cause for alarm in alarms} == {"camera", "long_defect"}


def test_marks_that_seem_to_stand_still_become_a_roll_once_they_have_drifted():
    frames = np.arange(60)
    alarms = watched(boxes_at(frames, 900, 300 + frames, 320 + frames, 0.5))
    assert [alarm.series.cause for alarm in alarms] == ["camera", "roll"]


def test_memory_is_bounded_and_all_the_looks_share_the_level(rng, monkeypatch):
    levels, sizes = [], []
    monkeypatch.setattr(watcher, "explained_series", lambda _, __, search: levels.append(search.level) or [])
    watch = RollWatcher(HEIGHT, SCALE, Search(level=0.01))
    rows = boxed(rng, clutter(rng, 100, HEIGHT))
    for frame in range(1400):
        watch.add(frame, Detections(rows[:, 1:5], rows[:, 5], np.zeros(100, np.int64)))
        if frame % 20 == 0:
            sizes.append(len(pickle.dumps(dict(watch._classes))))
    watch.finish()
    assert max(sizes[50:]) < 1.1 * max(sizes[:20])
    assert len(levels) > 50 and sum(levels) <= 0.01


def test_frames_must_come_in_order():
    watch = RollWatcher(HEIGHT, SCALE)
    assert watch.add(4, Detections.none()) == []
    with pytest.raises(ValueError, match="rise"):
        watch.add(4, Detections.none())


def test_crowded_classes_are_searched_in_turn_and_none_is_left_waiting(rng, monkeypatch):
    looks = []
    monkeypatch.setattr(watcher._Watch, "_look", lambda own, *_: looks.append((frame, own)) or [])
    watch, rows = RollWatcher(HEIGHT, SCALE), boxed(rng, clutter(rng, 280, HEIGHT))
    for frame in range(140):
        watch.add(frame, Detections(rows[:, 1:5], rows[:, 5], np.arange(280) % 7))
    frames, classes = zip(*(look for look in looks if look[0] >= 100), strict=True)
    assert len(set(frames)) == len(frames) and len(set(classes)) == 7
