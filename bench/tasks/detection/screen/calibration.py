"""Sets a screen's thresholds on validation recall, and says what they let through."""

import math
from collections.abc import Sequence
from itertools import takewhile
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from bench.core.detection import Sample
from bench.tasks.detection.screen.detector import Rule
from bench.tasks.detection.screen.kinds import Kind, kind_of_boxes
from bench.tasks.detection.screen.network import Maps, cell_for
from bench.tasks.detection.screen.windows import Size, flagged, holds

LOWEST, BISECTIONS = 1e-6, 14
EASINGS = 0.8 ** np.arange(1, 6)
SPARE_AREA = 0.002
"""The share of an image that each kind may pass in vain, so that it also passes a fainter defect."""


class Scored(NamedTuple):
    sample: Sample
    maps: Maps

    @property
    def size(self) -> Size:
        return self.sample.height, self.sample.width


def thresholds_for(recall: float, kinds: Sequence[Kind], validation: Sequence[Scored]) -> list[float]:
    """For each kind, one at which its own map passes at least that share of its boxes whole.

    A kind without validation boxes gets the lowest of the others.
    """
    passing: list[list[float]] = [[] for _ in kinds]
    for one in validation:
        for box, kind in zip(
            one.sample.boxes.tolist(), kind_of_boxes(one.sample, kinds).tolist(), strict=True
        ):
            if kind >= 0:
                passing[kind].append(_passes_at(box, one.maps[kind], kinds[kind], cell_for(kinds), one.size))
    found = {
        kind: _eased(sorted(own)[-math.ceil(recall * len(own) - 1e-9)], kind, kinds, validation)
        for kind, own in enumerate(passing)
        if own
    }
    return [found.get(kind, min(found.values(), default=0.0)) for kind in range(len(kinds))]


def _eased(threshold: float, kind: int, kinds: Sequence[Kind], validation: Sequence[Scored]) -> float:
    """Lower, as far as that costs next to nothing."""
    own, cell = kinds[kind], cell_for(kinds)

    def wasted(threshold: float, one: Scored) -> float:
        # In a crowded image, a window from edge to edge holds some defect by chance.
        long, sample = own.wide or own.tall, one.sample
        boxes = (sample.boxes[sample.labels == own.label] if long else sample.boxes).tolist()
        windows = flagged(one.maps[kind], threshold, own, cell, one.size)
        empty = [window for window in windows if not any(holds([window], box, one.size) for box in boxes)]
        return sum(window.area for window in empty) / math.prod(one.size)

    def passed_in_vain(threshold: float) -> float:
        return fmean(wasted(threshold, one) for one in validation)

    most = passed_in_vain(threshold) + SPARE_AREA
    cheap = takewhile(lambda lower: passed_in_vain(lower) <= most, (threshold * EASINGS).tolist())
    return min(cheap, default=threshold)


def _passes_at(box: Sequence[float], scores: np.ndarray, kind: Kind, cell: int, size: Size) -> float:
    """The highest threshold at which a window holds the box. At 0, the window is the image."""

    def passes(threshold: float) -> bool:
        return holds(flagged(scores, threshold, kind, cell, size), box, size)

    if not passes(LOWEST):
        return 0.0
    low, high = LOWEST, 1.0
    for _ in range(BISECTIONS):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if passes(middle) else (low, middle)
    return low


def measured(rule: Rule, validation: Sequence[Scored], classes: Sequence[str]) -> dict[str, Any]:
    """The fields of a record's `Screening`, from the windows and sheets that `predict` would make."""
    passed: dict[str, list[bool]] = {name: [] for name in classes}
    shares = []
    for one in validation:
        windows = rule.windows(one.maps, one.size)
        sheets = rule.sheets(windows, one.size)
        for box, label in zip(one.sample.boxes.tolist(), one.sample.labels.tolist(), strict=True):
            passed[classes[label]].append(sheets is None or holds(windows, box, one.size))
        pixels = math.prod(one.size)
        shares.append(1.0 if sheets is None else sum(math.prod(sheet.size) for sheet in sheets) / pixels)
    clean = [share for share, one in zip(shares, validation, strict=True) if not len(one.sample.labels)]
    return {
        "thresholds": {
            kind.name(classes): one for kind, one in zip(rule.kinds, rule.thresholds, strict=True)
        },
        "recall": {name: fmean(own) if own else None for name, own in passed.items()},
        "area_passed": fmean(shares),
        "clean_area_passed": fmean(clean) if clean else None,
        "layout": rule.layout,
    }
