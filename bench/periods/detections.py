"""Series among a detector's boxes, in the consecutive frames of one coil."""

from dataclasses import replace

import numpy as np

from bench.core.detection import Boxes
from bench.periods.causes import Marks, explained_series
from bench.periods.lanes import Floats, Indices
from bench.periods.search import Search
from bench.periods.series import Series
from bench.scoring.overlap import places

Scale = tuple[float, float]
"""Millimetres for each pixel: along the strip, then across it."""

BOXES_IN_A_FRAME = 40
"""Only this many of a class, the most confident, are searched."""


def positions(frames: Indices, boxes: Boxes, height: int, scale: Scale) -> tuple[Floats, Floats]:
    """The centres of the boxes in millimetres, from the start of frame 0 and from the left of the image."""
    centres = (boxes[:, :2] + boxes[:, 2:]).astype(np.float64) / 2
    return (frames * float(height) + centres[:, 1]) * scale[0], centres[:, 0] * scale[1]


def searched_marks(
    frames: Indices, boxes: Boxes, scores: Floats, height: int, scale: Scale
) -> tuple[Indices, Marks]:
    """Which of the boxes of one class are searched, and those as marks on the coil."""
    order = np.lexsort((-scores, frames))
    rows = order[places(frames[order]) < BOXES_IN_A_FRAME]
    lengths = (boxes[rows, 3] - boxes[rows, 1]).astype(np.float64) * scale[0]
    return rows, Marks(*positions(frames[rows], boxes[rows], height, scale), scores[rows], lengths)


def recurring_boxes(
    frames: Indices, boxes: Boxes, scores: Floats, height: int, scale: Scale, level: float = Search.level
) -> list[Series]:
    """Every series among the boxes of one class, with its cause, the rolls' first.

    `frames` holds each box's place along the coil, and `height` is a frame's, in pixels. `level` bounds the
    chance of a series that is only clutter. Members index the arguments.
    """
    rows, marks = searched_marks(frames, boxes, scores, height, scale)
    found = explained_series(marks, height * scale[0], Search(level=level))
    return [replace(series, members=rows[series.members]) for series in found]


def series_among(
    frames: Indices, boxes: Boxes, scores: Floats, height: int, scale: Scale, level: float = Search.level
) -> list[Series]:
    """Those of `recurring_boxes` that a roll printed."""
    return [one for one in recurring_boxes(frames, boxes, scores, height, scale, level) if one.is_roll]
