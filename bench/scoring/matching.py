"""COCO's greedy matching, for every image, class, IoU threshold and size at once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Boxes, Detections, Sample
from bench.core.errors import BadInput
from bench.scoring.overlap import Indices, Pairs, areas, overlapping, places
from bench.scoring.protocol import COCO_IOUS, SIZES, iou_thresholds
from bench.scoring.table import Images, Matches, MatchTable, Truths

# Four 16-bit lanes: all sizes, then each of SIZES. Bit t of a lane stands for IoU threshold t.
Bits = NDArray[np.uint64]
LANES = 1 + len(SIZES)
EVERY_LANE = np.uint64(0x0001_0001_0001_0001)


class Predictions(NamedTuple):
    """The detections of a whole split, in any order."""

    image: Indices
    label: Indices
    box: Boxes
    score: NDArray[np.floating]

    @classmethod
    def of(cls, detections: Sequence[Detections]) -> Predictions:
        image = np.repeat(np.arange(len(detections)), [len(found.scores) for found in detections])
        boxes, scores, labels = zip(Detections.none(), *detections, strict=True)
        return cls(
            image,
            np.concatenate(labels).astype(np.int64),
            np.concatenate([np.reshape(box, (-1, 4)) for box in boxes]),
            np.concatenate(scores),
        )

    def take(self, rows: Indices) -> Predictions:
        return Predictions(self.image[rows], self.label[rows], self.box.take(rows, axis=0), self.score[rows])


def match(
    samples: Sequence[Sample],
    classes: Sequence[str],
    detections: Sequence[Detections],
    max_detections: int,
    extra_ious: Iterable[float] = (),
) -> MatchTable:
    """As in COCO, `max_detections` holds for each class of each image."""
    if len(samples) != len(detections):
        raise ValueError(f"{len(samples)} images, but detections for {len(detections)}")
    return match_predictions(samples, classes, Predictions.of(detections), max_detections, extra_ious)


def match_predictions(
    samples: Sequence[Sample],
    classes: Sequence[str],
    predictions: Predictions,
    max_detections: int,
    extra_ious: Iterable[float] = (),
) -> MatchTable:
    images = Images(
        np.array([sample.name for sample in samples], str),
        np.array([sample.width for sample in samples], np.int32),
        np.array([sample.height for sample in samples], np.int32),
        np.array([sample.group for sample in samples], str),
        np.array([sample.coil or "" for sample in samples], str),
        np.array([-1 if sample.frame is None else sample.frame for sample in samples], np.int32),
    )
    true = Predictions.of([Detections(s.boxes, np.ones(len(s.labels)), s.labels) for s in samples])
    truths = Truths(true.image.astype(np.int32), true.label.astype(np.int32), true.box.astype(np.float64))
    return _table(images, truths, tuple(classes), predictions, max_detections, iou_thresholds(extra_ious))


def rematch(table: MatchTable, scores: NDArray[np.floating]) -> MatchTable:
    """The table that the same boxes give with other scores, one for each row of `table.detections`."""
    if not table.has_places:
        raise ValueError("a table without places can't be matched again")
    found = table.detections
    predictions = Predictions(found.image, found.label, found.box, scores)
    ious = iou_thresholds(table.ious[len(COCO_IOUS) :])
    return _table(table.images, table.truths, table.classes, predictions, table.max_detections, ious)


def _table(
    images: Images,
    truths: Truths,
    classes: tuple[str, ...],
    predictions: Predictions,
    max_detections: int,
    ious: tuple[float, ...],
) -> MatchTable:
    _check(predictions, images, len(classes))
    order = _reading_order(predictions, len(classes), max_detections)
    image, label, box, score = predictions.take(order)
    box = box.astype(np.float64, copy=False)
    cells = image.astype(np.int64) * len(classes) + label
    true_cells = truths.image.astype(np.int64) * len(classes) + truths.label
    pairs = overlapping(box, cells, truths.box, true_cells, min(ious))
    hits, excused, truth = _assign(pairs, cells, ious, _other_sizes(truths.box))
    ignored = excused | (_other_sizes(box) & ~hits)
    matches = Matches(
        image.astype(np.int32),
        label.astype(np.int32),
        box,
        score.astype(np.float32),
        truth,
        *(bits.astype("<u8", copy=False).view("<u2").reshape(-1, LANES) for bits in (hits, ignored)),
    )
    return MatchTable(classes, ious, max_detections, images, truths, matches)


def _check(predictions: Predictions, images: Images, classes: int) -> None:
    image, label, box, score = predictions
    faults = {
        "a box that is not finite": ~np.isfinite(areas(box)),
        "a score that is not finite": ~np.isfinite(score),
        "a box that ends before it starts": (box[:, 2] < box[:, 0]) | (box[:, 3] < box[:, 1]),
        f"a label outside 0 to {classes - 1}": (label < 0) | (label >= classes),
    }
    for fault, rows in faults.items():
        if rows.any():
            row = rows.argmax()
            raise BadInput(
                f"A detection in {images.name[image[row]]} has {fault}: "
                f"xyxy {box[row].tolist()}, score {score[row]}, label {label[row]}."
            )


def _stable_order(keys: Indices) -> Indices:
    """Narrow keys let numpy sort by radix."""
    return np.argsort(keys.astype(np.min_scalar_type(int(keys.max(initial=0)))), kind="stable")


def _reading_order(predictions: Predictions, classes: int, cap: int) -> Indices:
    """By class, falling score, image and place in the input, which is how pycocotools breaks ties."""
    order = _stable_order(predictions.image)
    order = order[np.argsort(-predictions.score[order].astype(np.float64), kind="stable")]
    order = order[_stable_order(predictions.label[order])]
    cells = predictions.image.astype(np.int64) * classes + predictions.label
    if np.bincount(cells).max(initial=0) <= cap:
        return order
    by_cell = _stable_order(cells[order])
    return order[np.sort(by_cell[places(cells[order][by_cell]) < cap])]


def _other_sizes(boxes: Boxes) -> Bits:
    """Full lanes for the sizes that each box is not."""
    area = areas(boxes)
    bits = np.zeros(len(boxes), np.uint64)
    for lane, (least, most) in enumerate(SIZES.values(), start=1):
        bits |= ((area < least) | (area > most)) * np.uint64(0xFFFF << 16 * lane)
    return bits


def _assign(
    pairs: Pairs, cells: Indices, ious: Sequence[float], other_sizes: Bits
) -> tuple[Bits, Bits, NDArray[np.int32]]:
    """Each detection's hits, its matches with a box of another size, and the box it found at IoU 0.5.

    In order of confidence, a detection takes the free true box that it overlaps most, and one of another
    size only if no other is left. Cells are independent, so step k serves the k-th offer of every cell.
    """
    cleared = np.zeros(len(pairs.iou), np.uint64)
    for bit, threshold in enumerate(ious):
        cleared |= (pairs.iou >= min(threshold, 1 - 1e-10)) * (EVERY_LANE << np.uint64(bit))
    detection, truth, iou = np.tile(pairs.detection, 2), np.tile(pairs.truth, 2), np.tile(pairs.iou, 2)
    fallback = np.repeat([False, True], len(cleared))
    offer = np.concatenate([cleared & ~other_sizes[pairs.truth], cleared & other_sizes[pairs.truth]])

    order = np.lexsort((-truth, -iou, fallback, detection, cells[detection]))
    steps = places(cells[detection[order]])
    taken, served = np.zeros(len(other_sizes), np.uint64), np.zeros(len(cells), np.uint64)
    for step in np.split(order[_stable_order(steps)], np.cumsum(np.bincount(steps))[:-1]):
        offer[step] &= ~(taken[truth[step]] | served[detection[step]])
        taken[truth[step]] |= offer[step]
        served[detection[step]] |= offer[step]

    hits = np.zeros(len(cells), np.uint64)
    np.bitwise_or.at(hits, detection[~fallback], offer[~fallback])
    found = np.full(len(cells), -1, np.int32)
    at_half = (offer & np.uint64(1)).astype(bool)
    found[detection[at_half]] = truth[at_half]
    return hits, served & ~hits, found
