"""Finding the image and the class that each prediction means."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.detection import DetectionData
from bench.core.errors import BadInput, unknown
from bench.core.text import name_key
from bench.datasets.class_numbers import OwnClasses
from bench.datasets.export.names import export_stems
from bench.datasets.reading.formats.coco import Id, coco_id
from bench.datasets.reading.listing import Finder, stem
from bench.scoring.predictions import KeyColumn, PredictionFile
from bench.scoring.truth import Legend

Places = NDArray[np.int64]
UNKNOWN, UNSCORED = -1, -2
"""In place of an image or class: one that was not found, and a class that is listed but has no labels."""
NEEDS_IDS = (
    "means nothing without the COCO truth file that the predictions were made against. "
    "Give it with --ids, or put file names in place of the ids."
)


@dataclass
class Alignment:
    """The distinct keys of a column, and the image or class that each is read as."""

    keys: list[Id]
    rows: Places
    """Each prediction's index into `keys`."""
    places: Places
    names: list[str]
    """What each key stands for, as the predictions or their legend spell it."""
    numbered: bool = False
    assumed: bool = False
    """No file vouches for this reading, so the boxes must."""
    error: BadInput | None = None
    """For the first key that is UNKNOWN. It waits, since another reading may explain that key."""
    namesakes: dict[int, list[int]] = field(default_factory=dict)
    """For a key that is read as a test image, the other images of its name."""

    @property
    def by_row(self) -> Places:
        return self.places[self.rows]


class ImageIndex:
    """Finds an image's place among the test, validation and training images, in that order."""

    def __init__(self, data: DetectionData, near: Path) -> None:
        """The name of the file `near`, such as instances_test.json, may tell namesakes apart."""
        self.samples = (*data.test, *data.val, *data.train)
        self.parts = {"test": data.test, "validation": data.val, "data set's": self.samples}
        self.tested = len(data.test)
        self.places = {sample.name: place for place, sample in enumerate(self.samples)}
        self._near = "/".join(near.absolute().parts[-2:])

    def find(self, name: str) -> list[int]:
        if name in self.places:
            return [self.places[name]]
        if (place := self._renamed_by_export.get(stem(name))) is not None:
            return [place]
        fitting = self._finder.find(name, self._near) or self.spelt(stem(name))
        return sorted(self.places[one] for one in fitting)

    def spelt(self, key: Id) -> list[str]:
        return self._other_spellings.get(key, [])

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.places)

    @cached_property
    def _renamed_by_export(self) -> dict[str, int]:
        own = {stem(name) for name in self.places}
        renamed = (
            pair for with_coils in (False, True) for pair in export_stems(self.samples, with_coils).items()
        )
        return {new: self.places[name] for name, new in renamed if new not in own}

    @cached_property
    def _other_spellings(self) -> dict[Id, list[str]]:
        """Ultralytics writes 0007.png as the id 7, and the labels of a/1.png to a_1.txt."""
        names = defaultdict(list)
        for sample in self.samples:
            steps = (*sample.path.parts[-4:-1], sample.path.stem)
            for spelling in (coco_id(steps[-1]), *("_".join(steps[n:]) for n in range(len(steps) - 1))):
                names[spelling].append(sample.name)
        return names


def align_images(file: PredictionFile, index: ImageIndex, legend: Legend | None) -> Alignment:
    ids = legend.images if legend else None
    namesakes = {}

    def name_of(key: Id) -> str:
        if file.images.numbers != "ids":
            return str(key)
        if ids:
            return _behind_id(coco_id(key), "The truth file has no image", ids)
        if isinstance(key, str) and not key.isdecimal():
            return key
        if fitting := index.spelt(coco_id(key)):
            return stem(fitting[0])
        raise BadInput(f"The image id {key} {NEEDS_IDS}")

    def place_of(name: str) -> int:
        if not (fitting := index.find(name)):
            raise unknown("image", name, index.places)
        first, *others = fitting
        if others and others[0] < index.tested:
            one, other = (index.samples[place].name for place in fitting[:2])
            raise BadInput(f"The image '{name}' could be '{one}' or '{other}'.")
        if others and first < index.tested:
            namesakes[name] = others
        return first

    found = _align(file, file.images, *_distinct(file.images), name_of, place_of)
    found.numbered = file.images.numbers == "ids" and all(isinstance(coco_id(key), int) for key in found.keys)
    # Text with leading zeros is a name.
    found.assumed = found.numbered and not ids and all(str(coco_id(key)) == str(key) for key in found.keys)
    found.namesakes = {key: namesakes[name] for key, name in enumerate(found.names) if name in namesakes}
    _refuse_copies(file, found, index.tested)
    return found


def align_classes(
    file: PredictionFile, classes: Sequence[str], own: OwnClasses, legend: Legend | None
) -> list[Alignment]:
    """One reading where a file says what the numbers mean. Else the usual ones, each marked as assumed."""
    column = file.classes
    keys, rows = _distinct(column)
    listed = list(legend.classes.values()) if legend else []
    # Beside all of ours, a further name is a class without labels. Else it may be one of ours, renamed.
    complete = {one for name in listed for one in own.meant(name, classes)} == set(classes)
    spare = set(map(name_key, (*own.card.ignore, *(listed if complete else ()))))

    def place_of(name: str) -> int:
        fitting = own.meant(name, classes)
        if len(fitting) > 1:
            raise BadInput(f"The class '{name}' could be '{fitting[0]}' or '{fitting[1]}'.")
        if not fitting and name_key(name) not in spare:
            raise unknown("class", name, classes)
        return classes.index(fitting[0]) if fitting else UNSCORED

    def by(names: Mapping[Id, str], assumed: bool = False) -> Alignment:
        lacking = f"{legend.path.name if legend else 'The data set'} has no class"
        found = _align(
            file, column, keys, rows, lambda key: _behind_id(coco_id(key), lacking, names), place_of
        )
        found.numbered, found.assumed = True, assumed
        return found

    numbers = [number for key in keys if isinstance(number := coco_id(key), int)]
    coco = legend if legend and legend.images is not None else None
    spelt_out = all(key in classes for key in keys) and not (coco and column.numbers == "ids")
    if column.numbers == "names" or spelt_out or not (numbers or coco):
        found = _align(file, column, keys, rows, str, place_of)
        found.numbered = len(numbers) == len(keys)
        return [found]
    if coco and column.numbers == "ids":
        return [by(coco.classes)]
    # Ultralytics counts category_id from 1. Its older versions and YOLOv5 count from 0.
    first = int(column.numbers == "ids" and 0 not in numbers)
    if legend and not coco:
        return [by({int(number) + first: name for number, name in legend.classes.items()})]
    return [by(names, assumed=True) for names in _usual_numberings(classes, coco, first)]


def _usual_numberings(classes: Sequence[str], coco: Legend | None, first: int) -> Iterator[Mapping[Id, str]]:
    if coco:
        yield coco.classes
        yield {key - 1: name for key, name in coco.classes.items() if isinstance(key, int)}
        yield dict(enumerate(coco.classes.values()))
    # As `bench data export` numbers them.
    yield dict(enumerate(classes, first))
    yield dict(enumerate(classes, 1 - first))


def _distinct(column: KeyColumn) -> tuple[list[Id], Places]:
    index = {key: place for place, key in enumerate(dict.fromkeys(column.keys))}
    return list(index), np.fromiter(map(index.__getitem__, column.keys), np.int64, len(column.keys))


def _align(
    file: PredictionFile,
    column: KeyColumn,
    keys: list[Id],
    rows: Places,
    name_of: Callable[[Id], str],
    place_of: Callable[[str], int],
) -> Alignment:
    found = Alignment(keys, rows, np.full(len(keys), UNKNOWN), list(map(str, keys)))
    for index, key in enumerate(keys):
        try:
            found.names[index] = name_of(key)
            found.places[index] = place_of(found.names[index])
        except BadInput as error:
            found.error = found.error or BadInput(f"{file.where(column.keys.index(key))}: {error}")
            if not str(key).isdecimal() or found.names[index] != str(key) or column.numbers == "names":
                # Only a number can be misread, and suggesting a name for each of thousands takes minutes.
                raise found.error from None
    return found


def _behind_id(key: Id, lacking: str, ids: Mapping[Id, str]) -> str:
    if key in ids or isinstance(key, str):
        return ids.get(key, str(key))
    raise BadInput(
        f"{lacking} with the id {key}. "
        "Were the predictions made against another file, or are their ids shifted?"
    )


def _refuse_copies(file: PredictionFile, images: Alignment, tested: int) -> None:
    """The boxes of an export's augmented copies would pile up on their one original."""
    first: dict[int, str] = {}
    for name, place in zip(images.names, images.places.tolist(), strict=True):
        if 0 <= place < tested and stem(first.setdefault(place, name)) != stem(name) and ".rf." in name:
            raise BadInput(
                f"{file.path}: '{first[place]}' and '{name}' are copies of one test image. "
                "Predict on an export without augmentation."
            )
