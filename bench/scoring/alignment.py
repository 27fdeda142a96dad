"""Finding the image and the class that each prediction means. Nothing is guessed, and nothing dropped."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Sample
from bench.core.errors import BadInput, unknown
from bench.core.text import name_key
from bench.datasets.reading.formats.coco import Id, coco_id
from bench.datasets.reading.listing import Finder
from bench.scoring.matching import Predictions
from bench.scoring.predictions import Column, PredictionFile
from bench.scoring.truth import Truth

ENOUGH_TO_JUDGE = 20


def align(
    file: PredictionFile, samples: Sequence[Sample], classes: Sequence[str], ids: Truth | None = None
) -> Predictions:
    """`ids` is the truth file that the predictions were made against, if they carry ids."""
    names = [sample.name for sample in samples]

    def alike(name: str) -> list[str]:
        return [known for known in classes if name_key(known) == name_key(name)]

    image = _resolve(file, file.images, "image", names, Finder(names).find, ids.image_names if ids else None)
    label = _resolve(file, file.classes, "class", classes, alike, ids.class_names if ids else None)
    _check_units(file, np.array([(sample.width, sample.height) for sample in samples]).reshape(-1, 2), image)
    return Predictions(image, label, file.boxes, file.scores)


def _resolve(
    file: PredictionFile,
    column: Column,
    kind: str,
    names: Sequence[str],
    alike: Callable[[str], list[str]],
    ids: Mapping[Id, str] | None,
) -> NDArray[np.int64]:
    index = {name: place for place, name in enumerate(names)}

    def find(key: Id) -> int:
        name = str(key)
        if column.may_be_ids and (ids or key not in index):
            name = _behind_id(coco_id(key), kind, ids)
        fitting = [name] if name in index else alike(name)
        if not fitting:
            raise unknown(kind, name, names)
        if len(fitting) > 1:
            raise BadInput(f"The {kind} '{name}' could be '{fitting[0]}' or '{fitting[1]}'.")
        return index[fitting[0]]

    places = {}
    for key in dict.fromkeys(column.keys):
        try:
            places[key] = find(key)
        except BadInput as error:
            raise BadInput(f"{file.where(column.keys.index(key))}: {error}") from None
    return np.fromiter(map(places.__getitem__, column.keys), np.int64, len(column.keys))


def _behind_id(key: Id, kind: str, ids: Mapping[Id, str] | None) -> str:
    if ids and key in ids:
        return ids[key]
    if isinstance(key, str):
        return key
    if ids:
        raise BadInput(
            f"The truth file has no {kind} with the id {key}. "
            "Were the predictions made against another file, or are their ids shifted?"
        )
    raise BadInput(
        f"The {kind} id {key} means nothing without the COCO truth file that the predictions were made "
        "against. Give it with --ids, or put file and class names in place of the ids."
    )


def _check_units(file: PredictionFile, sizes: NDArray[np.int64], image: NDArray[np.int64]) -> None:
    """Two slips that would otherwise give a quiet score near 0."""
    boxes = file.boxes
    if len(boxes) and 0 < boxes.max() <= 2 and (boxes % 1).any():
        raise BadInput(f"{file.path}: the boxes look like fractions of the image. Give them in pixels.")
    if len(boxes) < ENOUGH_TO_JUDGE or not sizes.all() or (boxes[:, 2:] < 2 * boxes[:, :2]).any():
        return
    if (boxes[:, 2:] > 1.1 * sizes[image]).any(axis=1).mean() > 0.25:
        raise BadInput(
            f"{file.path}: the boxes look like two corners where a corner, a width and a height belong: "
            "many leave their image, and no width is smaller than its x."
        )
