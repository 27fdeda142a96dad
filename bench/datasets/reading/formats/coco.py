"""COCO: one JSON file for many images, tied together by ids that mean nothing outside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import BadInput
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import (
    MALFORMED,
    Annotation,
    Box,
    Corners,
    bad_label,
    class_name,
    line_bounds,
    number,
    stated_size,
    turned_bounds,
)
from bench.datasets.reading.formats.label_studio import NOT_ANNOTATED, is_by_label_studio
from bench.datasets.reading.masks.run_lengths import coco_boxes

Id = int | str


@dataclass(frozen=True)
class Coco:
    images: dict[Id, Annotation]
    categories: dict[Id, str]


def is_coco(document: Any) -> bool:
    return (
        isinstance(document, dict)
        and "images" in document
        and ("categories" in document or "annotations" in document)
    )


def coco_id(value: object) -> Id:
    """7, 7.0 and "7" are one id."""
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 30 else value
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    raise ValueError(f"{str(value)[:40]!r} is not an id")


def read_coco(
    document: dict[str, Any], path: Path, file: str, problems: Problems, split_masks: bool = False
) -> Coco:
    """With `split_masks`, each connected region of a run-length mask is a box, whatever its `bbox` says."""
    unseen = NOT_ANNOTATED if is_by_label_studio(document) else ""
    coco = Coco({}, {})
    for place, category in _entries(document, "categories", path):
        try:
            name = class_name(category["name"])
            if coco.categories.setdefault(coco_id(category["id"]), name) != name:
                raise ValueError("another category has the same id")
        except MALFORMED as error:
            raise BadInput(bad_label(f"{path}, {place}", error)) from None
    for place, image in _entries(document, "images", path):
        try:
            size = stated_size(image.get("width"), image.get("height"))
            annotation = Annotation(
                "coco",
                file,
                [str(image["file_name"])],
                size=size,
                place=place,
                unseen=unseen,
                split=str(image.get("split") or ""),
            )
            if coco.images.setdefault(coco_id(image["id"]), annotation).references != annotation.references:
                raise ValueError("another image has the same id")
        except MALFORMED as error:
            raise BadInput(bad_label(f"{path}, {place}", error)) from None
    for place, entry in _entries(document, "annotations", path):
        try:
            _add_boxes(coco, entry, place, split_masks)
        except MALFORMED as error:
            problems.error("bad_label", bad_label(f"{path}, {place}", error))
        else:
            if entry.get("iscrowd") in (1, "1") and not (split_masks and _has_mask(entry)):
                problems.warn(
                    "crowd_box", f"{path}, {place}: `iscrowd` is set. It counts as an ordinary box."
                )
    return coco


def _entries(document: dict[str, Any], key: str, path: Path) -> Iterator[tuple[str, Any]]:
    entries = document.get(key)
    if not isinstance(entries, list):
        raise BadInput(f"{path}: a COCO file needs a list named '{key}'.")
    return ((f"{key}[{index}]", entry) for index, entry in enumerate(entries))


def _has_mask(entry: dict[str, Any]) -> bool:
    return isinstance(entry.get("segmentation"), dict) and bool(entry["segmentation"].get("counts"))


def _add_boxes(coco: Coco, entry: dict[str, Any], place: str, split_masks: bool) -> None:
    image, category = coco_id(entry["image_id"]), coco_id(entry["category_id"])
    if image not in coco.images:
        raise ValueError(f"no image has the id {image}")
    if category not in coco.categories:
        raise ValueError(f"no category has the id {category}")
    annotation = coco.images[image]
    boxes: list[Corners] = []
    if _has_mask(entry) and (split_masks or not entry.get("bbox")):
        boxes, size = coco_boxes(entry["segmentation"])
        if annotation.size not in (None, size):
            raise ValueError(f"its mask is {size[0]}x{size[1]}, unlike its image. `size` is [height, width]")
        annotation.size = size
        boxes = boxes or ([] if entry.get("bbox") else [(0, 0, 0, 0)])
    annotation.boxes += [Box(coco.categories[category], box, place) for box in boxes or [_corners(entry)]]


def _corners(entry: dict[str, Any]) -> Corners:
    if not entry.get("bbox") and isinstance(polygons := entry.get("segmentation"), list) and polygons:
        values = [number(value, "a point") for polygon in polygons for value in polygon]
        return line_bounds(values[:-1:2], values[1::2])
    if not isinstance(entry["bbox"], list) or len(entry["bbox"]) != 4:
        raise ValueError("bbox must be [x, y, width, height]")
    x, y, width, height = (number(value, "a value of bbox") for value in entry["bbox"])
    # CVAT writes a turned rectangle as it was before the turn.
    rotation = entry["attributes"].get("rotation") if isinstance(entry.get("attributes"), dict) else None
    return turned_bounds((x, y, x + width, y + height), rotation)
