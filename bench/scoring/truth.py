"""A COCO truth file as a test set, read without its images, and the files that explain ids."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from bench.core.detection import DetectionData, Sample
from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.datasets.class_numbers import read_class_numbers
from bench.datasets.loading import box_arrays, stop_on_errors, tell_warnings
from bench.datasets.problems import Problems
from bench.datasets.reading.class_names import in_order
from bench.datasets.reading.formats.annotation import Annotation
from bench.datasets.reading.formats.coco import Coco, Id, is_coco, read_coco
from bench.datasets.reading.formats.documents import parse_json

NOTE = "Scored against a COCO file, which has no groups: intervals take its images to be independent."


class Legend(NamedTuple):
    """What the numbers in predictions stand for: a COCO file's ids, or a list of class names."""

    path: Path
    classes: dict[Id, str]
    images: dict[Id, str] | None = None
    """In the file's order. None for a list of names, which counts its classes from 0."""
    sizes: dict[str, tuple[float, float]] | None = None
    """The width and height that the file states for an image."""


def read_legend(path: Path) -> Legend:
    if path.is_dir():
        return _of_export(path)
    if path.suffix.lower() != ".json":
        return Legend(path, dict(read_class_numbers(path).items()))
    coco = _read(path, Problems(), annotations=[])
    names = {key: image.references[0] for key, image in coco.images.items()}
    sizes = {names[key]: image.size for key, image in coco.images.items() if image.size}
    return Legend(path, coco.categories, names, sizes)


def _of_export(folder: Path) -> Legend:
    """Its data.yaml, or the COCO files of all its parts."""
    if (folder / "data.yaml").is_file():
        return read_legend(folder / "data.yaml")
    parts = [read_legend(file) for file in sorted(folder.glob("annotations/*.json"))]
    if not parts:
        raise BadInput(f"{folder} has no data.yaml or annotations/*.json. Give --ids the file itself.")
    images = {key: name for part in parts for key, name in (part.images or {}).items()}
    for part in parts:
        if part.classes != parts[0].classes or not (part.images or {}).items() <= images.items():
            raise BadInput(
                f"The COCO files in {folder} give one id several meanings. Give --ids one of them."
            )
    sizes = {name: size for part in parts for name, size in (part.sizes or {}).items()}
    return Legend(folder, parts[0].classes, images, sizes)


def read_truth(path: Path) -> tuple[DetectionData, Legend]:
    """The file is the test split. Boxes count as written, and images go by id, as in pycocotools."""
    problems = Problems()
    coco = _read(path, problems)
    stop_on_errors(problems)
    unknown = {key: image.unseen for key, image in coco.images.items() if image.unseen and not image.boxes}
    for key, reason in unknown.items():
        problems.warn("unlabelled_image", f"{path}, {coco.images[key].place}: it is not scored. {reason}.")
    tell_warnings(problems)
    ids = sorted(coco.images, key=lambda key: (isinstance(key, str), key))
    files = Counter(image.references[0] for image in coco.images.values())
    names = {key: image.references[0] for key, image in coco.images.items()}
    names = {key: name if files[name] == 1 else f"{name} (id {key})" for key, name in names.items()}
    classes = in_order(set(coco.categories.values()))
    samples = {key: _sample(path, names[key], coco.images[key], classes) for key in ids}
    # As training images they can be predicted on, and are not scored.
    spare = tuple(samples.pop(key) for key in unknown)
    labels = {
        names[key]: sorted((box.name, box.corners) for box in coco.images[key].boxes) for key in samples
    }
    data = DetectionData(
        path.stem, classes, spare, (), tuple(samples.values()), hash_value(labels), note=NOTE
    )
    return data, Legend(path, coco.categories, names)


def _read(path: Path, problems: Problems, **replaced: object) -> Coco:
    document = parse_json(path)
    if not is_coco(document):
        raise BadInput(f"{path} is not a COCO truth file: it needs images, annotations and categories.")
    return read_coco(document | replaced, path, path.name, problems)


def _sample(path: Path, name: str, image: Annotation, classes: tuple[str, ...]) -> Sample:
    for _, (x1, y1, x2, y2), place in image.boxes:
        if x2 < x1 or y2 < y1:
            raise BadInput(f"{path}, {place}: the box has a negative width or height.")
    width, height = map(round, image.size or (0, 0))
    boxes, labels = box_arrays([(box.name, box.corners) for box in image.boxes], classes)
    return Sample(name, path.parent / name, width, height, boxes, labels, group=name)
