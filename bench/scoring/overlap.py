"""Which detections overlap which true boxes, for a whole split at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Boxes

Indices = NDArray[np.integer]
# Small enough for a batch's temporaries to stay in the processor's cache.
PAIRS_PER_BATCH = 1 << 16


class Pairs(NamedTuple):
    detection: Indices
    truth: Indices
    iou: NDArray[np.float64]


def areas(boxes: Boxes) -> NDArray[np.floating]:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def places(keys: Indices) -> Indices:
    """Each item's place, from 0, in its run of equal keys."""
    index = np.arange(len(keys))
    starts = np.ones(len(keys), bool)
    starts[1:] = keys[1:] != keys[:-1]
    return index - np.maximum.accumulate(np.where(starts, index, 0))


def overlapping(boxes: Boxes, cells: Indices, true_boxes: Boxes, true_cells: Indices, least: float) -> Pairs:
    """The pairs that share a cell (an image, or an image and class) and reach IoU `least`, by detection."""
    by_cell = np.argsort(true_cells, kind="stable")
    sizes = np.bincount(true_cells, minlength=int(cells.max(initial=0)) + 1)
    first, counts = (np.cumsum(sizes) - sizes)[cells], sizes[cells]
    ours = np.ascontiguousarray(boxes.T, np.float64)
    theirs = np.ascontiguousarray(true_boxes[by_cell].T, np.float64)
    our_areas, their_areas = areas(ours.T), areas(theirs.T)

    found = []
    cuts = np.searchsorted(np.cumsum(counts), np.arange(PAIRS_PER_BATCH, counts.sum(), PAIRS_PER_BATCH))
    for batch in np.split(np.arange(len(cells)), cuts):
        detection = np.repeat(batch, counts[batch])
        truth = first[detection] + places(detection)
        shared = np.ones(len(truth))
        for low, high in (0, 2), (1, 3):
            end = np.minimum(ours[high, detection], theirs[high, truth])
            side = end - np.maximum(ours[low, detection], theirs[low, truth])
            meet = np.flatnonzero(side > 0)
            detection, truth, shared = detection[meet], truth[meet], shared[meet] * side[meet]
        iou = shared / (our_areas[detection] + their_areas[truth] - shared)
        enough = iou >= least
        found.append((detection[enough], by_cell[truth[enough]], iou[enough]))
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))
