"""A detector on new images: boxes, pictures and coil maps."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from bench.adapters.protocol import Detector, Setup
from bench.core.detection import Detections
from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.tables import write_table
from bench.periods.detections import positions
from bench.predicting import inputs
from bench.predicting.inputs import PredictOptions
from bench.predicting.stream import ImageStream
from bench.records.store import Run
from bench.scoring.matching import Predictions
from bench.scoring.predictions import write_results
from bench.scoring.table import MatchTable
from bench.tasks.detection.outputs import checked_detections
from bench.tasks.detection.predict.coils import CoilFrames, Size, frame_size, numbered_runs
from bench.tasks.detection.predict.pictures import write_picture

FALLBACK_THRESHOLD = 0.5
COLUMNS = ("image", "class", "score", "xmin", "ymin", "xmax", "ymax")
COIL_COLUMNS = ("coil", "along_mm", "across_mm", "series")


def write_boxes(
    run: Run, detector: Detector, stream: ImageStream, out: Path, options: PredictOptions
) -> dict[str, Any]:
    return BoxWriter(run, stream, out, options).write(detector)


class BoxWriter:
    """Keeps boxes, never pixels."""

    def __init__(self, run: Run, stream: ImageStream, out: Path, options: PredictOptions) -> None:
        self._run, self._stream, self._out, self._options = run, stream, out, options
        self._classes = run.record.protocol.classes
        self._names = [source.name for source in stream.sources]
        self._thresholds = self._choose_thresholds()
        self._sizes: dict[int, Size] = {}

    def write(self, detector: Detector) -> dict[str, Any]:
        """Returns what the summary says about it."""
        found = self._detect(detector)
        with atomic(self._out / inputs.RESULTS) as draft:
            write_results(draft, self._names, self._classes, found)
        coils, numbers = list(self._coils()), np.zeros(len(found.score), np.int64)
        series: list[dict[str, Any]] = []
        confident = found.score >= self._thresholds[found.label]
        for coil in coils:
            series += self._map(coil, found, confident, numbers, first=len(series) + 1)
        shown = confident | (numbers > 0)
        header = COLUMNS + COIL_COLUMNS * bool(coils)
        write_table(self._out / inputs.BOXES, header, self._rows(found, shown, coils, numbers))
        if self._options.pictures:
            for image in np.unique(found.image[shown & ~confident]).tolist():
                rows = np.flatnonzero(shown & (found.image == image))
                boxes = Detections(found.box[rows], found.score[rows], found.label[rows].astype(np.int64))
                write_picture(self._picture(image), self._stream.read(image), boxes, self._classes)
        by_label = np.bincount(found.label[shown], minlength=len(self._classes))
        counts = dict(zip(self._classes, by_label.tolist(), strict=True))
        return {
            "counts": counts,
            "boxes": counts,
            "thresholds": dict(zip(self._classes, self._thresholds.tolist(), strict=True)),
            "coils": {coil.name: {"frames": len(coil.frames), "mm_per_pixel": coil.scale} for coil in coils},
            "series": series,
        }

    def _choose_thresholds(self) -> np.ndarray:
        threshold = self._options.threshold
        if threshold is None and (by_class := self._run.record.metrics.get("by_class")):
            try:
                return np.array([float(by_class[name]["threshold"]) for name in self._classes])
            except (KeyError, TypeError, ValueError):
                raise BadInput(
                    f"The record in {self._run.folder} lacks a threshold for some class."
                ) from None
        if threshold is None:
            threshold = FALLBACK_THRESHOLD
            self._stream.tell(
                f"The run found nothing on validation, so it has no threshold. Using {threshold}."
            )
        return np.full(len(self._classes), threshold)

    def _detect(self, detector: Detector) -> Predictions:
        cap = self._run.record.protocol.scoring.get("max_detections", Setup.max_detections)
        by_image = [Detections.none()] * len(self._names)
        with ThreadPoolExecutor(1) as painter:
            painting = painter.submit(lambda: None)
            for index, image in self._stream:
                self._sizes[index] = image.shape[0], image.shape[1]
                # A copy, since an adapter may work in place.
                found = checked_detections(detector.predict(image.copy()), len(self._classes), cap)
                by_image[index] = found
                if self._options.pictures:
                    painting.result()
                    kept = found.scores >= self._thresholds[found.labels]
                    boxes = Detections(found.boxes[kept], found.scores[kept], found.labels[kept])
                    painting = painter.submit(
                        write_picture, self._picture(index), image, boxes, self._classes
                    )
            painting.result()
        return Predictions.of(by_image)

    def _picture(self, index: int) -> Path:
        return self._out / inputs.PICTURES / self._names[index]

    def _coils(self) -> Iterator[CoilFrames]:
        given, own = self._options.mm_per_pixel, self._run.record.dataset.mm_per_pixel
        scale = given or own
        if scale is None:
            return
        runs = numbered_runs(self._names, self._options.one_coil)
        if given and not runs:
            self._stream.tell(
                "No coil map: the names do not count up by one. If they are in order, give --one-coil."
            )
        if runs and not given:
            trained = MatchTable.load(self._run.table()).images
            own_sizes = set(zip(trained.height.tolist(), trained.width.tolist(), strict=True))
        for name, (images, frames) in runs.items():
            size = frame_size(images, self._sizes)
            if size is None:
                self._stream.tell(f"No map of {name}: its images are not frames of one size.")
            elif not given and size not in own_sizes:
                self._stream.tell(
                    f"No map of {name}: its frames differ in size from the run's. Give --mm-per-pixel."
                )
            else:
                yield CoilFrames(name, images, frames, size, scale)

    def _map(
        self, coil: CoilFrames, found: Predictions, confident: np.ndarray, numbers: np.ndarray, first: int
    ) -> list[dict[str, Any]]:
        """Draws the coil, and enters each box's series in `numbers`."""
        from bench.tasks.detection.predict.coil_map import write_coil_map

        labelled = list(coil.series(found))
        numbered = [(number, one) for number, (_, one) in enumerate(labelled, first)]
        for number, one in numbered:
            numbers[one.members] = number
        path, shown = self._out / inputs.COIL_MAPS / f"{coil.name}.png", confident | (numbers > 0)
        write_coil_map(path, coil, found, shown, numbered, self._classes, self._stream.unreadable)
        return [{"coil": coil.name, "class": self._classes[label]} | one.as_json() for label, one in labelled]

    def _rows(
        self, found: Predictions, shown: np.ndarray, coils: list[CoilFrames], numbers: np.ndarray
    ) -> Iterator[list[object]]:
        along_coil: dict[int, list[object]] = {}
        for coil in coils:
            rows = coil.rows_of(found)
            rows = rows[shown[rows]]
            along, across = positions(
                coil.frames_of(found.image[rows]), found.box[rows], coil.size[0], coil.scale
            )
            for row, *place in zip(
                rows.tolist(), along.round(1).tolist(), across.round(1).tolist(), strict=True
            ):
                along_coil[row] = [coil.name, *place, int(numbers[row]) or ""]
        blank = [""] * len(COIL_COLUMNS) * bool(coils)
        for row in np.flatnonzero(shown).tolist():
            name, label = self._names[found.image[row]], self._classes[found.label[row]]
            box = [round(side, 2) for side in found.box[row].tolist()]
            yield [name, label, round(float(found.score[row]), 5), *box, *along_coil.get(row, blank)]
