"""What goes wrong at an operating point: confusions, kinds of error, and the defects that are missed."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.scoring.operating import alarms_in
from bench.scoring.overlap import Indices, Pairs, areas
from bench.scoring.protocol import SIZES
from bench.scoring.table import MatchTable

ON_TARGET = 0.5
ALARM_KINDS = ("duplicate", "wrong class", "poorly placed", "background")


class Recall(NamedTuple):
    hits: int
    truths: int

    @property
    def recall(self) -> float | None:
        return self.hits / self.truths if self.truths else None


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Of the detections that score `threshold` or more, at IoU 0.5."""

    table: MatchTable
    threshold: float | NDArray[np.floating]
    """One for all classes, or one for each."""

    @cached_property
    def alarms(self) -> NDArray[np.bool_]:
        """For each detection, whether it reaches its threshold."""
        return alarms_in(self.table, self._thresholds)

    @cached_property
    def false_alarms(self) -> Indices:
        """Rows of `table.detections`, the most confident first."""
        scores = self.table.detections.score
        rows = np.flatnonzero(self.alarms & ~self.table.hit)
        return rows[np.argsort(-scores[rows], kind="stable")]

    @cached_property
    def missed(self) -> Indices:
        """Rows of `table.truths`, worst first: the faintest, and of those never found the largest."""
        rows = np.flatnonzero(~self._found)
        return rows[np.lexsort((-areas(self.table.truths.box[rows]), self._found_at[rows]))]

    def alarm_kinds(self) -> NDArray[np.str_]:
        """For each of `false_alarms`, the first of `ALARM_KINDS` that fits."""
        alarm, truth, iou = self._alarm_pairs
        own = self.table.detections.label[self.false_alarms[alarm]] == self.table.truths.label[truth]
        kind = np.full(len(self.false_alarms), ALARM_KINDS.index("background"))
        np.minimum.at(kind, alarm, np.where(iou >= ON_TARGET, np.where(own, 0, 1), 2))
        return np.array(ALARM_KINDS)[kind]

    def errors(self) -> dict[str, int]:
        """False alarms by kind, then the true boxes that were `missed`."""
        kinds = self.alarm_kinds()
        return {kind: int((kinds == kind).sum()) for kind in ALARM_KINDS} | {"missed": len(self.missed)}

    def confusion(self) -> NDArray[np.int64]:
        """Rows are true classes and columns predicted ones; the last of each is the background.

        Hits are on the diagonal. A missed box that a false alarm of another class sits on is confused with
        the most confident of them. Every true box and every detection is counted once.
        """
        true_labels, background = self.table.truths.label, len(self.table.classes)
        alarm_labels = self.table.detections.label[self.false_alarms]
        called = np.where(self._found, true_labels, background)
        spare = np.ones(len(alarm_labels), bool)
        alarms, truths, ious = self._alarm_pairs
        mixed = (ious >= ON_TARGET) & ~self._found[truths] & (alarm_labels[alarms] != true_labels[truths])
        order = np.lexsort((-ious[mixed], alarms[mixed]))
        for alarm, truth in zip(alarms[mixed][order], truths[mixed][order], strict=True):
            if spare[alarm] and called[truth] == background:
                spare[alarm], called[truth] = False, alarm_labels[alarm]
        matrix = np.zeros((background + 1, background + 1), np.int64)
        np.add.at(matrix, (true_labels, called), 1)
        np.add.at(matrix[background], alarm_labels[spare], 1)
        return matrix

    def recall_by_size(self) -> dict[str, Recall]:
        """A box on the border of two of `SIZES` counts as the larger."""
        size = np.digitize(areas(self.table.truths.box), [least for least, _ in SIZES.values()][1:])
        return {
            name: Recall(int(self._found[size == index].sum()), int((size == index).sum()))
            for index, name in enumerate(SIZES)
        }

    @cached_property
    def _found_at(self) -> NDArray[np.floating]:
        found, hit = self.table.detections, self.table.hit
        scores = np.full(len(self.table.truths.label), -np.inf, found.score.dtype)
        scores[found.truth[hit]] = found.score[hit]
        return scores

    @cached_property
    def _found(self) -> NDArray[np.bool_]:
        return np.isfinite(self._found_at) & (self._found_at >= self._thresholds[self.table.truths.label])

    @cached_property
    def _thresholds(self) -> NDArray[np.floating]:
        return np.full(len(self.table.classes), self.threshold, self.table.detections.score.dtype)

    @cached_property
    def _alarm_pairs(self) -> Pairs:
        return self.table.overlaps(self.false_alarms)
