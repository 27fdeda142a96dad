"""CVAT for images: one XML file for a whole task."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from xml.etree.ElementTree import Element

from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import (
    Annotation,
    Box,
    Corners,
    bad_label,
    class_name,
    ellipse_bounds,
    is_named_clean,
    join_parts,
    line_bounds,
    number,
    stated_size,
    turned_bounds,
)
from bench.datasets.reading.listing import Listing
from bench.datasets.reading.masks.run_lengths import cvat_boxes


def read_cvat(root: Element, listing: Listing, file: str, problems: Problems) -> Iterator[Annotation]:
    if root.find("track") is not None:
        problems.error("bad_label", f"{listing.show(file)}: it holds video tracks. Export 'CVAT for images'.")
    unreached = () if is_named_clean(file) else _unreached_frames(root)
    for image in root.iter("image"):
        name, subset = image.get("name", ""), image.get("subset", "")
        size = stated_size(image.get("width"), image.get("height"))
        annotation = Annotation("cvat", file, [name], size=size, split=subset)
        if image in unreached:
            annotation.unseen = f"most of its job in {file} is unmarked, so nobody may have got this far"
        parts = []
        for index, shape in enumerate(image, 1):
            place, group = f"shape {index} of {name}", shape.get("group_id", "0")
            try:
                label = class_name(shape.get("label"))
                if shape.tag == "tag":
                    annotation.tags.append(label)
                else:
                    parts += [
                        (None if group == "0" else group, Box(label, box, place)) for box in _boxes(shape)
                    ]
            except ValueError as error:
                problems.error("bad_label", bad_label(listing.show(file, place), error))
        annotation.boxes = join_parts(parts)
        yield annotation


def _unreached_frames(root: Element) -> set[Element]:
    """Those after a job's last mark, if they are most of it. The file does not say what is finished."""
    starts = defaultdict(list)
    for entry in root.iterfind("meta//task"):
        firsts = (start.text or "" for start in entry.iterfind("segments/segment/start"))
        starts[entry.findtext("id")] = sorted(int(first) for first in firsts if first.isdecimal())
    first_ids: dict[str | None, int] = {}
    jobs = defaultdict(list)
    for image in root.iter("image"):
        # Only a project's export names each frame's task. Its ids count on, and a task's jobs count from 0.
        task = image.get("task_id") or next(iter(starts), None)
        frame = int(text) if (text := image.get("id", "")).isdecimal() else 0
        first = first_ids.setdefault(task, frame) if image.get("task_id") else 0
        jobs[task, bisect_right(starts[task], frame - first)].append(image)
    unreached: set[Element] = set()
    for frames in jobs.values():
        tail = list(takewhile(lambda frame: len(frame) == 0, reversed(frames)))
        unreached.update(tail if 2 * len(tail) > len(frames) else ())
    return unreached


def _boxes(shape: Element) -> list[Corners]:
    def numbers(*keys: str) -> list[float]:
        return [number(shape.get(key), key) for key in keys]

    if shape.tag in ("polygon", "polyline", "points"):
        values = [number(value, "a point") for value in shape.get("points", "").replace(";", ",").split(",")]
        return [line_bounds(values[:-1:2], values[1::2])]
    if shape.tag == "mask":
        left, top, width, height = map(int, numbers("left", "top", "width", "height"))
        runs = shape.get("rle", f"0, {width * height}")
        return cvat_boxes(runs, left, top, width, height) or [(0, 0, 0, 0)]
    if shape.tag == "ellipse":
        x, y, x_radius, y_radius = numbers("cx", "cy", "rx", "ry")
        return [ellipse_bounds(x, y, x_radius, y_radius, shape.get("rotation"))]
    if shape.tag != "box":
        raise ValueError(f"a {shape.tag} cannot be read. Redraw it as a box, polygon or mask")
    x1, y1, x2, y2 = numbers("xtl", "ytl", "xbr", "ybr")
    return [turned_bounds((x1, y1, x2, y2), shape.get("rotation"))]
