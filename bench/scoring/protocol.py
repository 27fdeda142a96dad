"""The scoring rule, as the protocol hash sees it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bench.core.errors import BadInput

# Spelt as pycocotools spells them: the last bit decides a box that sits exactly on a threshold.
COCO_IOUS = tuple(np.linspace(0.5, 0.95, 10).tolist())
COCO_RECALLS = np.linspace(0, 1, 101)
# Box areas in pixels, both ends included.
SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}
# A detection's hits are the bits of one 16-bit number.
MOST_IOUS = 16


def iou_thresholds(extra_ious: Iterable[float] = ()) -> tuple[float, ...]:
    """COCO's ten, then those that the suite adds."""
    extra = sorted({float(iou) for iou in extra_ious if not np.isclose(iou, COCO_IOUS).any()})
    if len(COCO_IOUS) + len(extra) > MOST_IOUS or not all(0 < iou <= 1 for iou in extra):
        raise BadInput(f"extra_ious takes up to {MOST_IOUS - len(COCO_IOUS)} values above 0 and up to 1.")
    return (*COCO_IOUS, *extra)


def iou_name(iou: float) -> str:
    """The 33 of `map33`."""
    return f"{100 * iou:g}"


def scoring_rule(max_detections: int, extra_ious: Iterable[float] = ()) -> dict[str, Any]:
    return {
        "matching": "coco",
        "recall_points": len(COCO_RECALLS),
        "ious": [round(iou, 6) for iou in iou_thresholds(extra_ious)],
        "max_detections": max_detections,
    }
