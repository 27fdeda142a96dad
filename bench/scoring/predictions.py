"""Files of predictions: COCO results, with ids or with names in their place, and CSV."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, compress
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Detections, Sample
from bench.core.errors import BadInput
from bench.core.tables import read_table
from bench.core.text import read_text
from bench.datasets.reading.formats import box_table
from bench.datasets.reading.formats.coco import Id
from bench.datasets.reading.formats.documents import parse_json
from bench.scoring.matching import Predictions

# A CSV of predictions is a CSV of true boxes with a score.
REQUIRED = box_table.REQUIRED | {"score": box_table.OPTIONAL["score"]}
OPTIONAL = {name: headings for name, headings in box_table.OPTIONAL.items() if name not in REQUIRED}


class Column(NamedTuple):
    """The image or class of each prediction, as the file spells it."""

    keys: Sequence[Id]
    may_be_ids: bool


class PredictionFile(NamedTuple):
    path: Path
    images: Column
    classes: Column
    boxes: NDArray[np.float64]
    scores: NDArray[np.float64]
    where: Callable[[int], str]
    """Names a row for an error message."""


class Result(msgspec.Struct, gc=False, omit_defaults=True, kw_only=True):
    image_id: Id | None = None
    category_id: Id | None = None
    bbox: tuple[float, float, float, float]
    score: float
    file_name: str | None = None
    category_name: str | None = None


def write_predictions(
    path: Path, samples: Sequence[Sample], classes: Sequence[str], detections: Sequence[Detections]
) -> None:
    """COCO results, with file and class names in place of ids."""
    write_results(path, [sample.name for sample in samples], classes, Predictions.of(detections))


def write_results(path: Path, images: Sequence[str], classes: Sequence[str], found: Predictions) -> None:
    xywh = found.box.astype(np.float64)
    xywh[:, 2:] -= xywh[:, :2]
    rows = zip(*(column.tolist() for column in found._replace(box=xywh)), strict=True)
    results = [
        Result(image_id=images[image], category_id=classes[label], bbox=box, score=score)
        for image, label, box, score in rows
    ]
    path.write_bytes(msgspec.json.encode(results))


def read_predictions(path: Path) -> PredictionFile:
    file = _read_results(path) if path.suffix.lower() == ".json" else _read_csv(path)
    if not (finite := np.isfinite(file.boxes).all(axis=1) & np.isfinite(file.scores)).all():
        raise BadInput(f"{file.where(int(finite.argmin()))}: the box or its score is not a finite number.")
    inverted = (file.boxes[:, 2] < file.boxes[:, 0]) | (file.boxes[:, 3] < file.boxes[:, 1])
    if inverted.any():
        raise BadInput(f"{file.where(int(inverted.argmax()))}: the box has a negative width or height.")
    return file


def _read_results(path: Path) -> PredictionFile:
    try:
        results = msgspec.json.decode(read_text(path), type=list[Result], strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(
            f"{path}: {error}. COCO results are a list of objects, each with image_id, category_id, "
            "bbox ([x, y, width, height]) and score."
        ) from None
    except (msgspec.DecodeError, RecursionError) as error:
        parse_json(path)  # Names the line of a fault in the syntax, and lets NaN through.
        raise BadInput(f"{path} holds NaN, Infinity or another value that JSON lacks ({error}).") from None

    def where(row: int) -> str:
        return f"{path}, result {row + 1}"

    def column(name: str, number: str) -> Column:
        if all(map(attrgetter(name), results)):
            return Column(list(map(attrgetter(name), results)), may_be_ids=False)
        keys = list(map(attrgetter(number), results))
        if None in keys:
            raise BadInput(f"{where(keys.index(None))}: {number} is missing.")
        return Column(keys, may_be_ids=True)

    corners = chain.from_iterable(map(attrgetter("bbox"), results))
    boxes = np.fromiter(corners, np.float64, 4 * len(results)).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    scores = np.fromiter(map(attrgetter("score"), results), np.float64, len(results))
    images, classes = column("file_name", "image_id"), column("category_name", "category_id")
    return PredictionFile(path, images, classes, boxes, scores, where)


def _read_csv(path: Path) -> PredictionFile:
    table = read_table(path, REQUIRED, OPTIONAL)
    names = box_table.box_columns(table)
    # A row that holds only an image's name says that nothing was found in it.
    filled = list(map(any, zip(*(table.cells[name] for name in (*names, "class", "score")), strict=True)))
    if not all(filled):
        cells = {name: list(compress(column, filled)) for name, column in table.cells.items()}
        table = replace(table, cells=cells, lines=list(compress(table.lines, filled)))
    boxes = np.column_stack([table.numbers(name) for name in names])
    if "x_centre" in names:
        boxes[:, :2] -= boxes[:, 2:] / 2
    if "xmax" not in names:
        boxes[:, 2:] += boxes[:, :2]
    images, classes = (
        Column(table.text(name), table.headings[name].lower().endswith("id")) for name in ("image", "class")
    )
    return PredictionFile(path, images, classes, boxes, table.numbers("score"), table.where)
