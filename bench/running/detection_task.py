"""The detection task: boxes, scored by average precision."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.adapters.protocol import Detector, Setup, Training
from bench.cards.suites import SuiteCard
from bench.core.detection import DetectionData, Detections, Sample
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.datasets.loading import load_detection_data
from bench.records import store
from bench.records.protocol import detection_cap, detection_protocol, summarise_data
from bench.running.outputs import checked_detections
from bench.running.task import Evaluation
from bench.running.timing import Predictor
from bench.scoring.matching import match
from bench.scoring.metrics import map50, summarise
from bench.scoring.predictions import write_predictions
from bench.scoring.table import MatchTable

SCREEN_PIXELS = 25_000_000


class DetectionTask:
    variants: Sequence[str] = ()

    def __init__(self, suite: SuiteCard, data: DetectionData, source: str | None) -> None:
        if not any(len(sample.labels) for sample in data.test):
            raise BadInput(f"The test split of {data.name} holds no boxes, so there is nothing to score.")
        self.summary = summarise_data(data, source)
        self.protocol = detection_protocol(data, suite)
        self._data = data
        self._screen = _spread(data.val)
        self.screens = len(self._screen) < len(data.val)
        self._extra_ious = suite.extra_ious
        self._cap = detection_cap(data, suite)
        self._check = partial(checked_detections, classes=len(data.classes), cap=self._cap)
        self._validation: MatchTable | None = None

    def setup(self, settings: Mapping[str, Any], seed: int, device: str) -> Setup:
        return Setup(settings, self._data.classes, self._data.channels, seed, device, self._cap)

    def fit(self, adapter: Detector, training: Training) -> None:
        adapter.fit(self._data.train, self._data.val, training)

    def examples(self) -> Iterable[Image]:
        # Files are often sorted by class, and a runtime reads only the first few.
        train = self._data.train
        return (train[index].read() for index in np.random.default_rng(0).permutation(len(train)))

    def validate(self, adapter: Detector, predictor: Predictor, screen: bool = False) -> float:
        samples = self._screen if screen else self._data.val
        if not samples:
            return 0.0
        table = self._match(samples, predictor.untimed(adapter.predict, samples, self._check))
        self._validation = None if screen else table
        return map50(table)

    def evaluate(self, adapter: Detector, predictor: Predictor, folder: Path) -> Evaluation:
        found, latency = predictor.timed(adapter.predict, self._data.test, self._check)
        table = self._match(self._data.test, found)
        table.save(folder / store.MATCHES)
        if self._validation:
            self._validation.save(folder / store.VALIDATION_MATCHES)
        write_predictions(folder / store.PREDICTIONS, self._data.test, self._data.classes, found)
        return Evaluation(summarise(table, self._validation), latency)

    def _match(self, samples: Sequence[Sample], found: Sequence[Detections]) -> MatchTable:
        return match(samples, self._data.classes, found, self._cap, self._extra_ious)


def load(suite: SuiteCard, data: str | None, profile: str, variant: str) -> DetectionTask:
    return DetectionTask(suite, load_detection_data(suite, data, profile), data)


def _spread(samples: Sequence[Sample]) -> Sequence[Sample]:
    """An evenly spread part of a large split, from its images with defects."""
    if sum(sample.width * sample.height for sample in samples) <= SCREEN_PIXELS:
        return samples
    marked = [sample for sample in samples if len(sample.labels)] or samples
    return marked[:: math.ceil(sum(sample.width * sample.height for sample in marked) / SCREEN_PIXELS)]
