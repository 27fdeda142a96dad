"""The scores of one run: the record's `metrics`, and the JSON of `bench score`."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from bench.core.errors import BadInput
from bench.scoring.operating import AtThreshold, best_f1_threshold, best_f1_thresholds, outcome
from bench.scoring.precision import class_curves, precision_recall
from bench.scoring.protocol import COCO_IOUS, SIZES, iou_name
from bench.scoring.table import MatchTable

COCO = slice(len(COCO_IOUS))


def summarise(test: MatchTable, val: MatchTable | None = None) -> dict[str, Any]:
    """A class without true boxes has the AP None, and stays out of every mean."""
    curves = class_curves(test)
    if not curves:
        raise BadInput("The images to score hold no true boxes, so average precision is undefined.")
    aps = {name: [curve.ap() for curve in by_iou] for name, by_iou in curves.items()}
    metrics: dict[str, Any] = {
        "map50": fmean(ap[0] for ap in aps.values()),
        "map": fmean(fmean(ap[COCO]) for ap in aps.values()),
        "map75": fmean(ap[COCO_IOUS.index(0.75)] for ap in aps.values()),
        "map50_all_point": fmean(by_iou[0].ap_all_point() for by_iou in curves.values()),
        "map50_11_point": fmean(by_iou[0].ap_11_point() for by_iou in curves.values()),
        "ap50": {name: aps[name][0] if name in aps else None for name in test.classes},
        "ap": {name: fmean(aps[name][COCO]) if name in aps else None for name in test.classes},
    }
    for index, iou in enumerate(test.ious[COCO.stop :], start=COCO.stop):
        metrics[f"map{iou_name(iou)}"] = fmean(ap[index] for ap in aps.values())
        metrics[f"ap{iou_name(iou)}"] = {
            name: aps[name][index] if name in aps else None for name in test.classes
        }
    for size in SIZES:
        sized = class_curves(test, size).values()
        metrics[f"map50_{size}"] = _mean(by_iou[0].ap() for by_iou in sized)
        metrics[f"map_{size}"] = _mean(curve.ap() for by_iou in sized for curve in by_iou[COCO])
    metrics |= {
        "images": len(test.images.name),
        "boxes": len(test.truths.label),
        "detections": len(test.detections.label),
        "max_detections": test.max_detections,
        "absent_class_alarms": {
            name: rows.stop - rows.start
            for name, rows in zip(test.classes, test.class_rows, strict=True)
            if name not in aps
        },
    }
    return metrics | (_operating_points(test, val) if val else {})


def map50(table: MatchTable) -> float:
    """The headline alone, for choices made on validation. Without true boxes it is 0."""
    return _mean(float(curve.mean()) for curve in precision_recall(table).values()) or 0.0


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


def _operating_points(test: MatchTable, val: MatchTable) -> dict[str, Any]:
    """All classes at one threshold, and each at its own if validation gives it one."""
    shared = best_f1_threshold(val)
    if shared is None:
        return {}
    by_class = {name: _figures(outcome(test, own, name)) for name, own in best_f1_thresholds(val).items()}
    return _figures(outcome(test, shared)) | {"by_class": by_class}


def _figures(result: AtThreshold) -> dict[str, Any]:
    return {
        name: getattr(result, name)
        for name in ("threshold", "precision", "recall", "f1", "hits", "false_alarms")
    }
