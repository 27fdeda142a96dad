"""A stamp is a small patch that changes the steel's brightness: 0 leaves it, -1 makes it black."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.datasets.strip_sim.fields import Field

VISIBLE_SHARE_OF_PEAK = 0.2
MARGIN = 8


class Placed(NamedTuple):
    """A stamp on the strip. Its box is xyxy, in the same pixels as `top` and `left`."""

    stamp: Field
    top: int
    left: int
    box: NDArray[np.int64]

    def moved(self, down: int, right: int = 0) -> Placed:
        return Placed(self.stamp, self.top + down, self.left + right, self.box + np.array([right, down] * 2))


def axes(length: float, width: float, degrees: float = 0.0) -> tuple[Field, Field]:
    """For a patch that holds a turned rectangle: each pixel's place along and across it, from its centre."""
    sine, cosine = np.float32(np.sin(np.radians(degrees))), np.float32(np.cos(np.radians(degrees)))
    half_height = int((length * abs(cosine) + width * abs(sine)) / 2) + MARGIN
    half_width = int((length * abs(sine) + width * abs(cosine)) / 2) + MARGIN
    rows = np.arange(-half_height, half_height + 1, dtype=np.float32)[:, None]
    columns = np.arange(-half_width, half_width + 1, dtype=np.float32)[None, :]
    return rows * cosine + columns * sine, columns * cosine - rows * sine


def oval(along: Field, across: Field, length: float, width: float, power: float = 2) -> Field:
    """1 at the centre of a rounded shape, 0 on its outline, and negative beyond."""
    # OpenCV's powers are several times faster than numpy's.
    terms = [
        cv2.pow(np.abs(axis) * np.float32(2 / side), power)
        for axis, side in ((along, length), (across, width))
    ]
    return 1 - np.asarray(cv2.pow(terms[0] + terms[1], 1 / power), np.float32)


def corner(stamp: Field, row: float, column: float) -> tuple[int, int]:
    """The top and left of a stamp that is centred on a point."""
    return round(row) - stamp.shape[0] // 2, round(column) - stamp.shape[1] // 2


def place(stamp: Field, row: float, column: float, thinnest: int = 0) -> Placed:
    """Centres a stamp on a point. The box is tight around what shows, but no thinner than `thinnest`."""
    top, left = corner(stamp, row, column)
    strength = np.abs(stamp)
    shows = strength >= VISIBLE_SHARE_OF_PEAK * strength.max()
    rows, columns = np.flatnonzero(shows.any(axis=1)), np.flatnonzero(shows.any(axis=0))
    low = np.array([left + columns[0], top + rows[0]])
    high = np.array([left + columns[-1], top + rows[-1]]) + 1
    lacking = np.maximum(thinnest - (high - low), 0)
    return Placed(stamp, top, left, np.concatenate([low - lacking // 2, high + (lacking + 1) // 2]))


def press(surface: Field, stamp: Field, top: int, left: int) -> None:
    """Applies, in place, as much of a stamp as lies on the surface."""
    skipped_rows, skipped_columns = max(-top, 0), max(-left, 0)
    part = stamp[skipped_rows:, skipped_columns:]
    region = surface[top + skipped_rows :, left + skipped_columns :][: part.shape[0], : part.shape[1]]
    region *= 1 + part[: region.shape[0], : region.shape[1]]
