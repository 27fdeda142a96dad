"""The marks in a folder that `bench predict` wrote."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from bench.core.errors import BadInput
from bench.core.text import read_bytes
from bench.periods.detections import searched_marks
from bench.periods.mark_lists import MarkList, read_marks
from bench.scoring.predictions import CocoResult, corners

BOXES, RESULTS, SUMMARY = "boxes.csv", "predictions.json", "summary.json"
Positive = Annotated[float, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]


class _Coil(msgspec.Struct):
    mm_per_pixel: tuple[Positive, Positive]
    frame_size: tuple[Count, Count]
    images: dict[str, Count]
    """Each one's place along the coil."""


class _Summary(msgspec.Struct):
    coils: dict[str, _Coil]


def read_any_marks(path: Path) -> MarkList:
    """From a table, or from the folder of `bench predict`, for which either of its JSON files may stand."""
    if path.is_dir() or path.name in (RESULTS, SUMMARY):
        return _every_box(path if path.is_dir() else path.parent)
    coils = None
    if path.name == BOXES:
        with suppress(BadInput):
            coils = _coils(path.parent)
    if coils == {}:
        raise _no_coils(path.parent)
    scales = {name: (coil.frame_size[0], coil.mm_per_pixel[0]) for name, coil in (coils or {}).items()}
    return read_marks(path, {name: (rows * row_mm, row_mm) for name, (rows, row_mm) in scales.items()})


def _decoded[Content](path: Path, kind: type[Content]) -> Content:
    try:
        return msgspec.json.decode(read_bytes(path), type=kind)
    except msgspec.DecodeError as error:
        raise BadInput(f"{path} is not as `bench predict` writes it ({error}). Give its {BOXES}.") from None


def _coils(folder: Path) -> dict[str, _Coil]:
    if not (folder / SUMMARY).is_file():
        raise BadInput(f"{folder} has no {SUMMARY}. Give a table of marks, or a folder of `bench predict`.")
    return _decoded(folder / SUMMARY, _Summary).coils


def _every_box(folder: Path) -> MarkList:
    """The very boxes that `bench predict` searched."""
    coils, found = _coils(folder), MarkList()
    if not coils:
        raise _no_coils(folder)
    places = {image: (name, frame) for name, coil in coils.items() for image, frame in coil.images.items()}
    groups: dict[tuple[str, str], list[tuple[float, ...]]] = {}
    results = _decoded(folder / RESULTS, list[CocoResult])
    for box in results:
        if place := places.get(str(box.image_id)):
            groups.setdefault((place[0], str(box.category_id)), []).append((place[1], *box.bbox, box.score))
    for (name, label), listed in groups.items():
        rows, height, scale = np.array(listed), coils[name].frame_size[0], coils[name].mm_per_pixel
        frames, boxes = rows[:, 0].astype(np.int64), corners(rows[:, 1:5], "xywh")
        found.marks[name, label] = searched_marks(frames, boxes, rows[:, 5], height, scale)[1]
        found.frames_mm[name] = height * scale[0]
    if unplaced := len(results) - sum(map(len, groups.values())):
        found.notes.append(f"Boxes that lie on no coil, and are left out: {unplaced:,}.")
    return found


def _no_coils(folder: Path) -> BadInput:
    return BadInput(
        f"The predictions in {folder} lie on no coil. Give `bench predict` --mm-per-pixel, "
        "and --one-coil if the names of the frames do not count up by one."
    )
