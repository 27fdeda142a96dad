"""Operating points: a confidence threshold is chosen on validation, then applied to the test split."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.scoring.table import MatchTable

MM_PER_METRE = 1000


class OperatingPoint(NamedTuple):
    """What the detections that score `threshold` or more achieve, at IoU 0.5."""

    threshold: float
    hits: int
    false_alarms: int
    truths: int
    images: int

    @property
    def precision(self) -> float | None:
        return self.hits / (self.hits + self.false_alarms) if self.hits + self.false_alarms else None

    @property
    def recall(self) -> float | None:
        return self.hits / self.truths if self.truths else None

    @property
    def f1(self) -> float | None:
        return 2 * self.hits / (self.hits + self.false_alarms + self.truths) if self.truths else None

    @property
    def false_alarms_per_image(self) -> float:
        return self.false_alarms / self.images


def outcome(table: MatchTable, threshold: float, name: str | None = None) -> OperatingPoint:
    """Of one class, or of all."""
    scores, hit, truths = _select(table, name)
    kept = hit[scores >= threshold]
    return OperatingPoint(threshold, int(kept.sum()), int((~kept).sum()), truths, len(table.images.name))


def best_f1_threshold(val: MatchTable, name: str | None = None) -> float | None:
    """None if nothing was found at any threshold."""
    scores, hit, truths = _select(val, name)
    if not hit.any():
        return None
    thresholds, hits, alarms = _sweep(scores, hit)
    return float(thresholds[np.argmax(hits / (hits + alarms + truths))])


def recall_at_budget(
    test: MatchTable, val: MatchTable, false_alarms_per_image: float, name: str | None = None
) -> OperatingPoint:
    """On `test`, at the lowest threshold that keeps `val` within the budget (infinite if none does)."""
    thresholds, _, alarms = _sweep(*_select(val, name)[:2])
    allowed = thresholds[alarms <= false_alarms_per_image * len(val.images.name)]
    return outcome(test, float(allowed.min(initial=np.inf)), name)


def false_alarms_per_km(table: MatchTable, false_alarms: int, mm_per_pixel: tuple[float, float]) -> float:
    """Rows of a frame run along the strip, and frames are taken to abut."""
    return false_alarms / (float(table.images.height.sum()) * mm_per_pixel[0] / MM_PER_METRE / 1000)


def line_speed(table: MatchTable, p99_ms: float, mm_per_pixel: tuple[float, float]) -> float:
    """Metres a second at which one camera's frames arrive as fast as 99 in 100 are inspected."""
    frame_metres = float(table.images.height.mean()) * mm_per_pixel[0] / MM_PER_METRE
    return frame_metres / (p99_ms / 1000)


def _select(table: MatchTable, name: str | None) -> tuple[NDArray[np.floating], NDArray[np.bool_], int]:
    if name is None:
        return table.detections.score, table.hit, len(table.truths.label)
    label = table.classes.index(name)
    rows = table.class_rows[label]
    return table.detections.score[rows], table.hit[rows], int(table.class_counts[label])


def _sweep(scores: NDArray[np.floating], hit: NDArray[np.bool_]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, falling, with the hits and false alarms down to it: equal scores stay together."""
    negated, level = np.unique(-scores, return_inverse=True)
    hits, alarms = (np.bincount(level[kind], minlength=len(negated)).cumsum() for kind in (hit, ~hit))
    return -negated, hits, alarms
