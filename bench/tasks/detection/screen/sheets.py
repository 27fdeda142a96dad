"""Packs windows side by side into sheets of a few fixed sizes, and takes boxes back to the image.

A runtime prepares itself anew for each size of input, and a call for each window would cost more than its
pixels do.
"""

from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import NamedTuple

import numpy as np

from bench.core.detection import Detections
from bench.core.images import Image
from bench.scoring.overlap import areas
from bench.tasks.detection.screen.windows import GRID, LONGEST_SIDE, Size, Window, core
from bench.training.batches import PADDING

STEP = 128
"""A sheet's length is a multiple of this."""
MOST_LEVELLED = 16
"""In grey levels: about what the lamps vary by, and too little to make a dark part a bright one."""
LEAST_INSIDE = 0.7
"""A box with less of its area in its window is made of several."""
NEAR_SEAM = 3
CUT_DISCOUNT, COVERED = 0.5, 0.6


class Format(NamedTuple):
    """Sheets that are equally broad, and as long as their windows need."""

    breadth: int
    longest: int
    upright: bool
    """Whether the breadth is the height."""
    wide: bool
    tall: bool
    """Whether its windows may hold defects that are long in that direction."""

    def size(self, length: int) -> Size:
        length += -length % STEP
        return (self.breadth, length) if self.upright else (length, self.breadth)

    def takes(self, window: Window) -> bool:
        return window.wide <= self.wide and window.tall <= self.tall


class Placed(NamedTuple):
    window: Window
    left: int
    top: int


class Sheet(NamedTuple):
    format: Format
    size: Size
    placed: Sequence[Placed] = ()

    def drawn(self, image: Image) -> Image:
        """Its windows are brought to one brightness, since a step at a seam lowers the scores beside it."""
        parts = [image[one.top : one.bottom, one.left : one.right] for one, _, _ in self.placed]
        levels = [int(np.median(part[::8, ::8])) for part in parts]
        level = median_low(levels or [PADDING])
        pixels = np.full((*self.size, image.shape[2]), level, np.uint8)
        for (window, left, top), part, own in zip(self.placed, parts, levels, strict=True):
            shift = np.int16(min(max(level - own, -MOST_LEVELLED), MOST_LEVELLED))
            pixels[top : top + window.height, left : left + window.width] = (part + shift).clip(0, 255)
        return pixels


def free_formats(size: Size) -> list[Format]:
    """For short, tall and wide defects."""
    height, width = size
    return [
        Format(min(height, LONGEST_SIDE), 2 * LONGEST_SIDE, upright=True, wide=False, tall=False),
        Format(height, LONGEST_SIDE, upright=True, wide=False, tall=True),
        Format(width, LONGEST_SIDE, upright=False, wide=True, tall=False),
    ]


def band_formats(size: Size) -> list[Format]:
    """One sheet that keeps the image's longer side, and so its scale in a detector that resizes to fit."""
    upright = size[0] > size[1]
    return [Format(max(size), min(size), upright, wide=not upright, tall=upright)]


def packed(windows: Sequence[Window], formats: Sequence[Format]) -> list[Sheet] | None:
    """Each window in the first format that takes it. None if there is one that none takes."""
    sheets: list[Sheet] = []
    for one in formats:
        sheets += _fill([window for window in windows if one.takes(window)], one)
        windows = [window for window in windows if not one.takes(window)]
    return None if windows else sheets


def _fill(windows: Sequence[Window], form: Format) -> Iterator[Sheet]:
    """The skyline rule: from the longest down, each window goes where the sheet is least filled."""

    def sides(window: Window) -> tuple[int, int]:
        return (window.width, window.height) if form.upright else (window.height, window.width)

    waiting = sorted(windows, key=sides, reverse=True)
    while waiting:
        skyline, placed, left_over = [0] * -(-form.breadth // GRID), [], []
        for window in waiting:
            length, breadth = sides(window)
            lanes = -(-breadth // GRID)
            start, lane = min(
                (max(skyline[lane : lane + lanes]), lane)
                for lane in range((form.breadth - breadth) // GRID + 1)
            )
            if start + length > form.longest:
                left_over.append(window)
                continue
            skyline[lane : lane + lanes] = [start + length + -length % GRID] * lanes
            placed.append(Placed(window, *((start, lane * GRID) if form.upright else (lane * GRID, start))))
        yield Sheet(form, form.size(max(skyline)), placed)
        waiting = left_over


def gathered(sheets: Sequence[Sheet], found: Sequence[Detections], size: Size) -> Detections:
    """The sheets' boxes in the image's pixels, most confident first, and one for each defect."""
    if not sheets:
        return Detections.none()
    parts = [_in_image(sheet, one, size) for sheet, one in zip(sheets, found, strict=True)]
    boxes, scores, labels, windows = map(np.concatenate, zip(*parts, strict=True))
    seams = (windows != (0, 0, size[1], size[0])) & (np.abs(boxes - windows) < NEAR_SEAM)
    # Of two windows' boxes of one defect, the one that no seam has cut is the better.
    order = np.argsort(-np.where(seams.any(axis=1), CUT_DISCOUNT * scores, scores), kind="stable")
    kept = order[~_repeats(boxes[order], labels[order], windows[order])]
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    return Detections(boxes[kept].astype(np.float32), scores[kept], labels[kept])


def _in_image(sheet: Sheet, found: Detections, size: Size) -> tuple[np.ndarray, ...]:
    """The boxes that belong to a window, cut to it: with their scores, labels and windows."""
    windows = np.array([one.window[:4] for one in sheet.placed])
    cores = np.array([core(one.window, size) for one in sheet.placed])
    shifts = windows[:, :2] - [one[1:] for one in sheet.placed]
    middles = (found.boxes[:, None, :2] + found.boxes[:, None, 2:]) / 2 + shifts
    box, owner = np.nonzero(((cores[:, :2] <= middles) & (middles <= cores[:, 2:])).all(axis=2))
    own, moved = windows[owner], found.boxes[box] + np.tile(shifts[owner], 2)
    cut = moved.clip(own[:, [0, 1, 0, 1]], own[:, [2, 3, 2, 3]])
    inside = areas(cut) >= LEAST_INSIDE * areas(moved)
    return cut[inside], found.scores[box[inside]], found.labels[box[inside]], own[inside]


def _repeats(boxes: np.ndarray, labels: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Which boxes an earlier one of their class, from another window, mostly covers."""
    repeats = np.zeros(len(boxes), bool)
    source = np.unique(windows, axis=0, return_inverse=True)[1].reshape(-1)
    for label in np.unique(labels):
        (own,) = np.nonzero(labels == label)
        x0, y0, x1, y1 = boxes[own].T
        width, height = (
            (np.minimum.outer(high, high) - np.maximum.outer(low, low)).clip(0)
            for low, high in ((x0, x1), (y0, y1))
        )
        covers = (width * height > COVERED * areas(boxes[own])) & (source[own, None] != source[own])
        for earlier, later in own[np.argwhere(np.triu(covers, 1))].tolist():
            repeats[later] |= not repeats[earlier]
    return repeats
