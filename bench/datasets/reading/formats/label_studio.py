"""Label Studio's own JSON export: a list of tasks, with shapes in percent of the image."""

from collections import defaultdict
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
    ellipse_bounds,
    line_bounds,
    means_clean,
    number,
    turned_bounds,
)
from bench.datasets.reading.listing import Listing, suffix
from bench.datasets.reading.masks.run_lengths import brush_boxes

SHAPES = ("rectangle", "polygon", "ellipse", "brush", "keypoint", "magicwand")
TAGS = ("choices", "taxonomy", "textarea", "rating", "number")
WITHOUT_A_PLACE = (*TAGS, "relation", "datetime")
NOT_ANNOTATED = "Label Studio exports a task that nobody annotated just as it does a clean one"


def is_label_studio(document: Any) -> bool:
    tasks = document if isinstance(document, list) else []
    return any(isinstance(task, dict) and "data" in task and "annotations" in task for task in tasks)


def is_by_label_studio(document: Any) -> bool:
    """Its COCO export, and the notes.json of its YOLO export, name it as the contributor."""
    info = document.get("info") if isinstance(document, dict) else None
    return isinstance(info, dict) and str(info.get("contributor")).startswith("Label Studio")


def read_label_studio(
    tasks: list[Any], listing: Listing, file: str, problems: Problems
) -> Iterator[Annotation]:
    for index, task in enumerate(tasks, 1):
        place = f"task {index}"
        try:
            annotation = Annotation("label_studio", file, [_reference(task)], place=place)
            entries = task.get("annotations") or []
            finished = [one for one in entries if not (one.get("was_cancelled") or one.get("skipped"))]
            if len(finished) > 1:
                message = f"it was labelled {len(finished)} times. The last is used."
                problems.warn("labelled_twice", f"{listing.show(file, place)}: {message}")
            if finished:
                _add_results(annotation, finished[-1]["result"])
                # An export may give a draft as its bare id.
                others = [*finished[:-1], *(d for d in task.get("drafts") or () if isinstance(d, dict))]
                if any(_marks_a_defect(result) for other in others for result in other["result"]):
                    annotation.unseen = f"only a draft or an earlier annotation of {place} marks a defect"
            else:
                annotation.unseen = f"nobody annotated {place}, or it was skipped"
        except MALFORMED as error:
            problems.error("bad_label", bad_label(listing.show(file, place), error))
        else:
            yield annotation


def _reference(task: dict[str, Any]) -> str:
    # Local storage gives /data/local-files/?d=PATH, and a cloud gives URL?SIGNATURE.
    values = (str(value).rpartition("?d=")[2].partition("?")[0] for value in task["data"].values())
    if image := next((value for value in values if suffix(value) in IMAGE_SUFFIXES), None):
        return image
    raise ValueError("its data names no image")


def _has_place(result: dict[str, Any]) -> bool:
    return result["type"] not in WITHOUT_A_PLACE


def _marks_a_defect(result: dict[str, Any]) -> bool:
    return _has_place(result) or not all(map(means_clean, _tags(result)))


def _add_results(annotation: Annotation, results: list[dict[str, Any]]) -> None:
    """A region may be several results with one id: a bare shape, its labels, and choices about it."""
    regions = defaultdict(list)
    for result in results:
        regions[result.get("id")].append(result)
    for region in regions.values():
        tags = [tag for result in region for tag in _tags(result)]
        if not (shapes := list(filter(_has_place, region))):
            annotation.tags += tags
        labelled = [shape for shape in shapes if shape["type"].endswith("labels")]
        for result in labelled or shapes:
            if result["type"].removesuffix("labels") not in ("", *SHAPES):
                raise ValueError(
                    f"a result of type '{result['type']}' cannot be read. Redraw it as a box or brush"
                )
            shape = result if {"x", "points", "rle"} & result["value"].keys() else shapes[0]
            width, height = (number(shape[key], key) for key in ("original_width", "original_height"))
            annotation.size = width, height
            for corners in _boxes(shape["value"], width, height):
                for name in (result["value"][result["type"]] if labelled else tags) or [None]:
                    annotation.boxes.append(Box(class_name(name), corners, annotation.place))


def _tags(result: dict[str, Any]) -> list[str]:
    if (kind := result["type"]) not in TAGS:
        return []
    values = result["value"]["text" if kind == "textarea" else kind]
    if not isinstance(values, list):
        return [values if isinstance(values, str) else f"{kind} {values}"]
    return [str(value[-1] if isinstance(value, list) else value) for value in values]


def _boxes(value: dict[str, Any], width: float, height: float) -> list[Corners]:
    across, down = width / 100, height / 100
    if "rle" in value:
        return brush_boxes(value["rle"], int(width), int(height)) or [(0, 0, 0, 0)]
    if "points" in value:
        xs = [number(point[0], "a point's x") * across for point in value["points"]]
        return [line_bounds(xs, [number(point[1], "a point's y") * down for point in value["points"]])]
    x, y = number(value["x"], "x"), number(value["y"], "y")
    if "radiusX" in value:
        radii = number(value["radiusX"], "radiusX") * across, number(value["radiusY"], "radiusY") * down
        return [ellipse_bounds(x * across, y * down, *radii, value.get("rotation"))]
    if "height" not in value and "rotation" not in value:
        return [bounds([x * across], [y * down])]  # a keypoint, whose width is only that of its dot
    right, bottom = x + number(value["width"], "width"), y + number(value["height"], "height")
    corners = x * across, y * down, right * across, bottom * down
    return [turned_bounds(corners, value.get("rotation"), corners[:2])]
