"""Boxes in another layout, with swapped axes, or in the pixels of a resized image."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.core.errors import BadInput
from bench.scoring.alignment import Places
from bench.scoring.misreadings.fit import FAR, GOOD_FIT, LEAST_GAIN, TrueBoxes
from bench.scoring.overlap import areas, places
from bench.scoring.predictions import Floats, Layout, PredictionFile, corners, laid_out

ENOUGH_TO_JUDGE = 20
LAYOUTS: dict[Layout, str] = {
    "xyxy": "two corners (x1, y1, x2, y2)",
    "xywh": "a corner and a size (x, y, width, height)",
    "cxcywh": "a centre and a size (x_centre, y_centre, width, height)",
}
SWAPPED = [1, 0, 3, 2]
MOST_PAIRS = 20_000
# Votes for a scale agree if their logarithms are this close.
SCALE_TOLERANCE = 0.04


class BoxReading(NamedTuple):
    words: str
    boxes: Floats
    common: bool = True
    """A slip that is made so often that an exact fit is evidence enough, even of a few like boxes."""


def refuse_fractions(file: PredictionFile) -> None:
    if not file.fractions and len(file.boxes) and 0 < file.boxes.max() <= 2 and (file.boxes % 1).any():
        raise BadInput(f"{file.path}: the boxes look like fractions of the image. Give them in pixels.")


def refuse_misread_boxes(file: PredictionFile, image: Places, rows: Places, true: TrueBoxes) -> None:
    """`rows` is a sample of the file, whose boxes are in pixels by now, and `image` their images."""
    boxes, sizes = file.boxes[rows], true.sizes[image]
    given = true.fit(image, boxes)
    if not len(rows) or given.ap > 1 / FAR:
        return
    sized = bool(sizes.all())
    astray = sized and (boxes[:, 2:] > 1.1 * sizes).any(axis=1).mean() > 0.25
    readings = [*_other_layouts(file, rows, sizes)]
    readings += [*_resized(image, boxes, true), *_turned(boxes, sizes)] if sized else []
    fits = [(true.fit(image, reading.boxes), reading) for reading in readings]
    for fit, reading in sorted(fits, key=lambda pair: -round(pair[0].ap, 2)):
        if not fit.is_far_above(given):
            continue
        plain = reading.common and (fit.is_exact or (astray and fit.ap >= GOOD_FIT))
        plain = plain and np.count_nonzero(fit.iou) >= 3
        if plain or (
            fit.is_surely_above(given) and fit.is_surely_above(true.by_chance(image, reading.boxes))
        ):
            wanted = "fractions" if file.fractions else "pixels"
            raise BadInput(
                f"{file.path}: the boxes seem to be {reading.words}. Read so, they score far higher: {fit}. "
                f"Give each as {LAYOUTS[file.layout]}, in {wanted} of the original, upright image."
            )
    if astray and given.ap < LEAST_GAIN and len(rows) >= ENOUGH_TO_JUDGE:
        _refuse_strays(file, boxes, sizes)


def _refuse_strays(file: PredictionFile, boxes: Floats, sizes: Floats) -> None:
    """However weak a detector is, its boxes lie in the image."""
    if file.layout == "xywh" and (boxes[:, 2:] >= 2 * boxes[:, :2]).all():
        raise BadInput(
            f"{file.path}: the boxes look like two corners where a corner, a width and a height belong: "
            "many leave their image, and no width is smaller than its x."
        )
    if (boxes[:, :2] >= sizes).any(axis=1).mean() > 0.5:
        raise BadInput(
            f"{file.path}: most boxes lie outside their image. They seem to have been made on larger "
            f"images, of about {boxes[:, 2].max():.0f}x{boxes[:, 3].max():.0f}. "
            "Give them in the original pixels."
        )


def _other_layouts(file: PredictionFile, rows: Places, sizes: Floats) -> Iterator[BoxReading]:
    values = laid_out(file.boxes[rows], file.layout)
    for layout, words in LAYOUTS.items():
        if layout != file.layout:
            yield BoxReading(words, corners(values, layout))
    # A file of fractions has had its x multiplied by the width already.
    unit = np.tile(sizes, 2) if file.fractions else np.ones(4)
    values = values / unit
    for layout, words in LAYOUTS.items():
        yield BoxReading(f"{words} with x and y swapped", corners(values[:, SWAPPED] * unit, layout))
    yield BoxReading("in the order x1, x2, y1, y2", values[:, [0, 2, 1, 3]] * unit)
    if file.layout != "xyxy":
        yield BoxReading(
            "given with the height before the width",
            corners(values[:, [0, 1, 3, 2]] * unit, file.layout),
            False,
        )
    if file.fractions:
        last_four = np.column_stack([values[:, 1:], file.scores[rows]])
        yield BoxReading(
            "written after the score, which belongs last", corners(last_four * unit, file.layout)
        )
        return
    for layout, words in LAYOUTS.items():
        yield BoxReading(f"{words} in fractions of the image", corners(values * np.tile(sizes, 2), layout))


def _turned(boxes: Floats, sizes: Floats) -> Iterator[BoxReading]:
    """As when a detector ignores an EXIF rotation, or counts y from the bottom."""

    def mirrored(these: Floats, *axes: int) -> Floats:
        these = these.copy()
        for axis in axes:
            these[:, [axis, axis + 2]] = sizes[:, [axis]] - these[:, [axis + 2, axis]]
        return these

    for words, turned in {
        "mirrored left to right": mirrored(boxes, 0),
        "mirrored top to bottom": mirrored(boxes, 1),
        "turned upside down": mirrored(boxes, 0, 1),
        "turned a quarter to the left": mirrored(boxes[:, SWAPPED], 0),
        "turned a quarter to the right": mirrored(boxes[:, SWAPPED], 1),
    }.items():
        yield BoxReading(f"those of an image that was {words}", turned, False)


def _resized(image: Places, boxes: Floats, true: TrueBoxes) -> Iterator[BoxReading]:
    """Each way to resize makes a box (original + pad) / unit x scale. The boxes vote for the scale."""
    sizes = true.sizes[image]
    longest, shortest = sizes.max(axis=1, keepdims=True), sizes.min(axis=1, keepdims=True)
    none, ones = np.zeros_like(sizes), np.ones_like(sizes)
    counts = true.counts[image]
    detection = np.repeat(np.arange(len(image)), counts)[:MOST_PAIRS]
    truth = true.box[np.searchsorted(true.image, image[detection]) + places(detection)]
    for words, unit, pad, same_for_both_axes in (
        ("resized to about {0:.0f}x{1:.0f}", sizes, none, False),
        ("resized by a factor of {0:.2g}", ones, none, True),
        ("resized to a longer side of about {0:.0f}", longest * ones, none, True),
        ("resized to a shorter side of about {0:.0f}", shortest * ones, none, True),
        ("letterboxed to about {0:.0f}x{0:.0f}", longest * ones, (longest - sizes) / 2, True),
    ):
        unit, pad = np.tile(unit, 2), np.tile(pad, 2)
        scale = _voted_scale(boxes[detection], (truth + pad[detection]) / unit[detection], same_for_both_axes)
        if scale is not None:
            reading = boxes / np.tile(scale, 2) * unit - pad
            yield BoxReading(f"those of an image that was {words.format(*scale)}", reading)


def _voted_scale(boxes: Floats, truth: Floats, same_for_both_axes: bool) -> Floats | None:
    """A pair votes for the ratio of its centres, if that ratio also makes its boxes overlap."""
    ours, theirs = boxes[:, :2] + boxes[:, 2:], truth[:, :2] + truth[:, 2:]
    if same_for_both_axes:
        ours, theirs = (centre.sum(axis=1, keepdims=True).repeat(2, axis=1) for centre in (ours, theirs))
    with np.errstate(all="ignore"):
        votes = np.log(ours / theirs)
        scaled = truth * np.tile(ours / theirs, 2)
        shared = (np.minimum(scaled, boxes)[:, 2:] - np.maximum(scaled, boxes)[:, :2]).clip(0).prod(axis=1)
        votes = votes[shared / (areas(scaled) + areas(boxes) - shared) >= 0.5]
    if not len(votes):
        return None
    some = votes[:: 1 + len(votes) // 200]
    agreeing = (np.abs(some[:, None] - votes) <= SCALE_TOLERANCE).all(axis=2)
    return np.exp(np.median(votes[agreeing[agreeing.sum(axis=1).argmax()]], axis=0))
