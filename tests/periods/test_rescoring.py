from dataclasses import replace

import numpy as np
import pytest

from bench.periods.detections import series_among
from bench.periods.rescoring import rescore
from bench.scoring.matching import match, rematch
from tests.support.boxes import CLASSES, found, sample

HEIGHT, PERIOD, FIRST = 1000, 1130, 300
SCALE = (1.0, 0.5)


def table(*coils, frames=10):
    """Each coil is the scores of its marks, in order. Every frame also has a false alarm at 0.4."""
    rng, samples, detections = np.random.default_rng(0), [], []
    for number, scores in enumerate(coils):
        for frame in range(frames):
            marks = [(FIRST + PERIOD * turn - frame * HEIGHT, score) for turn, score in enumerate(scores)]
            rows = [(500, row - 10, 520, row + 10, score, 0) for row, score in marks if 0 <= row < HEIGHT]
            x, y = rng.uniform((700, 0), (4000, 980))
            one = sample(f"{number}_{frame}", [row[:4] for row in rows], [0] * len(rows), size=(4096, HEIGHT))
            samples.append(replace(one, coil=f"coil{number}", frame=frame))
            detections.append(found(*rows, (x, y, x + 20, y + 20, 0.4, 0), (9, 9, 99, 99, 0.9, 1)))
    return match(samples, CLASSES, detections, 100)


MIXED = [0.9, 0.1, 0.8, 0.1, 0.9, 0.2, 0.9, 0.1]


def test_faint_marks_in_a_series_are_recovered_at_no_more_false_alarms():
    result = rescore(table(MIXED, []), table(MIXED), "roll_mark", SCALE)
    assert (result.marks, result.damaged_coils) == (8, 1)
    assert (result.plain.missed, result.periodic.missed) == (4, 0)
    assert result.plain.false_alarms == result.periodic.false_alarms == 0
    assert result.plain.ap < 0.7 and result.periodic.ap == 1
    assert result.plain.metres_to_alarm == result.periodic.metres_to_alarm == pytest.approx(0.7)


def test_a_series_raises_no_alarm_before_it_has_been_seen():
    result = rescore(table([0.3] * 8), table(MIXED), "roll_mark", SCALE)
    assert result.plain.metres_to_alarm == pytest.approx(9.7)
    assert 2 * PERIOD / 1000 < result.periodic.metres_to_alarm < 7


def test_the_rule_comes_from_validation_alone():
    faint, other = (
        rescore(table(marks), table(MIXED), "roll_mark", SCALE) for marks in ([0.01] * 8, [0.9] * 8)
    )
    assert faint.rule == other.rule


def test_without_a_scale_there_are_no_metres():
    result = rescore(table(MIXED), table(MIXED), "roll_mark", None)
    assert result.periodic.missed == 0 and result.periodic.metres_to_alarm is None


def test_nothing_is_said_without_coils_or_marks():
    coils = table(MIXED)
    unordered = replace(coils, images=coils.images._replace(frame=np.full(10, -1)))
    assert rescore(unordered, coils, "roll_mark", SCALE) is None
    assert rescore(table([]), coils, "roll_mark", SCALE) is None
    assert rescore(coils, table([]), "roll_mark", SCALE) is None
    assert rescore(coils, coils, "no_such_class", SCALE) is None


def test_a_box_at_the_same_place_in_every_frame_is_no_roll():
    frames, boxes = np.arange(12), np.tile([500.0, 10, 520, 30], (12, 1))
    assert not series_among(frames, boxes, np.ones(12), HEIGHT, SCALE)
    (moving,) = series_among(frames, boxes + np.outer(frames, [0, 7, 0, 7]), np.ones(12), HEIGHT, SCALE)
    assert (moving.period_mm, moving.across_mm) == pytest.approx((1007, 255))


def test_a_table_without_places_is_not_rescored():
    whole = table(MIXED)
    assert rescore(whole.without_places(), whole, "roll_mark", SCALE) is None
    assert rescore(whole, whole.without_places(), "roll_mark", SCALE) is None
    with pytest.raises(ValueError, match="places"):
        rematch(whole.without_places(), whole.detections.score)
