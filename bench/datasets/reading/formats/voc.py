"""An XML file for each image: Pascal VOC, or the polygons of the LabelMe XML that CVAT exports."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import (
    Annotation,
    Box,
    Corners,
    bad_label,
    class_name,
    image_references,
    line_bounds,
    number,
    stated_size,
    turned_bounds,
)
from bench.datasets.reading.formats.label_studio import NOT_ANNOTATED
from bench.datasets.reading.listing import Listing

CORNERS = ("xmin", "ymin", "xmax", "ymax")
OBJECT_START = re.compile(rb"<object[\s>/]", re.IGNORECASE)
CVAT_ROTATION = "attributes/attribute[name='rotation']/value"
# What CVAT and Label Studio, which count from 0, put in <source> as its database and annotation.
CVAT, LABEL_STUDIO = ("Unknown", "Unknown"), ("MyDatabase", "COCO2017")


def read_voc(root: Element, content: bytes, listing: Listing, file: str, problems: Problems) -> Annotation:
    annotation = Annotation(
        "voc", file, image_references(file, root.findtext("filename", "")), first_pixel=None
    )
    if (size := root.find("size")) is not None:
        annotation.size = stated_size(size.findtext("width"), size.findtext("height"))
    if (size := root.find("imagesize")) is not None:
        annotation.size = stated_size(size.findtext("ncols"), size.findtext("nrows"))
    if root.find("object/polygon/pt") is not None and root.find("object/bndbox") is None:
        annotation.first_pixel = 0
    shift = 0
    if (source := root.find("source")) is not None:
        if "roboflow" in (source.findtext("database") or "").lower():
            annotation.first_pixel, shift = 0, 1  # it adds 1 to all four numbers
        elif (tool := (source.findtext("database"), source.findtext("annotation"))) in (CVAT, LABEL_STUDIO):
            annotation.first_pixel, annotation.unseen = 0, NOT_ANNOTATED if tool == LABEL_STUDIO else ""
    if root.find(".//object") is None and root.find(".//bndbox") is not None:
        problems.error("bad_label", f"{listing.show(file)}: each <bndbox> must stand in an <object>.")
    lines = _object_lines(content)
    for index, element in enumerate(root.iter("object"), 1):
        place = next(lines, f"object {index}")
        try:
            if element.findtext("deleted") != "1":
                annotation.boxes.append(
                    Box(class_name(element.findtext("name")), _corners(element, shift), place)
                )
        except ValueError as error:
            problems.error("bad_label", bad_label(listing.show(file, place), error))
    return annotation


def likely_first_pixel(annotations: Sequence[Annotation]) -> int:
    """VOC counts whole pixels from 1, but converters often write their own 0-based numbers into it.

    Boxes that touch the top or left edge show which. One stray 0 does not shift a whole data set.
    """
    starts = [start for annotation in annotations for box in annotation.boxes for start in box.corners[:2]]
    fractional = sum(start % 1 != 0 for start in starts)
    zeros, ones = starts.count(0), starts.count(1)
    return 0 if (zeros > 1 and zeros > ones) or 2 * fractional > len(starts) else 1


def _corners(element: Element, shift: int) -> Corners:
    if (box := element.find("bndbox")) is not None:
        x1, y1, x2, y2 = (number(box.findtext(tag), f"<{tag}>") - shift for tag in CORNERS)
        return turned_bounds((x1, y1, x2, y2), element.findtext(CVAT_ROTATION))
    if not (points := element.findall("polygon/pt")):
        raise ValueError("the object has no <bndbox>")
    return line_bounds(*([number(point.findtext(axis), f"<{axis}>") for point in points] for axis in "xy"))


def _object_lines(content: bytes) -> Iterator[str]:
    line, counted = 1, 0
    for found in OBJECT_START.finditer(content):
        line += content.count(b"\n", counted, found.start())
        counted = found.start()
        yield f"line {line}"
