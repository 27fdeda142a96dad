"""`bench.load`: single arrays, and a coil frame by frame."""

import itertools
import json
import random
import threading
import tracemalloc

import numpy as np
import pytest

import bench
from bench.core.detection import Detections
from bench.predicting.read_ahead import FRAMES_AHEAD, read_ahead
from bench.tasks.detection.predict.defects import DefectJoiner

HEIGHT = 50


def frames_of(strip):
    return np.split(strip, len(strip) // HEIGHT)


def steel(frames):
    return np.full((frames * HEIGHT, 40), 60, np.uint8)


def test_every_layout_of_an_image_gives_the_same_alarms(run):
    model, grey = bench.load(run), steel(1)
    grey[5:15, 10:20] = 255
    rgba = np.dstack([grey] * 3 + [np.zeros_like(grey)])
    for image in grey, grey[..., None], rgba[..., :3], rgba, np.asfortranarray(grey):
        assert model.predict(image).boxes.tolist() == [[10, 5, 20, 15]]
    model.thresholds["spot"] = 0.99
    assert (len(model.predict(grey).scores), len(model.predict(grey, threshold=0).scores)) == (0, 1)


def test_what_is_no_image_is_named_and_a_black_one_is_warned_of(run):
    model = bench.load(run)
    wrong = {
        "shape": np.ones((3, 50, 40), np.uint8),
        "8 bits": steel(1) / 255,
        "list": [[1]],
        "absent": "absent.png",
    }
    for cause, image in wrong.items():
        with pytest.raises(bench.BadInput, match=cause):
            model.predict(image)
    with pytest.warns(UserWarning, match="black"):
        model.predict(steel(1) * 0)
    for cause, arguments in {"needs a scale": ([],), "above 0": ([], -1), "in order": ("frames", 1)}.items():
        with pytest.raises(bench.BadInput, match=cause):
            model.follow(*arguments)


def test_loading_leaves_the_callers_random_numbers_alone(run):
    before = random.getstate(), np.random.get_state()[1].tolist()
    bench.load(run)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_a_record_without_thresholds_gets_them_from_its_validation_table(run):
    expected, record = bench.load(run).thresholds, json.loads((run / "record.json").read_text())
    del record["evaluations"]["test"]["metrics"]["by_class"]
    (run / "record.json").write_text(json.dumps(record))
    assert bench.load(run).thresholds == expected != {"spot": 0.5}


def test_a_long_defect_is_announced_and_then_given_whole(run):
    strip = steel(9)
    strip[30:270, 10:13] = 255
    frames = [*frames_of(strip)[:7], None, steel(1) * 0, steel(2)]
    long, whole, *bad = bench.load(run).follow(frames, mm_per_pixel=(2, 0.5))
    assert isinstance(long, bench.LongDefect) and long.so_far.length_mm == 240
    assert (whole.name, whole.start_mm, whole.length_mm, whole.left_mm, whole.frames) == (
        "spot",
        60,
        480,
        5,
        6,
    )
    assert [(one.frame, one.kind) for one in bad] == [(7, "unreadable"), (8, "black"), (9, "unusable")]


def test_only_pieces_that_meet_are_joined():
    def frame(*boxes, label=0):
        return Detections(np.array(boxes, np.float32), np.ones(len(boxes)), np.full(len(boxes), label))

    def spans(second, number=1):
        joiner = DefectJoiner(("a", "b"), 100, (1, 1))
        defects = joiner.add(0, frame((10, 40, 14, 100), (17, 70, 21, 99))) + joiner.add(number, second)
        return sorted((one.left_mm, one.length_mm) for one in defects + joiner.finish() if one.frames > 1)

    assert spans(frame((17, 0, 21, 10), (11, 1, 15, 50))) == [(10, 110), (17, 40)]
    for apart in frame((30, 0, 34, 50)), frame((10, 9, 14, 50)), frame((10, 0, 14, 50), label=1):
        assert not spans(apart)
    assert not spans(frame((10, 0, 14, 50)), number=2)


def test_an_endless_coil_raises_its_roll_early_and_in_bounded_memory(run):
    def camera():
        buffer = np.empty((HEIGHT, 4000), np.uint8)
        for number in itertools.count():
            buffer[:] = 60
            buffer[(np.arange(HEIGHT) + number * HEIGHT) % 73 < 1, 10:20] = 255
            yield buffer

    events = bench.load(run).follow(camera(), mm_per_pixel=(10, 1))
    alarm = next(event for event in events if isinstance(event, bench.RollAlarm))
    assert alarm.series.period_mm == pytest.approx(730) and alarm.frame < 40
    tracemalloc.start()
    later = [type(event) for event in itertools.islice(events, 150)]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    events.close()
    assert set(later) == {bench.Defect} and held < 15 * HEIGHT * 4000


def test_reading_runs_ahead_but_not_far_and_a_waiting_camera_delays_nothing():
    drawn, ahead, released = [], threading.Event(), threading.Event()

    def camera():
        for number in range(100):
            drawn.append(number)
            if number == FRAMES_AHEAD:
                ahead.set()
            yield number

    frames = read_ahead(str, camera())
    assert next(frames).result() == "0" and ahead.wait(30) and len(drawn) <= FRAMES_AHEAD + 2

    def stalling():
        yield 1
        released.wait(30)
        raise OSError("the cable is out")

    frames = read_ahead(str, stalling())
    assert next(frames).result() == "1"
    released.set()
    with pytest.raises(OSError, match="cable"):
        next(frames)


def test_many_images_give_what_each_gives_alone_even_from_one_buffer(run):
    model, buffer = bench.load(run), steel(1)

    def camera():
        for top in range(0, 40, 5):
            buffer[:] = 60
            buffer[top : top + 10, 10:20] = 255
            yield buffer

    alone = [model.predict(image).boxes.tolist() for image in camera()]
    assert [found.boxes.tolist() for found in model.predict_many(camera())] == alone
    assert len(set(map(str, alone))) == 8
    for wrong, cause in (("one.png", "several images"), (["absent.png"], "absent")):
        with pytest.raises(bench.BadInput, match=cause):
            list(model.predict_many(wrong))
