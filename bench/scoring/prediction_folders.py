"""A folder with a file of predictions for each image, as Ultralytics' `save_txt` leaves it."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain
from pathlib import Path

import numpy as np

from bench.core.errors import BadInput
from bench.core.text import read_text
from bench.datasets.reading.formats.yolo import LARGEST_FRACTION, NAME_LISTS
from bench.datasets.reading.listing import list_files, stem
from bench.scoring.predictions import Floats, KeyColumn, PredictionFile, checked, corners, read_predictions

ULTRALYTICS_JSON = "predictions.json"
LINE = "`class x_centre y_centre width height score`"


def read_prediction_folder(folder: Path) -> PredictionFile:
    """Also takes the folder of an Ultralytics run, which holds `predictions.json` or `labels`."""
    if (folder / ULTRALYTICS_JSON).is_file():
        return read_predictions(folder / ULTRALYTICS_JSON)
    if (folder / "labels").is_dir():
        folder = folder / "labels"
    listing = list_files(folder)
    kinds = (
        [f for f in listing.ending(end) if stem(f).lower() not in NAME_LISTS]
        for end in (".txt", ".csv", ".json")
    )
    files = max(kinds, key=len)
    # A detector that finds nothing leaves `labels` empty.
    if not files and (folder.name != "labels" or any(folder.iterdir())):
        raise BadInput(
            f"{folder} holds no .txt, .csv or .json files of predictions. "
            "Ultralytics writes them with save_txt=True save_conf=True."
        )
    parts = [_read_one(folder / file, file) for file in files]
    return checked(_joined(folder, [part for part in parts if len(part.scores)] or [_nothing(folder)]))


def _nothing(path: Path) -> PredictionFile:
    none = KeyColumn([], "names")
    return PredictionFile(path, none, none, np.zeros((0, 4)), np.zeros(0), str, "xyxy")


def _read_one(path: Path, image: str) -> PredictionFile:
    if not (text := read_text(path)).strip():
        return _nothing(path)
    return _read_yolo(path, text, image) if path.suffix.lower() == ".txt" else read_predictions(path, image)


def _read_yolo(path: Path, text: str, image: str) -> PredictionFile:
    rows = list(map(str.split, text.splitlines()))
    lines = [line for line, fields in enumerate(rows, 1) if fields]

    def where(row: int) -> str:
        return f"{path}, line {lines[row]}"

    try:
        values = np.array(list(filter(None, rows)), np.float64)
    except ValueError:
        values = np.zeros((0, 0))
    if values.shape[1] != 6:
        values = np.array([_six_values(fields, where(row)) for row, fields in enumerate(filter(None, rows))])
    faults = {
        "the class must be a whole number from 0": values[:, 0] != values[:, 0].round().clip(0, 1e9),
        "the box must be in fractions of the image, not in pixels": values[:, 1:5].max(axis=1)
        > LARGEST_FRACTION,
        "the score must be from 0 to 1. Ultralytics writes it with save_conf=True": values[:, 5] > 1,
    }
    for fault, found in faults.items():
        if found.any():
            raise BadInput(f"{where(int(found.argmax()))}: in {LINE}, {fault}.")
    images, classes = (
        KeyColumn([image] * len(values), "names"),
        KeyColumn(values[:, 0].astype(int).tolist(), "indices"),
    )
    boxes = corners(values[:, 1:5], "cxcywh")
    return PredictionFile(path, images, classes, boxes, values[:, 5], where, "cxcywh", fractions=True)


def _six_values(fields: list[str], where: str) -> Floats:
    """A tracker adds an id after the score. A turned box or a mask has its points in place of the box."""
    try:
        values = np.array(fields, np.float64)
    except ValueError:
        raise BadInput(f"{where}: it must hold only the numbers {LINE}.") from None
    if len(values) % 2 and len(values) > 5 and values[-1] >= 1 and values[-1].is_integer():
        values = values[:-1]
    if len(values) < 5:
        raise BadInput(f"{where}: it has {len(values)} values, where {LINE} has 6.")
    if len(values) % 2:
        raise BadInput(
            f"{where}: it has no score, and AP ranks boxes by their scores. "
            "Ultralytics writes them with save_conf=True."
        )
    if len(values) == 6:
        return values
    points = values[1:-1].reshape(-1, 2)
    low, high = points.min(axis=0), points.max(axis=0)
    return np.array([values[0], *(low + high) / 2, *(high - low), values[-1]])


def _joined(folder: Path, parts: Sequence[PredictionFile]) -> PredictionFile:
    first = parts[0]
    starts = [0, *accumulate(len(part.scores) for part in parts)]
    for part in parts:
        if (part.layout, part.images.numbers) != (first.layout, first.images.numbers):
            raise BadInput(f"{first.path} and {part.path} have different columns.")

    def where(row: int) -> str:
        place = bisect_right(starts, row) - 1
        return parts[place].where(row - starts[place])

    return first._replace(
        path=folder,
        images=first.images._replace(keys=list(chain.from_iterable(part.images.keys for part in parts))),
        classes=first.classes._replace(keys=list(chain.from_iterable(part.classes.keys for part in parts))),
        boxes=np.concatenate([part.boxes for part in parts]),
        scores=np.concatenate([part.scores for part in parts]),
        where=where,
    )
