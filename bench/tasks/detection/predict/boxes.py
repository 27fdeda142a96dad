"""A detector on new images: boxes, defects, pictures and coil maps."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.detection import Detections
from bench.core.files import atomic
from bench.core.tables import write_table
from bench.datasets.progress import track
from bench.periods.detections import positions
from bench.predicting import inputs
from bench.predicting.inputs import PredictOptions
from bench.predicting.stream import ImageStream
from bench.records.store import Run
from bench.runtimes.machine import threads
from bench.scoring.matching import Predictions
from bench.scoring.predictions import write_results
from bench.scoring.table import MatchTable
from bench.tasks.detection.predict.coils import CoilFrames, Size, frame_size, numbered_runs
from bench.tasks.detection.predict.defects import Defect, DefectJoiner
from bench.tasks.detection.predict.model import DetectorModel
from bench.tasks.detection.predict.pictures import write_picture

COLUMNS = ("image", "class", "score", "xmin", "ymin", "xmax", "ymax")
COIL_COLUMNS = ("coil", "along_mm", "across_mm", "series")
DEFECT_COLUMNS = ("coil", "class", "score", "image", "frames", "start_mm", "length_mm", "left_mm", "right_mm")
MOST_PAINTERS = 4


def write_boxes(
    run: Run, model: DetectorModel, stream: ImageStream, out: Path, options: PredictOptions
) -> dict[str, Any]:
    return BoxWriter(model, stream, out, options).write()


class BoxWriter:
    """Keeps boxes, never pixels."""

    def __init__(self, model: DetectorModel, stream: ImageStream, out: Path, options: PredictOptions) -> None:
        self._model, self._stream, self._out, self._options = model, stream, out, options
        self._classes = model.classes
        self._names = [source.name for source in stream.sources]
        self._sizes: dict[int, Size] = {}
        self._by_image = [Detections.none()] * len(self._names)

    def write(self) -> dict[str, Any]:
        """Returns what the summary says about it."""
        for index, image in self._stream:
            self._sizes[index], self._by_image[index] = image.shape[:2], self._model.infer(image)
        found = Predictions.of(self._by_image)
        with atomic(self._out / inputs.RESULTS) as draft:
            write_results(draft, self._names, self._classes, found)
        coils, numbers = list(self._coils()), np.zeros(len(found.score), np.int64)
        findings: dict[str, list[dict[str, Any]]] = {"series": [], "camera_marks": []}
        confident = found.score >= self._model.by_label[found.label]
        for coil in coils:
            self._map(coil, found, confident, numbers, findings)
        shown = confident | (numbers > 0)
        header = COLUMNS + COIL_COLUMNS * bool(coils)
        write_table(self._out / inputs.BOXES, header, self._rows(found, shown, coils, numbers))
        by_label = np.bincount(found.label[shown], minlength=len(self._classes))
        boxes = dict(zip(self._classes, by_label.tolist(), strict=True))
        counts = dict(boxes)
        for defect in self._write_defects(coils):
            counts[defect.name] -= defect.frames - 1
        if self._options.pictures:
            self._draw(found.take(np.flatnonzero(shown)))
        given = self._options.threshold is not None
        return {
            "counts": counts,
            "boxes": boxes,
            "thresholds": self._model.thresholds,
            "thresholds_from": "--threshold" if given else self._model.operating_point.source,
            "coils": {coil.name: coil.as_json(self._names) for coil in coils},
        } | findings

    def _draw(self, shown: Predictions) -> None:
        """After all else, from the files once more, so that no result waits for a picture."""

        def draw(index: int) -> None:
            rows = slice(*np.searchsorted(shown.image, (index, index + 1)))
            boxes = Detections(shown.box[rows], shown.score[rows], shown.label[rows].astype(np.int64))
            stem = self._out / inputs.PICTURES / self._names[index]
            write_picture(stem, self._stream.read(index), boxes, self._classes)

        with ThreadPoolExecutor(min(threads(), MOST_PAINTERS)) as painters:
            list(track(painters.map(draw, self._sizes), len(self._sizes), "Drawing"))

    def _coils(self) -> Iterator[CoilFrames]:
        run = self._model.run
        given, own = self._options.mm_per_pixel, run.record.dataset.mm_per_pixel
        scale = given or own
        if scale is None:
            return
        runs = numbered_runs(self._names, self._options.one_coil)
        if given and not runs:
            self._stream.tell(
                "No coil map: the names do not count up by one. If they are in order, give --one-coil."
            )
        if runs and not given:
            trained = MatchTable.load(run.table()).images
            own_sizes = set(zip(trained.height.tolist(), trained.width.tolist(), strict=True))
        for name, (images, frames) in runs.items():
            size = frame_size(images, self._sizes)
            if size is None:
                self._stream.tell(f"No map of {name}: it has no good frames of one size.")
            elif not given and size not in own_sizes:
                self._stream.tell(
                    f"No map of {name}: its frames differ in size from the run's. Give --mm-per-pixel."
                )
            else:
                yield CoilFrames(name, images, frames, size, scale)

    def _map(
        self,
        coil: CoilFrames,
        found: Predictions,
        confident: np.ndarray,
        numbers: np.ndarray,
        findings: dict[str, list[dict[str, Any]]],
    ) -> None:
        """Draws the coil, adds its series to `findings`, and enters each box's roll in `numbers`."""
        from bench.tasks.detection.predict.coil_map import write_coil_map

        rolls = []
        for label, one in coil.series(found):
            described = {"coil": coil.name, "class": self._classes[label]} | one.as_json()
            findings["series" if one.is_roll else "camera_marks"].append(described)
            if one.is_roll:
                numbers[one.members] = len(findings["series"])
                rolls.append((len(findings["series"]), one))
        path, shown = self._out / inputs.COIL_MAPS / f"{coil.name}.png", confident | (numbers > 0)
        write_coil_map(path, coil, found, shown, rolls, self._classes, self._stream.bad)

    def _write_defects(self, coils: list[CoilFrames]) -> list[Defect]:
        every, rows = [], []
        for coil in coils:
            joiner, defects = DefectJoiner(self._classes, coil.size[0], coil.scale), []
            images = dict(zip(coil.frames.tolist(), coil.images.tolist(), strict=True))
            for frame, image in images.items():
                defects += joiner.add(frame, self._model.alarms(self._by_image[image]))
            for one in sorted(defects + joiner.finish(), key=lambda one: (one.start_mm, one.left_mm)):
                first = self._names[images[one.first_frame]]
                place = (round(mm, 1) for mm in (one.start_mm, one.length_mm, one.left_mm, one.right_mm))
                rows.append([coil.name, one.name, round(one.score, 5), first, one.frames, *place])
                every.append(one)
        if coils:
            write_table(self._out / inputs.DEFECTS, DEFECT_COLUMNS, rows)
        return every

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
