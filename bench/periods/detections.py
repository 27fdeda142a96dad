"""Series among a detector's boxes, in the consecutive frames of one coil."""

from dataclasses import replace

import numpy as np

from bench.core.detection import Boxes
from bench.periods.finder import Series, find_series
from bench.periods.lanes import Floats, Indices
from bench.periods.search import Search
from bench.scoring.overlap import places

Scale = tuple[float, float]
"""Millimetres for each pixel: along the strip, then across it."""

BOXES_IN_A_FRAME = 40
"""Only this many, the most confident, are searched."""
STANDSTILL_PIXELS = 5
MOST_TILES_IN_A_FRAME = 4


def positions(frames: Indices, boxes: Boxes, height: int, scale: Scale) -> tuple[Floats, Floats]:
    """The centres of the boxes in millimetres, from the start of frame 0 and from the left of the image."""
    centres = (boxes[:, :2] + boxes[:, 2:]).astype(np.float64) / 2
    return (frames * float(height) + centres[:, 1]) * scale[0], centres[:, 0] * scale[1]


def series_among(
    frames: Indices, boxes: Boxes, scores: Floats, height: int, scale: Scale, level: float = Search.level
) -> list[Series]:
    """For boxes of one class. Members index the arguments."""
    order = np.lexsort((-scores, frames))
    rows = order[places(frames[order]) < BOXES_IN_A_FRAME]
    along, across = positions(frames[rows], boxes[rows], height, scale)
    return [
        replace(series, members=rows[series.members])
        for series in find_series(along, across, scores[rows], Search(level=level))
        if not _stands_still(series.period_mm / scale[0], series.turns, height)
    ]


def _stands_still(period: float, turns: int, height: int) -> bool:
    """Boxes at the same row of every frame, or of every tile, come from the camera or the detector."""
    in_a_frame = round(height / period)
    step = height / in_a_frame if in_a_frame else height * round(period / height)
    return in_a_frame <= MOST_TILES_IN_A_FRAME and abs(period - step) * turns < STANDSTILL_PIXELS
