"""Average precision, by each of the rules in use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.scoring.overlap import areas
from bench.scoring.protocol import COCO_RECALLS, SIZES
from bench.scoring.table import MatchTable

Floats = NDArray[np.float64]
VOC_RECALLS = np.linspace(0, 1, 11)
AT_HALF = range(1)


class Curve(NamedTuple):
    """At each hit: the recall, and the best precision at that recall or above."""

    recall: Floats
    precision: Floats

    def at(self, recalls: Floats) -> Floats:
        return np.append(self.precision, 0)[np.searchsorted(self.recall, recalls)]

    def ap(self) -> float:
        return float(self.at(COCO_RECALLS).mean())

    def ap_11_point(self) -> float:
        return float(self.at(VOC_RECALLS).mean())

    def ap_all_point(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)


def class_curves(
    table: MatchTable, size: str | None = None, ious: range | None = None
) -> dict[str, list[Curve]]:
    """For each class that has true boxes of this size, a curve for each of `table.ious`, or those indexed."""
    ious = ious or range(len(table.ious))
    lane, counts = 0, table.class_counts
    if size:
        lane, area, (least, most) = 1 + list(SIZES).index(size), areas(table.truths.box), SIZES[size]
        counts = np.bincount(table.truths.label[(area >= least) & (area <= most)], minlength=len(counts))
    found = table.detections
    return {
        name: _curves(found.hits[rows, lane], found.ignored[rows, lane], count, ious)
        for name, rows, count in zip(table.classes, table.class_rows, counts, strict=True)
        if count
    }


def _curves(hits: NDArray[np.uint16], ignored: NDArray[np.uint16], truths: int, ious: range) -> list[Curve]:
    # Nearly all detections count alike at every threshold, so only the others are read once for each.
    plain_alarm = (hits | ignored) == 0
    varied = np.flatnonzero(~plain_alarm & (ignored != 0xFFFF))
    alarms_before, hits, ignored = np.cumsum(plain_alarm)[varied], hits[varied], ignored[varied]
    curves = []
    for bit in ious:
        hit = (hits >> bit & 1).astype(bool)
        read = (alarms_before + np.cumsum(~ignored >> bit & 1, dtype=np.int64))[hit]
        found = np.arange(1, len(read) + 1)
        curves.append(Curve(found / truths, np.maximum.accumulate((found / read)[::-1])[::-1]))
    return curves


def precision_recall(table: MatchTable) -> dict[str, Floats]:
    """For each class that has true boxes, the precision at each of `COCO_RECALLS`. Its mean is the AP50."""
    return {name: curve.at(COCO_RECALLS) for name, (curve,) in class_curves(table, ious=AT_HALF).items()}
