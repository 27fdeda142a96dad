"""Test-time augmentation for any detector: it sees an image's four flips, and their boxes are fused."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.adapters.protocol import Detector, Setup
from bench.core.detection import Detections
from bench.core.images import Image
from bench.scoring.overlap import overlapping
from bench.tasks.detection.outputs import checked_detections

FLIPS = ((), (0,), (1,), (0, 1))
"""Axes of the image. There is no transposition, since the rolling direction means something."""
SAME_DEFECT_IOU = 0.5


class FlippedDetector:
    """In all but `predict`, it is the detector that it wraps."""

    def __init__(self, detector: Detector, setup: Setup) -> None:
        self.__wrapped__ = detector
        self._classes, self._cap = len(setup.classes), setup.max_detections

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    def predict(self, image: Image, **hints: Any) -> Detections:
        boxes, scores, labels = fuse([self._in_flip(image, axes, **hints) for axes in FLIPS])
        return Detections(boxes[: self._cap], scores[: self._cap], labels[: self._cap])

    def _in_flip(self, image: Image, axes: tuple[int, ...], **hints: Any) -> Detections:
        output = self.__wrapped__.predict(np.flip(image, axes).copy(), **hints)
        found = checked_detections(output, self._classes, self._cap)
        for axis in axes:
            ends = [1 - axis, 3 - axis]
            found.boxes[:, ends] = image.shape[axis] - found.boxes[:, ends[::-1]]
        return found


def fuse(views: Sequence[Detections]) -> Detections:
    """Weighted boxes fusion (Solovyev et al., 2021) of several views of one image, most confident first.

    From the most confident down, a box gathers at most one of its class from each other view: the one that
    overlaps it most. Corners are averaged by score. A view that saw nothing there adds 0 to the mean score.
    """
    boxes, scores, labels = map(np.concatenate, zip(*views, strict=True))
    view = np.repeat(np.arange(len(views)), [len(one.scores) for one in views]).tolist()
    pairs = overlapping(boxes, labels, boxes, labels, SAME_DEFECT_IOU)
    closest = np.argsort(-pairs.iou, kind="stable")
    neighbours: list[list[int]] = [[] for _ in view]
    for box, other in zip(pairs.detection[closest].tolist(), pairs.truth[closest].tolist(), strict=True):
        neighbours[box].append(other)

    leader_of = [-1] * len(view)
    for leader in np.argsort(-scores, kind="stable").tolist():
        if leader_of[leader] < 0:
            seen = set()
            for box in (leader, *neighbours[leader]):
                if leader_of[box] < 0 and view[box] not in seen:
                    leader_of[box] = leader
                    seen.add(view[box])

    leaders, cluster = np.unique(np.array(leader_of, np.int64), return_inverse=True)
    weights = np.maximum(scores, 1e-12, dtype=np.float64)
    corners = np.array([np.bincount(cluster, weights * side) for side in boxes.T]) / np.bincount(
        cluster, weights
    )
    mean = np.bincount(cluster, scores) / len(views)
    order = np.argsort(-mean, kind="stable")
    return Detections(
        corners.T[order].astype(np.float32), mean[order].astype(np.float32), labels[leaders[order]]
    )
