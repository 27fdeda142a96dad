"""Whether two sets of predictions are the same, but for rounding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from bench.core.detection import Detections
from bench.records.schema import Record
from bench.training.overlap import iou

PYTORCH = "the run's weights in PyTorch"
# Suppression thins a fixed number of candidates, so a list this full may already have been cut short.
CROWDED = 0.1


class Disagreement(Exception):
    """The written file does not predict what the run did."""


class Tolerance(NamedTuple):
    score: float
    overlap: float
    share: float
    """Rounding can swap two nearly equal candidates, so not quite every box has to agree."""


SAME_ARITHMETIC = Tolerance(score=2e-4, overlap=0.95, share=0.95)


def recorded_tolerance(record: Record) -> tuple[str, Tolerance]:
    """The file computes in fp32, which the run's own runtime may not have."""
    precision = record.runtime.precision if record.runtime else "fp32"
    tolerance = Tolerance(0.01, 0.8, 0.9) if precision == "fp32" else Tolerance(0.1, 0.4, 0.9)
    return f"the run's recorded predictions ({precision})", tolerance


class BoxLimits(NamedTuple):
    """Of the boxes reported for one image."""

    min_score: float
    most: int


class Agreement(NamedTuple):
    against: str
    unit: str
    compared: int
    agreeing: int


def compare_boxes(
    ours: Sequence[Detections],
    theirs: Sequence[Detections],
    limits: BoxLimits,
    against: str,
    tolerance: Tolerance,
) -> Agreement:
    """Each box of either side needs a partner on the other."""
    partnered = [
        _partnered(one, other, limits, tolerance)
        for first, second in zip(ours, theirs, strict=True)
        for one, other in ((first, second), (second, first))
    ]
    return _verdict(np.concatenate(partnered), against, "boxes", tolerance)


def compare_scores(ours: np.ndarray, theirs: np.ndarray, against: str, tolerance: Tolerance) -> Agreement:
    """A row for each strip."""
    return _verdict((np.abs(ours - theirs) <= tolerance.score).all(axis=1), against, "strips", tolerance)


def _partnered(one: Detections, other: Detections, limits: BoxLimits, tolerance: Tolerance) -> np.ndarray:
    overlaps = iou(torch.tensor(one.boxes).float()[:, None], torch.tensor(other.boxes).float()[None]).numpy()
    partners = (
        (overlaps >= tolerance.overlap)
        & (one.labels[:, None] == other.labels)
        & (np.abs(one.scores[:, None] - other.scores) <= tolerance.score)
    ).any(axis=1)
    # A list ends at the least score or, if it is full, before it. A box near that end may fall off it.
    # Nor does it count when it agrees, or the many faint boxes would outvote the few that matter.
    end = other.scores.min() if len(other.scores) >= CROWDED * limits.most else limits.min_score
    return partners[~(one.scores <= end + tolerance.score)]


def _verdict(agrees: np.ndarray, against: str, unit: str, tolerance: Tolerance) -> Agreement:
    check = Agreement(against, unit, len(agrees), int(agrees.sum()))
    if check.compared and check.agreeing < max(1, int(tolerance.share * check.compared)):
        raise Disagreement(
            f"The exported model disagrees with {against}: {check.agreeing:,} of {check.compared:,} {unit} "
            f"agree, and {tolerance.share:.0%} must."
        )
    return check
