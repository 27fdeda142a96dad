"""The boxes around the connected regions of a bitmap. Pixels that touch at a corner are connected."""

import numpy as np

from bench.datasets.reading.formats.annotation import Corners

# Smoothing spreads a defect over at least this many pixels. Beside one, smaller regions are specks.
SMALLEST_SOFT_REGION = 9


def region_boxes(painted: np.ndarray, left: int = 0, top: int = 0) -> list[Corners]:
    """`left` and `top` place the bitmap in its image."""
    # Most of a mask is empty, and one empty line keeps two regions apart as well as many do.
    rows, columns = (np.flatnonzero(np.convolve(painted.any(axis=axis), [1, 1])[:-1]) for axis in (1, 0))
    _, statistics, (x, y) = _label(painted[rows][:, columns])
    return [_corners(left + columns[x + dx], top + rows[y + dy], w, h) for dx, dy, w, h, _ in statistics]


def soft_region_boxes(strength: np.ndarray) -> tuple[list[Corners], int]:
    """Hysteresis: a defect hangs together from a quarter of the peak, and its edge is at half its own.

    Also returns the number of specks, which get no box.
    """
    peak = float(strength.max())
    labels, statistics, (left, top) = _label(strength > peak / 4)
    smallest = min(SMALLEST_SOFT_REGION, max((area for *_, area in statistics), default=0))
    boxes = []
    for label, (x, y, width, height, area) in enumerate(statistics, 1):
        if area >= smallest:
            inside = labels[y : y + height, x : x + width] == label
            own = strength[top + y : top + y + height, left + x : left + x + width] * inside
            rows, columns = extent(own >= own.max() / 2)
            size = columns.stop - columns.start, rows.stop - rows.start
            boxes.append(_corners(left + x + columns.start, top + y + rows.start, *size))
    return boxes, len(statistics) - len(boxes)


def extent(pixels: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that hold all that is not zero."""
    rows, columns = (np.flatnonzero(pixels.any(axis=axis)) for axis in (1, 0))
    if not rows.size:
        return slice(0, 0), slice(0, 0)
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def _label(painted: np.ndarray) -> tuple[np.ndarray, list[list[int]], tuple[int, int]]:
    """Of the painted extent alone: its labels, each region's x, y, width, height and area, and its corner."""
    import cv2

    rows, columns = extent(painted)
    if not (part := np.ascontiguousarray(painted[rows, columns], np.uint8)).size:
        return part, [], (0, 0)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(part, connectivity=8)
    return labels, statistics[1:].tolist(), (columns.start, rows.start)


def _corners(x: int, y: int, width: int, height: int) -> Corners:
    return float(x), float(y), float(x + width), float(y + height)
