"""The marks of one coil, indexed so that a stretch of one lane is a slice."""

from copy import copy

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

SCORE_EMPHASIS = 0.6
ROUNDINGS_MM = (1000, 500, 100, 50, 20, 10, 5)
GAPS_THAT_SHOW_A_GRID = 30


class Lanes:
    """The strip is cut into bands `reach` wide. A lane lists its band's marks and both neighbours'."""

    def __init__(self, along: Floats, across: Floats, scores: Floats | None, reach: float) -> None:
        self.along, self.across, self.reach = _dithered(along - along.min(), across // reach), across, reach
        self.weight = np.ones(len(along)) if scores is None else _weights(scores)
        """How much each mark counts: 1 on average, and 0 once a series has claimed it."""
        self.length = float(self.along.max())
        self.stride = self.length + 4
        keys = np.concatenate([self.key(self.along, across + side * reach) for side in (-1, 0, 1)])
        order = np.argsort(keys, kind="stable")
        self.keys = keys[order]
        self.marks = order % len(along)

    def only(self, wanted: NDArray[np.bool_]) -> Lanes:
        """The same marks under the same numbers, but only the wanted ones are listed."""
        lanes, listed = copy(self), wanted[self.marks]
        lanes.keys, lanes.marks = self.keys[listed], self.marks[listed]
        return lanes

    def key(self, along: Floats, across: Floats) -> Floats:
        return np.floor(across / self.reach) * self.stride + self._within(along)

    def _within(self, along: Floats) -> Floats:
        """On short arrays, np.clip's checks take several times as long as this."""
        return np.minimum(np.maximum(along, -1), self.length + 1)

    def between(self, start: Floats, end: Floats, across: Floats) -> tuple[Indices, Indices]:
        """For each stretch, where its marks start in `marks`, and how many they are."""
        lane = np.floor(across / self.reach) * self.stride
        first, last = (self.keys.searchsorted(lane + self._within(along)) for along in (start, end))
        return first, last - first

    def gather(self, first: Indices, counts: Indices) -> tuple[Indices, Indices]:
        """The stretch and the mark of each entry of those slices."""
        stretch = np.arange(len(first)).repeat(counts)
        return stretch, self.marks[np.arange(len(stretch)) + (first - counts.cumsum() + counts)[stretch]]


def _dithered(along: Floats, band: Floats) -> Floats:
    """Positions that were rounded to a grid are spread over it again, or the grid itself would recur."""
    grid = next(
        (grid for grid in ROUNDINGS_MM if np.abs(along / grid - np.rint(along / grid)).max() <= 1e-8), None
    )
    if grid is None:
        return along
    # Exact series lie on a grid too, but show only a few different gaps.
    order = np.lexsort((along, band))
    if len(np.unique(np.diff(along[order]) + 1j * band[order][1:])) < GAPS_THAT_SHOW_A_GRID:
        return along
    return along + np.random.default_rng(0).uniform(0, grid, len(along))


def _weights(scores: Floats) -> Floats:
    """By rank alone, so that the scale of the scores does not matter."""
    _, level, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    weight = (np.cumsum(counts) - counts / 2)[level] ** -SCORE_EMPHASIS
    return weight / weight.mean()
