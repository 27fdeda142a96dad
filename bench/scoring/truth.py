"""A COCO truth file as a test set, read without its images."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from bench.core.detection import DetectionData, Sample
from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.datasets.loading import box_arrays, stop_on_errors, tell_warnings
from bench.datasets.problems import Problems
from bench.datasets.reading.class_names import in_order
from bench.datasets.reading.formats.annotation import Annotation
from bench.datasets.reading.formats.coco import Id, is_coco, read_coco
from bench.datasets.reading.formats.documents import parse_json

NOTE = "Scored against a COCO file, which has no groups: intervals take its images to be independent."


class Truth(NamedTuple):
    data: DetectionData
    """All of the file is its test split."""
    image_names: dict[Id, str]
    class_names: dict[Id, str]


def read_truth(path: Path) -> Truth:
    """Boxes count as written, and images go by id, so that every score is that of pycocotools."""
    document = parse_json(path)
    if not is_coco(document):
        raise BadInput(f"{path} is not a COCO truth file: it needs images, annotations and categories.")
    problems = Problems()
    coco = read_coco(document, path, path.name, problems)
    stop_on_errors(problems)
    tell_warnings(problems)
    ids = sorted(coco.images, key=lambda key: (isinstance(key, str), key))
    files = Counter(image.references[0] for image in coco.images.values())
    names = {key: coco.images[key].references[0] for key in ids}
    names = {key: name if files[name] == 1 else f"{name} (id {key})" for key, name in names.items()}
    classes = in_order(set(coco.categories.values()))
    samples = tuple(_sample(path, names[key], coco.images[key], classes) for key in ids)
    labels = {names[key]: sorted((box.name, box.corners) for box in coco.images[key].boxes) for key in ids}
    data = DetectionData(path.stem, classes, (), (), samples, hash_value(labels), note=NOTE)
    return Truth(data, names, coco.categories)


def _sample(path: Path, name: str, image: Annotation, classes: tuple[str, ...]) -> Sample:
    for _, (x1, y1, x2, y2), place in image.boxes:
        if x2 < x1 or y2 < y1:
            raise BadInput(f"{path}, {place}: the box has a negative width or height.")
    width, height = map(round, image.size or (0, 0))
    boxes, labels = box_arrays([(box.name, box.corners) for box in image.boxes], classes)
    return Sample(name, path.parent / name, width, height, boxes, labels, group=name)
