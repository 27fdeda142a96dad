import json
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from bench.core.detection import Detections
from bench.scoring.matching import Predictions, match
from bench.scoring.metrics import summarise
from tests.support.boxes import sample
from tests.support.coco_files import bench_json, coco_results, coco_truth, write_json

CLASSES = ("a", "b", "c", "never_true")


def random_boxes(rng, count):
    """On a coarse grid, so that overlaps tie, sit exactly on thresholds, and areas on size limits."""
    corner = 8.0 * rng.integers(0, 4, (count, 2))
    return np.hstack([corner, corner + rng.choice([0, 24, 32, 40, 48, 64, 96, 104, 128], (count, 2))])


def random_case(seed):
    rng = np.random.default_rng(seed)
    samples, detections = [sample("first", [[0, 0, 32, 32]], [0])], [Detections(np.zeros((1, 4)), [0.5], [1])]
    for number in range(rng.integers(1, 12)):
        truths, guesses = rng.choice([0, 1, 4, 14]), rng.choice([0, 2, 10, 50])
        samples.append(sample(f"{number}", random_boxes(rng, truths), rng.integers(0, 3, truths)))
        boxes = random_boxes(rng, guesses) + rng.random((guesses, 1)) * (seed % 3 == 0)
        scores = rng.integers(0, 5, guesses) / 4 if seed % 2 else 0.5 + rng.random(guesses) * 1e-8
        detections.append(Detections(boxes, scores, rng.choice([0, 1, 3] if seed % 5 == 0 else 4, guesses)))
    return samples, detections


def oracle(samples, detections, cap, ious=None):
    """pycocotools' precision: IoU x recall x class x size."""
    truth = COCO()
    truth.dataset = coco_truth(samples, CLASSES)
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(coco_results(Predictions.of(detections))), "bbox")
    evaluation.params.maxDets = [cap]
    if ious:
        evaluation.params.iouThrs = np.array(ious)
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"][..., 0]


def mean(precision):
    return pytest.approx(precision[precision >= 0].mean(), abs=1e-9) if (precision >= 0).any() else None


@pytest.mark.parametrize("seed", range(120))
def test_every_score_equals_pycocotools(seed):
    samples, detections = random_case(seed)
    cap = 5 if seed % 4 == 0 else 100
    ours = summarise(match(samples, CLASSES, detections, cap, [0.33]))
    theirs = oracle(samples, detections, cap)

    assert ours["map"] == mean(theirs[..., 0])
    assert ours["map50"] == mean(theirs[0, ..., 0])
    assert ours["map75"] == mean(theirs[5, ..., 0])
    assert ours["map33"] == mean(oracle(samples, detections, cap, [0.33])[..., 0])
    for label, name in enumerate(CLASSES):
        assert ours["ap50"][name] == mean(theirs[0, :, label, 0])
        assert ours["ap"][name] == mean(theirs[:, :, label, 0])
    for lane, size in enumerate(["small", "medium", "large"], 1):
        assert ours[f"map_{size}"] == mean(theirs[..., lane])
        assert ours[f"map50_{size}"] == mean(theirs[0, ..., lane])


@pytest.mark.parametrize("seed", range(12))
def test_the_command_equals_pycocotools_on_two_files(seed, tmp_path):
    """Names sort in another order than ids, and true boxes repeat, have fractions or have no area."""
    samples, detections = random_case(seed)
    samples = [replace(one, boxes=one.boxes + seed % 2 * 0.004) for one in samples]
    truth = write_json(tmp_path / "truth.json", coco_truth(samples, CLASSES))
    results = write_json(tmp_path / "results.json", coco_results(Predictions.of(detections)))
    ours, theirs = bench_json("score", results, "--data", truth), oracle(samples, detections, 100)
    assert ours["map50"] == mean(theirs[0, ..., 0])
    assert ours["map"] == mean(theirs[..., 0])


@pytest.mark.parametrize("model", ["fpn", "cfpn", "scfpn", "yolo11n"])
def test_the_stock_frameworks_predictions_get_their_known_scores(model, reference):
    expected = json.loads((reference / "expected.json").read_text())[model]
    ours = bench_json(
        "score", reference / f"predictions_{model}.json", "--data", reference / "neu_det_test.json"
    )
    for key, value in expected.items():
        assert ours[key] == pytest.approx(value, abs=1e-6)
