"""The contracts of the sequence task: does a strip of ten tiles hold a periodic roll mark?

A strip is a uint8 array of shape (size, 10 * size, 1): ten square grey tiles, in rolling order from the left.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BadInput
from bench.core.images import Image

TILES = 10
PERIODS = (2, 3, 4, 5)
CLASSES = ("negative", "positive")
THRESHOLD = 0.5
"""A strip is called positive from this score up."""
TESTS = ("paper", "strong_scale", "aperiodic")
AIMS = {"original": "paper", "amplified": "paper", "aperiodic": "aperiodic"}
"""For each training set, the test that it trains for."""

Tiles = NDArray[np.uint8]
"""Shape (count, size, size)."""


class Verdict(NamedTuple):
    """What a classifier says of one strip. Only the score is needed; the rest feeds the report."""

    score: float
    """The probability that the strip is positive."""
    attention: NDArray[np.floating] | None = None
    """Ten weights that sum to 1."""
    mark_scores: NDArray[np.floating] | None = None
    """For each tile, the probability that it holds a mark."""
    period: int | None = None
    """In tiles."""


@dataclass(frozen=True, eq=False)
class Strips:
    """Labelled strips. They share a pool of tiles, so that a model may work on each tile just once."""

    pool: Tiles
    layout: NDArray[np.int64]
    """Shape (strips, 10): each strip's tiles, as indices into the pool."""
    labels: NDArray[np.bool_]
    groups: NDArray[np.str_]
    """Strips with marks of one batch have one group, and are resampled together."""
    marks: NDArray[np.bool_] | None = None
    """Shape (strips, 10): which tiles hold a mark. Not known for ready-made strips."""

    def __len__(self) -> int:
        return len(self.layout)

    def __getitem__(self, index: int) -> Image:
        return np.hstack(list(self.pool[self.layout[index]]))[..., None]

    def __iter__(self) -> Iterator[Image]:
        return (self[index] for index in range(len(self)))


def cut_tiles(strip: Image) -> Tiles:
    height, width = strip.shape[:2]
    if not height or strip.shape not in ((height, TILES * height), (height, TILES * height, 1)):
        raise BadInput(
            f"A strip is {TILES} square grey tiles in a row, such as 2240x224 pixels, "
            f"but this one is {width}x{height} with {np.atleast_3d(strip).shape[2]} channel(s)."
        )
    return strip.reshape(height, TILES, height).swapaxes(0, 1)


def period_of(marks: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The shortest of `PERIODS` at which each pattern (the last axis) repeats, or 0.

    A pattern with no marks, or nothing but marks, has no period.
    """
    periods = np.zeros(marks.shape[:-1], np.int64)
    varies = marks.any(axis=-1) & ~marks.all(axis=-1)
    for period in reversed(PERIODS):
        periods[varies & (marks[..., period:] == marks[..., :-period]).all(axis=-1)] = period
    return periods


def every_pattern() -> NDArray[np.bool_]:
    """All 1,024 ways to mark ten tiles."""
    return (np.arange(2**TILES)[:, None] >> np.arange(TILES) & 1).astype(bool)
