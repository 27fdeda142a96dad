"""Fitting a detector to a suite's data, and scoring its boxes."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.adapters.protocol import Detector, Setup, Training
from bench.core.detection import DetectionData, Detections, Sample
from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.core.images import Image
from bench.datasets.loading import load_detection_data, require_training_part
from bench.datasets.splits.folds import cut_into_folds
from bench.datasets.splits.train_share import share_of
from bench.records.schema import CORRUPTED, TEST, VALIDATION, Screening
from bench.records.store import PREDICTIONS
from bench.running.benchmark import CALIBRATION_IMAGES, Benchmark, CurveSamples, DataRequest
from bench.scoring.bootstrap import Scores, bootstrap_detections
from bench.scoring.matching import match
from bench.scoring.metrics import map50, summarise
from bench.scoring.predictions import write_predictions
from bench.scoring.table import MatchTable
from bench.tasks.detection.corruptions import CORRUPTIONS, CorruptedSample
from bench.tasks.detection.curve_samples import curve_samples
from bench.tasks.detection.outputs import checked_detections
from bench.tasks.detection.protocol import detection_cap, detection_protocol, summarise_data
from bench.tasks.detection.screen.suitability import check_screenable
from bench.training.data_defaults import fit_to_data
from bench.training.settings import BatchSettings

CORRUPTED_METRICS = ("map50", "map", "ap50", "threshold", "precision", "recall", "false_alarms")


class DetectionBenchmark(Benchmark):
    evaluations: Mapping[str, Sequence[Sample]]
    thins = True

    def __init__(self, request: DataRequest) -> None:
        suite, data = request.suite, request.data
        loaded = load_detection_data(suite, data, request.profile, keep=not request.dry)
        splits = cut_into_folds(loaded, request.folds) if request.folds else [loaded]
        loaded = splits[request.fold - 1]
        require_training_part(loaded)
        if not any(len(sample.labels) for sample in loaded.test):
            raise BadInput(f"The test split of {loaded.name} holds no boxes, so there is nothing to score.")
        self.summary = summarise_data(loaded, data)
        self.summary.counts["test"] = sum(len(split.test) for split in splits)
        self.protocol = detection_protocol(loaded, suite)
        if request.folds:
            self.protocol.split = hash_value([detection_protocol(split, suite).split for split in splits])
        self._extra_ious, self._cap = suite.extra_ious, detection_cap(loaded, suite)
        if request.train_share < 1:
            splits = [replace(one, train=share_of(one.train, request.train_share)) for one in splits]
            loaded = splits[request.fold - 1]
            self.summary.counts["train"] = len(loaded.train)
        self.summary.train_boxes = sum(len(sample.labels) for sample in loaded.train)
        self._data, self._profile = loaded, request.profile
        self.training_data = (
            hash_value(list(map(_training_hash, splits))) if request.folds else _training_hash(loaded)
        )
        self.table_details = hash_value(
            [(one.coil, one.frame) for split in splits for one in (*split.val, *split.test)]
        )
        self.train = loaded.train
        self.evaluations = {VALIDATION: loaded.val, TEST: loaded.test}
        self._validation: MatchTable | None = None

    def resolve(self, settings: Mapping[str, Any], given: Sequence[str], profile: str) -> dict[str, Any]:
        derived = fit_to_data(settings, given, self._data.train, profile)
        # Of `steps` and `epochs`, the one that was set last counts.
        in_epochs = [key for key in given if key in ("steps", "epochs")][-1:] == ["epochs"]
        if in_epochs and settings["epochs"] and settings.keys() >= BatchSettings.model_fields.keys():
            derived["steps"] = math.ceil(settings["epochs"] * len(self.train) / settings["batch_size"])
        return derived

    def setup(self, settings: Mapping[str, Any], seed: int, device: str) -> Setup:
        return replace(super().setup(settings, seed, device), max_detections=self._cap)

    def keeps_recipe(self, adapter: Detector) -> bool:
        return getattr(adapter, "on_shared_loop", False)

    def fit(self, adapter: Detector, training: Training) -> None:
        adapter.fit(self._data.train, self._data.val, training)

    def check_screenable(self) -> None:
        check_screenable(self._data)

    def fit_screen(
        self, adapter: Any, setup: Setup, recall: float, folder: Path, report: Callable[[str, int, int], None]
    ) -> Screening:
        from bench.tasks.detection.screen.fitting import fit_screen  # It needs PyTorch.

        return fit_screen(adapter, setup, self._data, self._profile, recall, folder, report)

    def check(self, output: Any) -> Detections:
        return checked_detections(output, len(self._data.classes), self._cap)

    def headline(self, samples: Sequence[Sample], outputs: Sequence[Detections]) -> float:
        return map50(self._match(samples, outputs))

    def validation_scores(self, outputs: Sequence[Detections]) -> Scores:
        table = self._match(self._data.val, outputs)
        return bootstrap_detections(replace(table, images=table.images._replace(group=table.images.name)))

    def calibration_images(self, settings: Mapping[str, Any]) -> Iterator[Image]:
        """Defects give the largest activations, and a wide frame shows few of them."""
        windows = curve_samples(self._data.train, "quick", _scale(settings)).samples[:CALIBRATION_IMAGES]
        return (window.read() for window in windows) if windows else super().calibration_images(settings)

    def curve_samples(self, settings: Mapping[str, Any], profile: str) -> CurveSamples:
        return curve_samples(self._data.val, profile, _scale(settings))

    def corrupted(self) -> Mapping[str, Sequence[Sample]]:
        return {
            CORRUPTED + name: [CorruptedSample.of(sample, corruption) for sample in self._data.test]
            for name, corruption in CORRUPTIONS.items()
        }

    def score(self, evaluation: str, outputs: Sequence[Detections], table: Path) -> dict[str, Any]:
        is_corrupted = evaluation not in self.evaluations
        samples = (self.corrupted() if is_corrupted else self.evaluations)[evaluation]
        matches = self._match(samples, outputs)
        matches.save(table)
        if evaluation == VALIDATION:
            self._validation = matches
        if evaluation == TEST:
            write_predictions(table.with_name(PREDICTIONS), samples, self._data.classes, outputs)
        return evaluation_metrics(evaluation, matches, self._validation)

    def _match(self, samples: Sequence[Sample], found: Sequence[Detections]) -> MatchTable:
        return match(samples, self._data.classes, found, self._cap, self._extra_ious)


def evaluation_metrics(evaluation: str, table: MatchTable, validation: MatchTable | None) -> dict[str, Any]:
    """What a record holds of one table. Thresholds are chosen on `validation`."""
    metrics = summarise(table, validation) if len(table.truths.label) else {}
    is_corrupted = evaluation.startswith(CORRUPTED)
    return {key: one for key, one in metrics.items() if not is_corrupted or key in CORRUPTED_METRICS}


def _scale(settings: Mapping[str, Any]) -> float:
    return settings["scale"] if settings.keys() >= BatchSettings.model_fields.keys() else 1


def _training_hash(data: DetectionData) -> str:
    """A simulator's samples have no digest, so its content hash stands for their pixels."""
    splits = [
        [(one.name, one.digest, one.window, one.boxes.tolist(), one.labels.tolist()) for one in samples]
        for samples in (data.train, data.val)
    ]
    return hash_value([data.classes, data.channels, data.simulated and data.content, splits])
