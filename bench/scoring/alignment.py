"""Finding the image and the class that each prediction means. Nothing is guessed, and nothing dropped."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Sample
from bench.core.errors import BadInput, unknown
from bench.core.text import name_key
from bench.scoring.matching import Predictions
from bench.scoring.predictions import Column, PredictionFile

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
ENOUGH_TO_JUDGE = 20


class Ids(NamedTuple):
    """The names behind the ids of a COCO truth file. Ids are kept as text."""

    images: Mapping[str, str]
    classes: Mapping[str, str]


def align(
    file: PredictionFile, samples: Sequence[Sample], classes: Sequence[str], ids: Ids | None = None
) -> Predictions:
    images = _Names("image", [sample.name for sample in samples], _image_spellings)
    labels = _Names("class", classes, lambda name: iter([name_key(name)]))
    image = _resolve(file, file.images, images, ids and ids.images)
    label = _resolve(file, file.classes, labels, ids and ids.classes)
    sizes = np.array([(sample.width, sample.height) for sample in samples]).reshape(-1, 2)
    _check_units(file, sizes[image])
    return Predictions(image, label, file.boxes, file.scores)


class _Names:
    """Looks a name up exactly, else by the fullest of its spellings that any known name shares."""

    def __init__(self, kind: str, names: Sequence[str], spellings: Callable[[str], Iterator[str]]) -> None:
        self.kind, self.names, self.spellings = kind, names, spellings
        self.exact = {name: index for index, name in enumerate(names)}
        self.loose: dict[str, set[int]] = defaultdict(set)

    def find(self, name: str) -> int:
        if name in self.exact:
            return self.exact[name]
        if not self.loose:
            for index, known in enumerate(self.names):
                for spelling in self.spellings(known):
                    self.loose[spelling].add(index)
        for spelling in self.spellings(name):
            fitting = sorted(self.loose.get(spelling, ()))
            if len(fitting) == 1:
                return fitting[0]
            if fitting:
                first, second = (self.names[index] for index in fitting[:2])
                raise BadInput(f"The {self.kind} '{name}' could be '{first}' or '{second}'.")
        raise unknown(self.kind, name, self.names)


def _image_spellings(name: str) -> Iterator[str]:
    """The path with fewer and fewer of its folders, with its suffix and without."""
    parts = PurePosixPath(unicodedata.normalize("NFC", name).casefold().replace("\\", "/")).parts
    for start in range(len(parts)):
        tail = PurePosixPath(*parts[start:])
        yield str(tail)
        if tail.suffix in IMAGE_SUFFIXES:
            yield str(tail.with_suffix(""))


def _resolve(
    file: PredictionFile, column: Column, names: _Names, ids: Mapping[str, str] | None
) -> NDArray[np.int64]:
    places = {}
    for key in dict.fromkeys(column.keys):
        try:
            places[key] = names.find(_name(key, column.may_be_ids, names, ids))
        except BadInput as error:
            raise BadInput(f"{file.where(column.keys.index(key))}: {error}") from None
    return np.fromiter(map(places.__getitem__, column.keys), np.int64, len(column.keys))


def _name(key: int | str, may_be_id: bool, names: _Names, ids: Mapping[str, str] | None) -> str:
    if may_be_id and ids and str(key) in ids:
        return ids[str(key)]
    if isinstance(key, str) and (not may_be_id or not key.isdigit()):
        return key
    if ids:
        raise BadInput(
            f"The truth file has no {names.kind} with the id {key}. "
            "Were the predictions made against another file, or are their ids shifted?"
        )
    if isinstance(key, str) and key in names.exact:
        return key
    raise BadInput(
        f"The {names.kind} id {key} means nothing without the COCO truth file that the predictions were made "
        "against. Give it with --ids, or put file and class names in place of the ids."
    )


def _check_units(file: PredictionFile, sizes: NDArray[np.int64]) -> None:
    """Two slips that would otherwise give a quiet score near 0."""
    boxes = file.boxes
    if len(boxes) and 0 < boxes.max() <= 1.5:
        raise BadInput(f"{file.path}: the boxes look like fractions of the image. Give them in pixels.")
    extents = boxes[:, 2:] - boxes[:, :2]
    if len(boxes) < ENOUGH_TO_JUDGE or not sizes.all() or (extents < boxes[:, :2]).any():
        return
    if (boxes[:, 2:] > 1.1 * sizes).any(axis=1).mean() > 0.25:
        raise BadInput(
            f"{file.path}: the boxes look like two corners where a corner, a width and a height belong: "
            "many leave their image, and no width is smaller than its x."
        )
