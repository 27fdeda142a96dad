"""Label Studio's own JSON export: a list of tasks, with shapes in percent of the image."""

from collections.abc import Iterator
from typing import Any

from bench.core.images import IMAGE_SUFFIXES
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import (
    MALFORMED,
    Annotation,
    Box,
    Corners,
    bad_label,
    bounds,
    class_name,
    number,
    turned_bounds,
)
from bench.datasets.reading.listing import Listing, suffix

SHAPES = ("rectanglelabels", "polygonlabels")
WITHOUT_A_PLACE = ("choices", "textarea", "rating", "relation", "taxonomy", "number")


def is_label_studio(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and "data" in first and "annotations" in first


def read_label_studio(
    tasks: list[Any], listing: Listing, file: str, problems: Problems
) -> Iterator[Annotation]:
    for index, task in enumerate(tasks, 1):
        place = f"task {index}"
        try:
            finished = [entry for entry in task["annotations"] if not entry.get("was_cancelled")]
            if not finished:
                continue
            if len(finished) > 1:
                message = f"it was labelled {len(finished)} times. The last is used."
                problems.warn("labelled_twice", f"{listing.show(file, place)}: {message}")
            annotation = Annotation("label_studio", file, _references(task), place=place)
            for result in finished[-1]["result"]:
                if result["type"] not in WITHOUT_A_PLACE:
                    _add_shape(annotation, result)
        except MALFORMED as error:
            problems.error("bad_label", str(bad_label(listing.show(file, place), error)))
        else:
            yield annotation


def _references(task: dict[str, Any]) -> list[str]:
    # Local storage gives /data/local-files/?d=PATH, and a cloud gives URL?SIGNATURE.
    values = [str(value).rpartition("?d=")[2].partition("?")[0] for value in task["data"].values()]
    images = [value for value in values if suffix(value) in IMAGE_SUFFIXES]
    if not images:
        raise ValueError("its data names no image")
    # An upload gets eight characters and a dash before its name.
    uploads = [image.rpartition("/")[2][9:] for image in images if "/upload/" in image]
    return images + uploads


def _add_shape(annotation: Annotation, result: dict[str, Any]) -> None:
    if result["type"] not in SHAPES:
        raise ValueError(f"a result of type '{result['type']}' cannot be read. Export as COCO instead")
    size = (
        number(result["original_width"], "original_width"),
        number(result["original_height"], "original_height"),
    )
    annotation.size = size
    corners = _corners(result["value"], size[0] / 100, size[1] / 100)
    for name in result["value"][result["type"]] or [None]:
        annotation.boxes.append(Box(class_name(name), corners, annotation.place))


def _corners(value: dict[str, Any], across: float, down: float) -> Corners:
    if "points" in value:
        xs = [number(point[0], "a point's x") * across for point in value["points"]]
        return bounds(xs, [number(point[1], "a point's y") * down for point in value["points"]])
    x, y, width, height = (number(value[key], key) for key in ("x", "y", "width", "height"))
    corners = x * across, y * down, (x + width) * across, (y + height) * down
    return turned_bounds(corners, value.get("rotation"), corners[:2])
