"""The screen has a score map for each kind of defect: a class, in one of four shapes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Sample
from bench.training.views import sides_of

LONG = 192
"""In pixels. A defect that is longer gets a window from one edge of the image to the other."""
ENDS = (10, 95)
"""The percentiles that stand for a kind's small and large boxes."""


class Kind(NamedTuple):
    label: int
    wide: bool
    tall: bool
    small: tuple[float, float]
    large: tuple[float, float]
    """The width and height of its small boxes, and of its large ones."""

    def name(self, classes: Sequence[str]) -> str:
        shape = ("", " (wide)", " (tall)", " (large)")[self.wide + 2 * self.tall]
        return classes[self.label] + shape


def kinds_in(samples: Sequence[Sample]) -> list[Kind]:
    """Those that occur among the samples' boxes."""
    keys = np.concatenate([_keys(sample) for sample in samples])
    sides = sides_of(np.concatenate([sample.boxes for sample in samples]))
    kinds = []
    for label, wide, tall in np.unique(keys, axis=0).tolist():
        small, large = np.percentile(sides[(keys == (label, wide, tall)).all(axis=1)], ENDS, axis=0).tolist()
        kinds.append(Kind(label, bool(wide), bool(tall), (small[0], small[1]), (large[0], large[1])))
    return kinds


def largest_short(kinds: Sequence[Kind]) -> tuple[int, int]:
    """The height and width that defects reach in a direction in which they are not long."""
    return (
        round(max((kind.large[1] for kind in kinds if not kind.tall), default=LONG)),
        round(max((kind.large[0] for kind in kinds if not kind.wide), default=LONG)),
    )


def kind_of_boxes(sample: Sample, kinds: Sequence[Kind]) -> NDArray[np.int64]:
    """Indices into `kinds`. A box of another shape counts with its class, and one of another class is -1."""
    exact = {kind[:3]: index for index, kind in enumerate(kinds)}
    by_class = {kind.label: index for index, kind in enumerate(kinds)}
    keys = map(tuple, _keys(sample).tolist())
    return np.array([exact.get(key, by_class.get(key[0], -1)) for key in keys], np.int64)


def _keys(sample: Sample) -> NDArray[np.int64]:
    return np.column_stack([sample.labels, sides_of(sample.boxes) > LONG]).astype(np.int64)
