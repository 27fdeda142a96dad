"""Operating points: a confidence threshold is chosen on validation, then applied to the test split."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.scoring.alarm_budget import Estimate, Floats, Mask, Strip, share
from bench.scoring.table import MatchTable

MM_PER_METRE, MM_PER_KM = 1000, 1_000_000


class AtThreshold(NamedTuple):
    """What the detections that score `threshold` or more achieve, at IoU 0.5."""

    threshold: float
    hits: int
    false_alarms: int
    truths: int

    @property
    def precision(self) -> float | None:
        return self.hits / (self.hits + self.false_alarms) if self.hits + self.false_alarms else None

    @property
    def recall(self) -> float | None:
        return self.hits / self.truths if self.truths else None

    @property
    def f1(self) -> float | None:
        return 2 * self.hits / (self.hits + self.false_alarms + self.truths) if self.truths else None


def outcome(table: MatchTable, threshold: float, name: str | None = None) -> AtThreshold:
    """Of one class, or of all."""
    scores, hit, truths = _select(table, name)
    kept = hit[scores >= threshold]
    return AtThreshold(threshold, int(kept.sum()), int((~kept).sum()), truths)


def best_f1_threshold(val: MatchTable, name: str | None = None) -> float | None:
    """None if nothing was found at any threshold."""
    scores, hit, truths = _select(val, name)
    if not hit.any():
        return None
    thresholds, hits, alarms = _sweep(scores, hit)
    return float(thresholds[np.argmax(hits / (hits + alarms + truths))])


def best_f1_thresholds(val: MatchTable) -> dict[str, float]:
    """Each class's own, or the one for all where it has none. Empty if nothing was found."""
    if (shared := best_f1_threshold(val)) is None:
        return {}
    own = {name: best_f1_threshold(val, name) for name in val.classes}
    return {name: shared if threshold is None else threshold for name, threshold in own.items()}


def recall(table: MatchTable, alarms: Mask, name: str | None = None) -> Estimate | None:
    """The share of the true boxes, of one class or of all, that the chosen detections find."""
    found = np.zeros(len(table.truths.label), bool)
    found[table.detections.truth[alarms & table.hit]] = True
    rows = slice(None) if name is None else table.truths.label == table.classes.index(name)
    return share(found[rows], table.images.group[table.truths.image[rows]])


def alarms_in(table: MatchTable, thresholds: Floats) -> Mask:
    """The detections that reach their class's threshold."""
    return table.detections.score >= thresholds[table.detections.label]


def false_positives(table: MatchTable, mm_per_pixel: tuple[float, float] | None) -> Strip:
    """Of every class. Lengths are kilometres of abutting frames or, without a scale, images."""
    images, found, wrong = table.images, table.detections, ~table.hit
    lengths = images.height * (mm_per_pixel[0] / MM_PER_KM) if mm_per_pixel else np.ones(len(images.name))
    return Strip(lengths, images.group, found.image[wrong], found.label[wrong], found.score[wrong])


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
