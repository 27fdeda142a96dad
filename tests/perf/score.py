"""Scoring 500,000 boxes, from two COCO files to numbers: ours against pycocotools.

python -m tests.perf.score
"""

import contextlib
import io
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from bench.tasks.detection.outside_predictions import score_file

IMAGES, DETECTIONS_PER_IMAGE, CLASSES, SIDE = 5000, 100, 6, 640


def write_case(folder: Path, images: int = IMAGES) -> tuple[Path, Path]:
    """About six defects an image. A fifth of the detections lie near one, as after a detector's NMS."""
    rng = np.random.default_rng(0)

    def boxes(count):
        size = np.exp(rng.uniform(np.log(12), np.log(200), (count, 2)))
        return np.hstack([rng.random((count, 2)) * (SIDE - size), size])

    annotations, results = [], []
    for image in range(1, images + 1):
        true = boxes(rng.integers(1, 12)).round(1)
        labels = rng.integers(1, CLASSES + 1, len(true))
        for box, label in zip(true.tolist(), labels.tolist(), strict=True):
            entry = {"image_id": image, "category_id": label, "bbox": box, "area": box[2] * box[3]}
            annotations.append(entry | {"id": len(annotations) + 1, "iscrowd": 0})
        aim = rng.integers(len(true), size=DETECTIONS_PER_IMAGE)
        near = rng.random(len(aim)) < 0.2
        jittered = true[aim] + rng.normal(0, 0.1, (len(aim), 4)) * np.tile(true[aim, 2:], 2)
        found = np.where(near[:, None], jittered, boxes(len(aim))).round(2)
        called = np.where(near, labels[aim], rng.integers(1, CLASSES + 1, len(aim)))
        scores = (rng.random(len(aim)) ** np.where(near, 1, 8)).round(5)
        results += [
            {"image_id": image, "category_id": label, "bbox": box, "score": score}
            for label, box, score in zip(called.tolist(), found.tolist(), scores.tolist(), strict=True)
        ]
    truth = {
        "images": [
            {"id": image, "file_name": f"{image}.jpg", "width": SIDE, "height": SIDE}
            for image in range(1, images + 1)
        ],
        "categories": [{"id": label, "name": f"defect {label}"} for label in range(1, CLASSES + 1)],
        "annotations": annotations,
    }
    paths = folder / "predictions.json", folder / "truth.json"
    for path, content in zip(paths, (results, truth), strict=True):
        path.write_text(json.dumps(content))
    return paths


def ours(predictions: Path, truth: Path) -> list[float]:
    metrics = score_file(predictions, None, str(truth)).metrics
    return [metrics[key] for key in ("map", "map50", "map75", "map_small", "map_medium", "map_large")]


def peer(predictions: Path, truth: Path) -> list[float]:
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO(str(truth))
        evaluation = COCOeval(coco, coco.loadRes(str(predictions)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[:6].tolist()


def measure() -> tuple[float, float]:
    """Seconds for ours and for the peer, each called once, after its imports. The scores must agree."""
    seconds, scores = [], []
    with tempfile.TemporaryDirectory() as folder:
        paths = write_case(Path(folder))
        for scorer in ours, peer:
            start = time.perf_counter()
            scores.append(scorer(*paths))
            seconds.append(time.perf_counter() - start)
    np.testing.assert_allclose(*scores, rtol=0, atol=1e-6)
    return seconds[0], seconds[1]


if __name__ == "__main__":
    our_seconds, peer_seconds = measure()
    print(f"ours {our_seconds:.2f} s, pycocotools {peer_seconds:.1f} s: {peer_seconds / our_seconds:.1f}x")
