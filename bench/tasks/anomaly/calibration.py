"""Thresholds, and a common scale for scores and heat maps. All come from the good validation images."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

ALARM_SHARE = 0.05
"""The share of good images that `bench predict` may call defective."""


def threshold(good: NDArray[np.floating], share: float) -> float:
    """An independent good image exceeds it with a chance of at most `share` (the split conformal quantile).

    With too few images for that, it is their highest score, and the chance is one in their number plus one.
    """
    above = math.floor(round(share * (len(good) + 1), 9))
    return float(np.sort(good)[-max(above, 1)])


class ScoreScale(NamedTuple):
    usual: float
    """The median of the good images."""
    threshold: float

    @classmethod
    def of(cls, good: ArrayLike) -> ScoreScale:
        return cls(float(np.median(np.asarray(good))), threshold(np.asarray(good), ALARM_SHARE))

    def excess(self, values: ArrayLike) -> NDArray[np.floating]:
        """0 at the threshold, and -1 for the usual good image."""
        unit = self.threshold - self.usual or 0.1 * abs(self.threshold) or 1
        return (np.asarray(values, np.float64) - self.threshold) / unit
