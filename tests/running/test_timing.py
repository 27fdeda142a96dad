from types import SimpleNamespace

import numpy as np
import pytest

from bench.running import timing
from bench.running.adapter_checks import BrokenContract
from bench.running.timing import Predictor
from bench.tasks.detection.outputs import checked_detections


def test_the_scored_calls_are_the_timed_ones_and_nothing_else_is(monkeypatch):
    clock = SimpleNamespace(now=0.0, pending=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(timing, "time", clock)
    compiled = set()

    def sample(number):
        def read():
            clock.now += 7
            return np.full((4, 4 + number // 50, 1), number, np.uint8)

        return SimpleNamespace(read=read)

    def predict(image):
        """Returns at once, as on a GPU, and is slow on a shape that it has not seen."""
        clock.pending += 0.001 * int(image.max()) + 9 * (image.shape not in compiled)
        compiled.add(image.shape)
        return int(image.max())

    def synchronise():
        clock.now, clock.pending = clock.now + clock.pending, 0

    def check(output):
        clock.now += 3
        return -output

    predictor = Predictor(predict, check, synchronise, lambda *_: None)
    outputs, latency = predictor.timed([sample(number) for number in range(101)])

    assert outputs == [-number for number in range(101)]
    assert (latency.p50, latency.p95, latency.p99, latency.samples) == pytest.approx((50, 95, 99, 101))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (None, "this NoneType is not that"),
        ({"boxes": [], "scores": [], "labels": []}, "this dict is not that"),
        (([0, 0, 5, 5], [0.5], [0]), r"not \(4,\)"),
        (([[0, 0, 5, 5]], [0.5, 0.4], [0, 0]), "shapes"),
        (([[0, 0, np.inf, 5]], [0.5], [0]), "box that is not finite"),
        (([[9, 9, 5, 5]], [0.5], [0]), "xywh"),
        (([[0, 0, 5, 5]], [0.5], [2]), "no index from 0 to 1"),
        (([[0, 0, 5, 5]], [0.5], [0.5]), "no index"),
        (([[0, 0, 5, 5]], [0.5], ["scratch"]), "arrays of numbers"),
    ],
)
def test_output_outside_the_contract_is_named(output, message):
    with pytest.raises(BrokenContract, match=message):
        checked_detections(output, classes=2, cap=10)


def test_output_is_copied_and_capped():
    boxes, scores = np.tile(np.float32([0, 0, 5, 5]), (5, 1)), np.float32([0.1, 0.5, 0.2, 0.25, 0.75])

    kept = checked_detections((boxes, scores, [1, 0, 0, 0, 0]), classes=2, cap=2)
    scores[:] = 0

    assert kept.scores.tolist() == pytest.approx([0.5, 0.75])
    assert kept.labels.tolist() == [0, 0]
    assert len(checked_detections(([], [], []), classes=2, cap=2).boxes) == 0
