"""CVAT for images: one XML file for a whole task."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import (
    Annotation,
    Box,
    Corners,
    bad_label,
    bounds,
    class_name,
    number,
    stated_size,
    turned_bounds,
)
from bench.datasets.reading.listing import Listing


def read_cvat(root: Element, listing: Listing, file: str, problems: Problems) -> Iterator[Annotation]:
    if root.find("track") is not None:
        problems.error("bad_label", f"{listing.show(file)}: it holds video tracks. Export 'CVAT for images'.")
    for image in root.iter("image"):
        name, subset = image.get("name", ""), image.get("subset", "")
        size = stated_size(image.get("width"), image.get("height"))
        annotation = Annotation("cvat", file, [name], size=size, split=subset)
        for index, shape in enumerate(image, 1):
            if shape.tag == "tag":
                continue
            place = f"shape {index} of {name}"
            try:
                annotation.boxes.append(Box(class_name(shape.get("label")), _corners(shape), place))
            except ValueError as error:
                problems.error("bad_label", str(bad_label(listing.show(file, place), error)))
        yield annotation


def _corners(shape: Element) -> Corners:
    def numbers(*keys: str) -> list[float]:
        return [number(shape.get(key), key) for key in keys]

    if shape.tag in ("polygon", "polyline", "points"):
        values = [number(value, "a point") for value in shape.get("points", "").replace(";", ",").split(",")]
        return bounds(values[:-1:2], values[1::2])
    if shape.tag == "mask":
        x, y, width, height = numbers("left", "top", "width", "height")
        return x, y, x + width, y + height
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        x1, y1, x2, y2 = x - across, y - down, x + across, y + down
    else:
        x1, y1, x2, y2 = numbers("xtl", "ytl", "xbr", "ybr")
    return turned_bounds((x1, y1, x2, y2), shape.get("rotation"))
