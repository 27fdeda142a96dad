"""From score maps to the windows of an image that the detector must see."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.tasks.detection.screen.kinds import Kind

MARGIN = 16
"""Pixels around the flagged cells, at least."""
GRID = 64
"""Windows begin and end on this grid, so that a network's strides fall on the steel as in the whole image."""
LONGEST_SIDE = 512
"""A window that is longer goes from edge to edge, whatever kind flagged it."""
MOST_PACKED = 0.6
"""If its windows or their sheets are more than this share of an image, the detector gets the image itself."""
MOST_WINDOWS = 1000

Size = tuple[int, int]
"""Height and width."""


class Window(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int
    wide: bool = False
    tall: bool = False
    """Whether it goes from edge to edge, for a defect that may be as long."""

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height


def whole(size: Size) -> Window:
    return Window(0, 0, size[1], size[0], True, True)


def flagged(scores: NDArray[np.float32], threshold: float, kind: Kind, cell: int, size: Size) -> list[Window]:
    """A window around each patch of cells that reach the threshold."""
    mask = (~(scores < threshold)).view(np.uint8)  # A score that is not a number passes.
    if not mask.any():
        return []
    grown = cv2.dilate(mask, np.ones((2 * (MARGIN // cell) + 1,) * 2, np.uint8))
    patches, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [
        around([cell * end for end in (x, y, x + columns, y + rows)], size, kind.wide, kind.tall)
        for x, y, columns, rows in map(cv2.boundingRect, patches)
    ]


def around(box: Sequence[int], size: Size, wide: bool = False, tall: bool = False) -> Window:
    """The smallest window that holds an xyxy box."""
    left, right, wide = _span(box[0], box[2], size[1], wide)
    top, bottom, tall = _span(box[1], box[3], size[0], tall)
    return Window(left, top, right, bottom, wide, tall)


def _span(low: int, high: int, length: int, long: bool) -> tuple[int, int, bool]:
    low, high = low - low % GRID, min(high + -high % GRID, length)
    return (0, length, True) if long or high - low > LONGEST_SIDE else (low, high, False)


def joined(windows: Sequence[Window], size: Size) -> list[Window]:
    """Without those that lie in another, and with any two as one where that costs no more pixels."""
    # Joining takes time in the square of their number, which the worst case must not pay.
    if len(windows) > MOST_WINDOWS or _share_covered(windows, size) > MOST_PACKED:
        return [whole(size)]
    kept: list[Window] = []
    for window in sorted(windows, key=lambda window: (-window.area, -window.wide - window.tall)):
        while pair := next(((other, both) for other in kept if (both := _union(other, window))), None):
            kept.remove(pair[0])
            window = pair[1]
        kept.append(window)
    return kept


def _share_covered(windows: Sequence[Window], size: Size) -> float:
    cells = np.zeros([-(-length // GRID) for length in size], bool)
    for left, top, right, bottom, _, _ in windows:
        cells[top // GRID : -(-bottom // GRID), left // GRID : -(-right // GRID)] = True
    return float(cells.mean())


def _union(one: Window, other: Window) -> Window | None:
    if one.left > other.right or other.left > one.right or one.top > other.bottom or other.top > one.bottom:
        return None
    left, top = min(one.left, other.left), min(one.top, other.top)
    right, bottom = max(one.right, other.right), max(one.bottom, other.bottom)
    both = Window(left, top, right, bottom, one.wide or other.wide, one.tall or other.tall)
    fits = (both.wide or both.width <= LONGEST_SIDE) and (both.tall or both.height <= LONGEST_SIDE)
    return both if fits and both.area <= one.area + other.area else None


def holds(windows: Sequence[Window], box: Sequence[float], size: Size) -> bool:
    """Whether the detector would see this box whole, and report it."""
    x0, y0, x1, y1 = box
    return any(
        window.left <= x0
        and window.top <= y0
        and min(x1, size[1]) <= window.right
        and min(y1, size[0]) <= window.bottom
        and left <= (x0 + x1) / 2 <= right
        and top <= (y0 + y1) / 2 <= bottom
        for window in windows
        for left, top, right, bottom in [core(window, size)]
    )


def core(window: Window, size: Size) -> tuple[int, int, int, int]:
    """The window without its margin. A box whose middle is outside may be made by the seam."""
    left, top = (low + MARGIN * (low > 0) for low in window[:2])
    right, bottom = (high - MARGIN * (high < end) for high, end in zip(window[2:4], size[::-1], strict=True))
    return left, top, right, bottom
