"""LabelMe: a JSON file of shapes for each image. Any shape becomes the box around it."""

import math
from typing import Any

from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import (
    MALFORMED,
    Annotation,
    Box,
    Corners,
    bad_label,
    bounds,
    class_name,
    image_references,
    join_parts,
    line_bounds,
    number,
    stated_size,
)
from bench.datasets.reading.listing import Listing


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("shapes"), list)


def read_labelme(document: dict[str, Any], listing: Listing, file: str, problems: Problems) -> Annotation:
    references = image_references(file, str(document.get("imagePath") or ""))
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    annotation = Annotation("labelme", file, references, size=size)
    if isinstance(flags := document.get("flags"), dict):
        annotation.tags = [flag for flag, is_set in flags.items() if is_set]
    parts = []
    for index, shape in enumerate(document["shapes"]):
        place = f"shapes[{index}]"
        try:
            group = None if shape.get("group_id") is None else str(shape["group_id"])
            parts.append((group, Box(class_name(shape["label"]), _corners(shape), place)))
        except MALFORMED as error:
            problems.error("bad_label", bad_label(listing.show(file, place), error))
    annotation.boxes = join_parts(parts)
    return annotation


def _corners(shape: dict[str, Any]) -> Corners:
    xs = [number(point[0], "a point's x") for point in shape["points"]]
    ys = [number(point[1], "a point's y") for point in shape["points"]]
    if shape.get("shape_type") == "circle":
        radius = math.hypot(xs[1] - xs[0], ys[1] - ys[0])
        return xs[0] - radius, ys[0] - radius, xs[0] + radius, ys[0] + radius
    if shape.get("shape_type") == "mask":
        return min(xs), min(ys), max(xs) + 1, max(ys) + 1  # its points are its first and last pixel
    return bounds(xs, ys) if shape.get("shape_type") == "rectangle" else line_bounds(xs, ys)
