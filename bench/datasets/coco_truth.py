"""A COCO truth file read without its images, with the ids that results made against it refer to."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bench.cards.datasets import DatasetCard
from bench.core.detection import Sample
from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.datasets.boxes import settle_boxes
from bench.datasets.class_names import in_order, resolve_classes
from bench.datasets.formats.coco import Id, is_coco, read_coco
from bench.datasets.formats.documents import parse_json
from bench.datasets.image_facts import Facts
from bench.datasets.listing import base_name
from bench.datasets.loading import box_arrays, stop_on_errors, tell_warnings
from bench.datasets.problems import Problems


@dataclass(frozen=True)
class CocoTruth:
    samples: tuple[Sample, ...]
    """Sorted by name, each a group of its own. Their pixels cannot be read."""
    classes: tuple[str, ...]
    """Those with boxes."""
    image_names: dict[Id, str]
    """Look ids up through `formats.coco.coco_id`."""
    category_names: dict[Id, str]
    """Every category, with boxes or not."""
    content: str
    """A hash of the labels alone."""


def read_coco_truth(path: Path) -> CocoTruth:
    document = parse_json(path)
    if not is_coco(document):
        raise BadInput(f"{path} is not a COCO truth file: it needs images, annotations and categories.")
    problems = Problems()
    coco = read_coco(document, path, path.name, problems)
    counts = Counter(box.name for image in coco.images.values() for box in image.boxes)
    spellings = resolve_classes(
        counts, dict.fromkeys(counts, str(path)), DatasetCard(name=path.stem), problems
    )
    files = {key: image.references[0].replace("\\", "/") for key, image in coco.images.items()}
    if repeated := [file for file, count in Counter(files.values()).items() if count > 1]:
        raise BadInput(f"{path}: two images have the file name '{repeated[0]}'.")
    taken = Counter(map(base_name, files.values()))
    names = {key: base_name(file) if taken[base_name(file)] == 1 else file for key, file in files.items()}
    sizes, boxes = {}, {}
    for key, image in coco.images.items():
        if not image.size:
            raise BadInput(f"{path}, {image.place}: the image needs its width and height.")
        image.size = sizes[key] = round(image.size[0]), round(image.size[1])
        facts = Facts(*sizes[key], orientation=1, colour=False, pixels="", intensities=None)
        boxes[key] = settle_boxes(image, facts, spellings, lambda _, place: f"{path}, {place}", problems)
    stop_on_errors(problems)
    tell_warnings(problems)
    classes = in_order({name for labelled in boxes.values() for name, _ in labelled})
    order = sorted(names, key=names.__getitem__)
    return CocoTruth(
        samples=tuple(
            Sample(
                names[key],
                path.parent / files[key],
                *sizes[key],
                *box_arrays(boxes[key], classes),
                names[key],
            )
            for key in order
        ),
        classes=classes,
        image_names=names,
        category_names={key: spellings.get(name, name) for key, name in coco.categories.items()},
        content=hash_value([(names[key], sizes[key], boxes[key]) for key in order]),
    )
