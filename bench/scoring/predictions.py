"""Files of predictions: COCO results, with ids or with names in their place, and tables."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, compress
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Detections, Sample
from bench.core.errors import BadInput
from bench.core.tables import InputTable, read_table
from bench.core.text import name_key, read_text
from bench.datasets.reading.formats import box_table
from bench.datasets.reading.formats.coco import Id
from bench.datasets.reading.formats.documents import parse_json
from bench.scoring.matching import Predictions

Floats = NDArray[np.float64]
Layout = Literal["xyxy", "xywh", "cxcywh"]

# A CSV of predictions is a CSV of true boxes with a score.
REQUIRED = box_table.REQUIRED | {"score": box_table.OPTIONAL["score"]}
COLUMNS = REQUIRED | box_table.OPTIONAL | {"box": ()}
# In the `box` column of Ultralytics' `to_csv`: {'x1': 1.0, 'y1': 2.0, ...}
NAMED_CORNER = re.compile(r"""["']([xy]\d)["']: *(-?\d+\.?\d*(?:e[-+]?\d+)?)""")


class KeyColumn(NamedTuple):
    """The image or class of each prediction, as the file spells it."""

    keys: Sequence[Id]
    numbers: Literal["names", "ids", "indices"]
    """What a key that is a number may be: a name like any other, a COCO id, or a place counted from 0."""


class PredictionFile(NamedTuple):
    path: Path
    images: KeyColumn
    classes: KeyColumn
    boxes: Floats
    """xyxy, in pixels unless `fractions` is set."""
    scores: Floats
    where: Callable[[int], str]
    """Names a row for an error message."""
    layout: Layout
    """How the file gives a box."""
    fractions: bool = False


class CocoResult(msgspec.Struct, gc=False, omit_defaults=True, kw_only=True):
    image_id: Id | None = None
    category_id: Id | None = None
    bbox: tuple[float, float, float, float]
    score: float
    file_name: str | None = None
    category_name: str | None = None


class UltralyticsSummary(msgspec.Struct, gc=False):
    """An entry of `Results.to_json`, which names no image unless the user adds it."""

    name: str
    confidence: float
    box: dict[str, float]
    image: str | None = None
    file_name: str | None = None
    path: str | None = None


def write_predictions(
    path: Path, samples: Sequence[Sample], classes: Sequence[str], detections: Sequence[Detections]
) -> None:
    """COCO results, with file and class names in place of ids."""
    write_results(path, [sample.name for sample in samples], classes, Predictions.of(detections))


def write_results(path: Path, images: Sequence[str], classes: Sequence[str], found: Predictions) -> None:
    xywh = laid_out(found.box.astype(np.float64), "xywh")
    rows = zip(*(column.tolist() for column in found._replace(box=xywh)), strict=True)
    results = [
        CocoResult(image_id=images[image], category_id=classes[label], bbox=box, score=score)
        for image, label, box, score in rows
    ]
    path.write_bytes(msgspec.json.encode(results))


def corners(values: Floats, layout: Layout) -> Floats:
    """Four numbers in `layout` as xyxy."""
    if layout == "xyxy":
        return values
    start = values[:, :2] - values[:, 2:] / 2 if layout == "cxcywh" else values[:, :2]
    return np.hstack([start, start + values[:, 2:]])


def laid_out(boxes: Floats, layout: Layout) -> Floats:
    """The inverse of `corners`."""
    if layout == "xyxy":
        return boxes
    size = boxes[:, 2:] - boxes[:, :2]
    return np.hstack([boxes[:, :2] + size / 2 if layout == "cxcywh" else boxes[:, :2], size])


def read_predictions(path: Path, image: str | None = None) -> PredictionFile:
    """`image` is the one that a file is about, if the file need not name it."""
    return checked(_read_json(path, image) if path.suffix.lower() == ".json" else _read_csv(path, image))


def checked(file: PredictionFile) -> PredictionFile:
    if not (finite := np.isfinite(file.boxes).all(axis=1) & np.isfinite(file.scores)).all():
        raise BadInput(f"{file.where(int(finite.argmin()))}: the box or its score is not a finite number.")
    inverted = (file.boxes[:, 2] < file.boxes[:, 0]) | (file.boxes[:, 3] < file.boxes[:, 1])
    if inverted.any():
        hint = " Do the columns of the second corner hold a width and a height?" * (file.layout == "xyxy")
        raise BadInput(f"{file.where(int(inverted.argmax()))}: the box has a negative width or height.{hint}")
    return file


def _read_json(path: Path, image: str | None) -> PredictionFile:
    text = read_text(path)

    def where(row: int) -> str:
        return f"{path}, result {row + 1}"

    try:
        if re.match(r'\s*\[[^\]]{0,2000}"box"\s*:\s*\{', text):
            summaries = msgspec.json.decode(text, type=list[UltralyticsSummary], strict=False)
            return _from_summaries(path, summaries, image, where)
        results = msgspec.json.decode(text, type=list[CocoResult], strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(
            f"{path}: {error}. COCO results are a list of objects, each with image_id, category_id, "
            "bbox ([x, y, width, height]) and score."
        ) from None
    except (msgspec.DecodeError, RecursionError) as error:
        parse_json(path)  # Names the line of a fault in the syntax, and lets NaN through.
        raise BadInput(f"{path} holds NaN, Infinity or another value that JSON lacks ({error}).") from None

    def column(name: str, number: str) -> KeyColumn:
        if all(map(attrgetter(name), results)):
            return KeyColumn(list(map(attrgetter(name), results)), "names")
        keys = list(map(attrgetter(number), results))
        if None in keys:
            raise BadInput(f"{where(keys.index(None))}: {number} is missing.")
        return KeyColumn(keys, "ids")

    values = chain.from_iterable(map(attrgetter("bbox"), results))
    boxes = corners(np.fromiter(values, np.float64, 4 * len(results)).reshape(-1, 4), "xywh")
    scores = np.fromiter(map(attrgetter("score"), results), np.float64, len(results))
    images, classes = column("file_name", "image_id"), column("category_name", "category_id")
    return PredictionFile(path, images, classes, boxes, scores, where, "xywh")


def _from_summaries(
    path: Path, summaries: list[UltralyticsSummary], image: str | None, where: Callable[[int], str]
) -> PredictionFile:
    images = [one.image or one.file_name or one.path or image or "" for one in summaries]
    if "" in images:
        raise BadInput(
            f"{where(images.index(''))}: it names no image. Add the key `image`, or save a file for each "
            "image, named after it, and give their folder."
        )
    boxes = _around([one.box for one in summaries], where)
    classes = KeyColumn([one.name for one in summaries], "names")
    scores = np.array([one.confidence for one in summaries], np.float64)
    return PredictionFile(path, KeyColumn(images, "names"), classes, boxes, scores, where, "xyxy")


def _around(shapes: Sequence[dict[str, float]], where: Callable[[int], str]) -> Floats:
    """Upright boxes around Ultralytics' two corners, or the four of a turned box."""
    boxes = []
    for row, shape in enumerate(shapes):
        xs, ys = ([value for key, value in shape.items() if key[:1] == axis] for axis in "xy")
        if not {"x1", "y1", "x2", "y2"} <= shape.keys():
            raise BadInput(f"{where(row)}: `box` needs x1, y1, x2 and y2.")
        boxes.append((min(xs), min(ys), max(xs), max(ys)))
    return np.array(boxes, np.float64).reshape(-1, 4)


def _read_csv(path: Path, image: str | None) -> PredictionFile:
    required = {name: headings for name, headings in REQUIRED.items() if not (image and name == "image")}
    table = read_table(path, required, COLUMNS)
    packed = "box" in table and "ymin" not in table and "y_centre" not in table
    names = ("box",) if packed else box_table.box_columns(table)
    # A row that holds only an image's name says that nothing was found in it.
    filled = list(map(any, zip(*(table.cells[name] for name in (*names, "class", "score")), strict=True)))
    if not all(filled):
        cells = {name: list(compress(column, filled)) for name, column in table.cells.items()}
        table = replace(table, cells=cells, lines=list(compress(table.lines, filled)))
    layout: Layout = "xyxy" if packed or "xmax" in names else "cxcywh" if "x_centre" in names else "xywh"
    if packed:
        shapes = [{key: float(value) for key, value in NAMED_CORNER.findall(c)} for c in table.cells["box"]]
        boxes = _around(shapes, table.where)
    else:
        boxes = corners(np.column_stack([table.numbers(name) for name in names]), layout)
    images = KeyColumn([image or ""] * len(table), "names")
    if "image" in table:
        images = KeyColumn(
            table.text("image"), "ids" if name_key(table.headings["image"])[-2:] == "id" else "names"
        )
    return PredictionFile(path, images, _classes(table), boxes, table.numbers("score"), table.where, layout)


def _classes(table: InputTable) -> KeyColumn:
    """Names win over the numbers beside them, as in the tables of Ultralytics and YOLOv5."""
    keys, heading = table.text("class"), name_key(table.headings["class"])
    # pandas writes the whole numbers of a column with gaps as 1.0.
    numbers = {key: key.removesuffix(".0") for key in set(keys)}
    if not all(map(str.isdecimal, numbers.values())):
        return KeyColumn(keys, "ids" if heading.endswith("id") else "names")
    if "class_name" in table:
        return KeyColumn(table.text("class_name"), "names")
    return KeyColumn([numbers[key] for key in keys], "ids" if heading == "categoryid" else "indices")
