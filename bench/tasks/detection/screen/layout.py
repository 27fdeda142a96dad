"""Finds out in what form a detector can be given the flagged parts of an image."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bench.adapters.protocol import Setup
from bench.core.detection import Detections, Sample
from bench.scoring.overlap import overlapping
from bench.tasks.detection.outputs import checked_detections
from bench.tasks.detection.screen.detector import Layout, Rule, predict_sheets, takes_sheets
from bench.tasks.detection.screen.kinds import Kind
from bench.tasks.detection.screen.sheets import Sheet
from bench.tasks.detection.screen.windows import MARGIN, Window, around, holds, joined

TRIAL_BOXES, TRIAL_IMAGES = 40, 16
LEAST_KEPT = 0.8
FOUND_IOU = 0.5


def choose_layout(detector: Any, setup: Setup, kinds: list[Kind], val: Sequence[Sample]) -> Layout:
    """A detector that makes no promise gets a band only if it finds defects there as it does in the image.

    One that stretches its input to a fixed size does not, and would save no time by it either.
    """
    if takes_sheets(detector):
        return "sheets"
    band = Rule(kinds=kinds, thresholds=[], layout="band")
    in_image = in_band = tried = 0
    for number, (sample, windows, sheets) in enumerate(_trials(band, val), 1):
        image = sample.read()
        shown = np.array(
            [holds(windows, box, (sample.height, sample.width)) for box in sample.boxes.tolist()]
        )
        in_band += _found(predict_sheets(detector, setup, image, sheets), sample)[shown].sum()
        whole = checked_detections(detector.predict(image), len(setup.classes), setup.max_detections)
        in_image += _found(whole, sample)[shown].sum()
        if (tried := tried + shown.sum()) >= TRIAL_BOXES or number == TRIAL_IMAGES:
            break
    return "band" if in_image and in_band >= LEAST_KEPT * in_image else "whole"


def _trials(band: Rule, val: Sequence[Sample]) -> Iterator[tuple[Sample, list[Window], list[Sheet]]]:
    """Images in a fixed, mixed order, each with windows around as many of its true boxes as a band takes."""
    for index in np.random.default_rng(0).permutation(len(val)):
        sample, windows = val[index], list[Window]()
        size = sample.height, sample.width
        for box in (sample.boxes + np.array([-2, -2, 2, 2]) * MARGIN).clip(0).astype(int).tolist():
            if band.sheets(more := joined([*windows, around(box, size)], size), size):
                windows = more
        if sheets := band.sheets(windows, size):
            yield sample, windows, sheets


def _found(found: Detections, sample: Sample) -> np.ndarray:
    """By true box: whether it is among the most confident boxes, of which there are two for each."""
    best = np.argsort(-found.scores, kind="stable")[: 2 * len(sample.labels)]
    pairs = overlapping(found.boxes[best], found.labels[best], sample.boxes, sample.labels, FOUND_IOU)
    return np.isin(np.arange(len(sample.labels)), pairs.truth)
