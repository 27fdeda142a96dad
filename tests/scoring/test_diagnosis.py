import pytest

from bench.scoring.diagnosis import Diagnosis
from bench.scoring.operating import false_positives, line_speed
from tests.support.boxes import table_of

FOUND, CONFUSED, FAINT, UNSEEN = (0, 0, 20, 20), (30, 0, 70, 40), (0, 50, 20, 70), (100, 100, 200, 200)
TABLE = table_of(
    (
        [(*FOUND, 0), (*CONFUSED, 0), (*FAINT, 1), (*UNSEEN, 2)],
        [
            (*FOUND, 0.95, 0),
            (*FOUND, 0.9, 0),
            (*CONFUSED, 0.8, 1),
            (*CONFUSED, 0.75, 2),
            (100, 100, 200, 120, 0.7, 2),
            (*FAINT, 0.2, 1),
        ],
    ),
    ([], [(*FOUND, 0.6, 0)]),
)
DIAGNOSIS = Diagnosis(TABLE, threshold=0.5)


def test_false_alarms_get_their_kind_from_the_most_confident_down():
    kinds = ["duplicate", "wrong class", "wrong class", "poorly placed", "background"]
    assert DIAGNOSIS.alarm_kinds().tolist() == kinds
    assert DIAGNOSIS.errors() == {kind: kinds.count(kind) for kind in kinds} | {"missed": 3}


def test_the_confusion_matrix_counts_every_box_once():
    assert DIAGNOSIS.confusion().tolist() == [[1, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1], [2, 0, 2, 0]]


def test_the_worst_miss_is_the_largest_that_was_never_found():
    assert DIAGNOSIS.missed.tolist() == [3, 1, 2]


def test_recall_by_size():
    assert DIAGNOSIS.recall_by_size() == {"small": (1, 2), "medium": (0, 1), "large": (0, 1)}


def test_above_every_score_all_is_missed():
    nothing = Diagnosis(TABLE, float("inf"))
    assert sum(nothing.errors().values()) == nothing.confusion()[:, -1].sum() == 4


def test_a_mills_units_follow_the_scale_along_the_strip():
    half_metre_frames = (2.5, 100.0)
    assert false_positives(TABLE, half_metre_frames).length == pytest.approx(0.001)
    assert line_speed(TABLE, 50, half_metre_frames) == pytest.approx(10)
