"""How well a reading of some predictions fits the true boxes, classes aside, and whether that is chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Detections, Sample
from bench.scoring.alignment import Places
from bench.scoring.matching import Predictions
from bench.scoring.overlap import overlapping
from bench.scoring.predictions import Floats

MOST_IMAGES = 300
MOST_BOXES = 3000
BOXES_PER_TRUTH = 3
# The stricter IoU shows slips that still leave half of a large box in place.
IOUS = (0.5, 0.75)
EXACT_IOU = 0.9
FAR = 1.5
LEAST_GAIN = 0.04
GOOD_FIT = 0.4
# The z of a sign test. Dozens of readings are tried, so one that fits only a little needs more evidence.
Z_OF_GOOD_FIT, Z_OF_POOR_FIT = 2.4, 4.0


class Fit(NamedTuple):
    ap: float
    """Averaged over IOUS."""
    ap50: float
    iou: Floats
    """Of each detection with the true box that it found, else 0."""

    def is_far_above(self, other: Fit) -> bool:
        return self.ap >= max(FAR * other.ap, other.ap + LEAST_GAIN)

    def is_surely_above(self, other: Fit) -> bool:
        change = np.sign(np.digitize(self.iou, IOUS) - np.digitize(other.iou, IOUS))
        z = change.sum() / np.sqrt(np.count_nonzero(change) or 1)
        return self.is_far_above(other) and z >= (Z_OF_GOOD_FIT if self.ap >= GOOD_FIT else Z_OF_POOR_FIT)

    @property
    def is_exact(self) -> bool:
        return self.ap >= GOOD_FIT and bool(np.median(self.iou[self.iou > 0]) >= EXACT_IOU)

    def __str__(self) -> str:
        return f"an AP50 of {100 * self.ap50:.0f}, classes aside"


class TrueBoxes:
    """Those of all images. The place -1 is an image without any."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        true = Predictions.of([Detections(s.boxes, np.ones(len(s.labels)), s.labels) for s in samples])
        self.image, self.label, self.box = true.image, true.label, true.box.astype(np.float64)
        self.counts = np.bincount(self.image, minlength=len(samples) + 1)
        self.sizes = np.array([*((s.width, s.height) for s in samples), (0, 0)], np.float64)

    def on(self, image: Places) -> Places:
        """The indices of the boxes of these images."""
        wanted = np.zeros(len(self.counts), bool)
        wanted[image] = True
        return np.flatnonzero(wanted[self.image])

    def found(self, image: Places, box: Floats) -> tuple[Places, Floats]:
        """The true box that each detection finds, or -1, and their IoU. Earlier detections come first."""
        near = self.on(image)
        pairs = overlapping(box, image % len(self.counts), self.box[near], self.image[near], min(IOUS))
        order = np.lexsort((-pairs.iou, pairs.detection))
        best = order[np.unique(pairs.detection[order], return_index=True)[1]]
        first = best[np.unique(pairs.truth[best], return_index=True)[1]]
        truth, iou = np.full(len(image), -1), np.zeros(len(image))
        truth[pairs.detection[first]], iou[pairs.detection[first]] = (
            near[pairs.truth[first]],
            pairs.iou[first],
        )
        return truth, iou

    def fit(self, image: Places, box: Floats) -> Fit:
        """The detections come with the most confident first."""
        _, iou = self.found(image, box)
        truths = max(len(self.on(image)), 1)
        ranks = [1 + np.flatnonzero(iou >= least) for least in IOUS]
        aps = [float((np.arange(1, len(rank) + 1) / rank).sum()) / truths for rank in ranks]
        return Fit(float(np.mean(aps)), aps[0], iou)

    def by_chance(self, image: Places, box: Floats) -> Fit:
        """The fit when each image gets the boxes of another. Large or regular defects make it high."""
        places, index = np.unique(image, return_inverse=True)
        order = np.random.default_rng(0).permutation(len(places))
        other = np.empty_like(places)
        other[order] = places[np.roll(order, 1)]
        return self.fit(other[index], box)

    def sample(self, keys: Places, wanted: NDArray[np.bool_], scores: Floats) -> Places:
        """The most confident rows of some of the `wanted` image keys, the most confident first."""
        chosen = np.flatnonzero(wanted)
        chosen = chosen[:: max(1, -(-len(chosen) // MOST_IMAGES))]
        rows = np.flatnonzero(np.isin(keys, chosen))
        per_image = len(self.image) / (int(np.count_nonzero(self.counts)) or 1)
        return most_confident(rows, scores, min(MOST_BOXES, round(BOXES_PER_TRUTH * per_image * len(chosen))))


def most_confident(rows: Places, scores: Floats, count: int) -> Places:
    if 0 < count < len(rows):
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]
