"""Predictions made elsewhere, scored by a suite's rule."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.cards.datasets import DatasetCard
from bench.cards.profiles import PROFILES
from bench.cards.suites import SuiteCard, suite_card
from bench.core.detection import DetectionData
from bench.core.errors import BadInput, unknown
from bench.datasets.class_numbers import OwnClasses, own_classes
from bench.datasets.loading import load_detection_data
from bench.scoring.interpretation import interpret
from bench.scoring.matching import Predictions, match_predictions
from bench.scoring.metrics import summarise
from bench.scoring.prediction_folders import read_prediction_folder
from bench.scoring.predictions import read_predictions
from bench.scoring.table import MatchTable
from bench.scoring.truth import Legend, read_legend, read_truth
from bench.tasks.detection.protocol import detection_cap

MANY_BOXES = 10


@dataclass(frozen=True, eq=False)
class Submission:
    suite: SuiteCard
    profile: str
    data: DetectionData
    source: str | None
    predictions: Predictions
    """Those on the test split."""
    test: MatchTable
    val: MatchTable | None
    metrics: dict[str, Any]
    notes: list[str]


def score_file(
    path: Path,
    suite: str | None,
    data: str | None,
    ids: Path | None = None,
    profile: str = "quick",
    keep: bool = False,
) -> Submission:
    """The file may also hold predictions on the validation split, which then give the threshold.

    `keep` holds a split that was made here, as a record of the score needs.
    """
    if suite is None and data is None:
        raise BadInput("Say what to score against: --suite NAME, or --data PATH.")
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    card = suite_card(suite or "custom")
    if card.task != "detection":
        raise BadInput(f"The suite {card.name} is not about boxes, and only boxes can be scored from a file.")
    file = read_prediction_folder(path) if path.is_dir() else read_predictions(path)
    loaded, legend, source = _load(card, data, profile, keep)
    has_files = not loaded.simulated and not (legend and source)
    own = own_classes(source, card.dataset) if has_files else OwnClasses(DatasetCard(name=loaded.name))
    found, notes = interpret(file, loaded, own, [one for one in (ids and read_legend(ids), legend) if one])
    on_test = _within(found, 0, len(loaded.test))
    on_val = _within(found, len(loaded.test), len(loaded.val))
    cap = detection_cap(loaded, card)
    test = match_predictions(loaded.test, loaded.classes, on_test, cap, card.extra_ious)
    val = (
        match_predictions(loaded.val, loaded.classes, on_val, cap, card.extra_ious)
        if len(on_val.score)
        else None
    )
    notes += _coverage(path, test, len(found.score), len(on_test.score), len(on_val.score))
    return Submission(card, profile, loaded, source, on_test, test, val, summarise(test, val), notes)


def _load(
    suite: SuiteCard, data: str | None, profile: str, keep: bool
) -> tuple[DetectionData, Legend | None, str | None]:
    """The data, the file that explains ids, and the `--data` that names the data."""
    if data is None or Path(data).suffix.lower() != ".json":
        return load_detection_data(suite, data, profile, keep), None, data
    whole, legend = read_truth(Path(data).expanduser())
    if suite.dataset and not suite.simulator:
        # The suite's own test split and groups stand; the file only says what the ids mean.
        return load_detection_data(suite, None, profile, keep), legend, None
    return whole, legend, data


def _within(found: Predictions, first: int, count: int) -> Predictions:
    rows = (found.image >= first) & (found.image < first + count)
    kept = found if rows.all() else found.take(np.flatnonzero(rows))
    return kept._replace(image=kept.image - first)


def _coverage(path: Path, test: MatchTable, total: int, on_test: int, on_val: int) -> list[str]:
    images = len(test.images.name)
    covered = np.count_nonzero(np.bincount(test.detections.image))
    marked = np.count_nonzero(np.bincount(test.truths.image))
    on_train = total - on_test - on_val
    if on_val and not on_test and not on_train:
        raise BadInput(
            f"{path} was made on another split: all its predictions are on validation images. Predict on the "
            "test split, with split=test in Ultralytics."
        )
    # A detector that keeps many boxes of each image leaves next to no image without any.
    expected = marked * (0.9 if on_test >= MANY_BOXES * covered else 0.5)
    if on_train and (covered < expected or not on_test):
        raise BadInput(
            f"{path} has predictions for {covered:,} of the {images:,} test images, and for training images. "
            "They seem to have been made on another split, so their score would mean nothing. "
            "Train and predict on the split that `bench data export` writes, and give the test split's boxes."
        )
    notes = []
    if on_train:
        notes.append(f"{on_train:,} predictions on training or unlabelled images are not scored.")
    if covered < marked:
        notes.append(f"{images - covered:,} of {images:,} test images have no prediction.")
    if capped := on_test - len(test.hit):
        notes.append(f"{capped:,} predictions are past the cap of {test.max_detections} an image and class.")
    return notes
