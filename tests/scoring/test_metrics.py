import numpy as np
import pytest

from bench.core.errors import BadInput
from bench.scoring.matching import rematch
from bench.scoring.metrics import map50, summarise
from bench.scoring.operating import best_f1_threshold
from bench.scoring.precision import precision_recall
from tests.support.boxes import table_of

A, B, C, ELSEWHERE = (0, 0, 20, 20), (50, 50, 70, 70), (100, 0, 120, 20), (150, 150, 170, 170)
TRUTH = [(*A, 0), (*B, 0), (*C, 0)]
HIT_MISS_HIT = [(*A, 0.9, 0), (*ELSEWHERE, 0.8, 0), (*B, 0.7, 0)]


def test_the_three_rules_of_average_precision():
    table = table_of((TRUTH, HIT_MISS_HIT))
    metrics = summarise(table)
    assert metrics["map50"] == map50(table) == pytest.approx((34 + 33 * 2 / 3) / 101)
    assert metrics["map50_all_point"] == pytest.approx(1 / 3 + 2 / 9)
    assert metrics["map50_11_point"] == pytest.approx((4 + 3 * 2 / 3) / 11)
    assert precision_recall(table)["roll_mark"][[0, 50, 100]] == pytest.approx([1, 2 / 3, 0])


def test_no_detections_score_zero():
    metrics = summarise(table_of((TRUTH, [])), table_of((TRUTH, [])))
    assert metrics["map50"] == metrics["map"] == metrics["map50_11_point"] == metrics["map50_all_point"] == 0
    assert "threshold" not in metrics


def test_false_alarms_in_clean_images_count():
    table = table_of(([(*A, 0)], [(*A, 0.5, 0)]), ([], [(*A, 0.9, 0)]))
    assert summarise(table)["map50"] == 0.5


def test_a_class_without_true_boxes_is_left_out_of_the_mean_and_its_alarms_are_shown():
    table = table_of(([(*A, 0)], [(*A, 0.5, 0), (*B, 0.9, 1)]))
    metrics = summarise(table, table)
    assert metrics["map50"] == 1
    assert metrics["ap50"]["scale"] is None
    assert metrics["absent_class_alarms"] == {"scale": 1, "scratch": 0}
    assert metrics["precision"] == 0.5


def test_a_test_set_without_true_boxes_is_refused():
    with pytest.raises(BadInput, match="no true boxes"):
        summarise(table_of(([], HIT_MISS_HIT)))


def test_an_extra_iou_accepts_looser_boxes_and_stays_out_of_cocos_mean():
    metrics = summarise(table_of(([(*A, 0)], [(0, 0, 20, 8, 0.9, 0)]), extra_ious=[0.33, 0.5]))
    assert (metrics["map33"], metrics["ap33"]["roll_mark"], metrics["map50"], metrics["map"]) == (1, 1, 0, 0)


def test_the_threshold_comes_from_validation_alone():
    test = table_of((TRUTH, HIT_MISS_HIT))
    val = table_of((TRUTH, [(*A, 0.75, 0), (*ELSEWHERE, 0.3, 0)]))
    metrics = summarise(test, val)
    assert (metrics["threshold"], metrics["precision"], metrics["recall"]) == (0.75, 0.5, 1 / 3)
    assert "precision" not in summarise(test)


def test_a_threshold_cannot_part_equal_scores():
    alarms = [(*ELSEWHERE, 0.5, 0)] * 9
    assert best_f1_threshold(table_of((TRUTH, [(*A, 0.75, 0), (*B, 0.5, 0), *alarms]))) == 0.75


def test_each_class_gets_its_own_threshold():
    table = table_of(([(*A, 0), (*B, 1)], [(*A, 0.75, 0), (*C, 0.5, 0), (*B, 0.25, 1)]))
    by_class = summarise(table, table)["by_class"]
    assert [(by_class[name]["threshold"], by_class[name]["f1"]) for name in ("roll_mark", "scale")] == [
        (0.75, 1),
        (0.25, 1),
    ]


def test_new_scores_are_matched_afresh():
    table = table_of(([(*A, 0)], [(*A, 0.9, 0), (0, 0, 20, 13, 0.8, 0)]), extra_ious=[0.33])
    swapped = rematch(table, np.array([0.1, 0.8]))
    assert (summarise(table)["map75"], summarise(swapped)["map75"], summarise(swapped)["map33"]) == (
        1,
        0.5,
        1,
    )


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ((0, 0, np.nan, 9, 0.5, 0), "box that is not finite"),
        ((*A, np.inf, 0), "score that is not finite"),
        ((9, 0, 1, 9, 0.5, 0), "ends before it starts"),
        ((*A, 0.5, 3), "label outside 0 to 2"),
    ],
)
def test_a_broken_detection_is_named_and_never_scored_as_zero(row, fault):
    with pytest.raises(BadInput, match=f"1.png has a.*{fault}"):
        table_of((TRUTH, []), (TRUTH, [row]))
