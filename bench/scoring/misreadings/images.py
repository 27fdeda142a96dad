"""Image ids that are shifted or in another order, and names that belong to another part of the split."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from bench.core.errors import BadInput
from bench.datasets.reading.formats.coco import Id, coco_id
from bench.datasets.reading.listing import stem
from bench.scoring.alignment import NEEDS_IDS, UNKNOWN, Alignment, ImageIndex, Places
from bench.scoring.misreadings.fit import FAR, Z_OF_GOOD_FIT, Z_OF_POOR_FIT, Fit, TrueBoxes
from bench.scoring.overlap import areas
from bench.scoring.predictions import Floats, PredictionFile
from bench.scoring.truth import Legend

MOST_PAIRS = 4_000_000
LEAST_SIMILARITY = 0.2
ADVICE = "Which COCO file were they made against? Give it with --ids, or put file names in place of the ids."


def refuse_misread_images(
    file: PredictionFile,
    images: Alignment,
    rows: Places,
    true: TrueBoxes,
    index: ImageIndex,
    legend: Legend | None,
) -> None:
    """`rows` is a sample of the file."""
    keys, boxes = images.rows[rows], file.boxes[rows]
    given = true.fit(images.places[keys], boxes)

    def beyond_chance(places: Places, fit: Fit) -> bool:
        return fit.is_surely_above(true.by_chance(places[keys], boxes))

    for places in _namesakes(images):
        fit = true.fit(places[keys], boxes)
        # Half as good is enough: a file that mixes both parts fits each equally.
        if fit.ap > given.ap / 2 and (fit.iou > given.iou).any() and beyond_chance(places, fit):
            raise BadInput(
                f"{file.path}: its boxes fit the training or validation images that have the same file names "
                f"as the test images ({fit}). Predict on the test split, or name each image with its folder."
            )
    if not images.numbered or given.ap > 1 / FAR or not len(rows):
        return
    numbers = [coco_id(key) for key in images.keys]
    readings = []
    for words, numbering in _other_numberings(int(min(numbers)), index, legend):
        places = np.array([numbering.get(number, UNKNOWN) for number in numbers])
        readings.append((true.fit(places[keys], boxes), words, places))
    for fit, words, places in sorted(readings, key=lambda reading: -reading[0].ap):
        if fit.is_surely_above(given) and beyond_chance(places, fit):
            raise BadInput(
                f"{file.path}: the image ids seem to {words}. "
                f"Read so, the boxes score far higher: {fit}. {ADVICE}"
            )
    if images.error or beyond_chance(images.places, given):
        return
    confident = slice(max(1, min(len(rows), len(true.on(images.places[keys])))))
    if pair := _fit_other_images(keys[confident], boxes[confident], images.places, true):
        name = index.samples[pair[1]].name
        raise BadInput(
            f"{file.path}: the image ids seem to be in another order. The boxes score far higher on other "
            f"images than on their own: those of the id {images.keys[pair[0]]} fit '{name}'. {ADVICE}"
        )


def refuse_unconfirmed_images(file: PredictionFile, images: Alignment, rows: Places, true: TrueBoxes) -> None:
    """A number may be a file's name or a COCO id. It is read as a name only if boxes then find defects."""
    image, boxes = images.by_row[rows], file.boxes[rows]
    if not images.assumed or not len(rows):
        return
    given = true.fit(image, boxes)
    if not (given.is_exact or given.is_surely_above(true.by_chance(image, boxes))):
        raise BadInput(f"{file.where(0)}: The image id {images.keys[0]} {NEEDS_IDS}")


def _namesakes(images: Alignment) -> Iterator[Places]:
    """The images are in the order test, validation, training, so these are mostly the last two parts."""
    for choice in (0, -1) if images.namesakes else ():
        places = np.full_like(images.places, UNKNOWN)
        places[list(images.namesakes)] = [others[choice] for others in images.namesakes.values()]
        yield places


def _other_numberings(
    lowest: int, index: ImageIndex, legend: Legend | None
) -> Iterator[tuple[str, Mapping[Id, int]]]:
    orders = {}
    if legend and legend.images:
        listed = {key: min(index.find(name), default=UNKNOWN) for key, name in legend.images.items()}
        ids = {key: place for key, place in listed.items() if isinstance(key, int)}
        for shift in sorted({-2, -1, 1, 2, lowest - min(ids, default=lowest)} - {0}, key=abs):
            words = f"be too {'high' if shift > 0 else 'low'} by {abs(shift)}"
            yield words, {key + shift: place for key, place in ids.items()}
        ordered_ids = sorted(ids)
        for step, words in (1, "next"), (-1, "previous"):
            moved = np.roll(ordered_ids, -step).tolist()
            yield (
                f"be those of the {words} image",
                dict(zip(moved, map(ids.__getitem__, ordered_ids), strict=True)),
            )
        orders[f"the images as {legend.path.name} lists them"] = list(listed.values())
        orders["the images in the order of their ids"] = [ids[key] for key in ordered_ids]
    for part, samples in index.parts.items():
        names = sorted(sample.name for sample in samples)
        for words, ordered in (
            ("their names", names),
            ("the numbers in their names", sorted(names, key=_natural)),
        ):
            orders[f"the {part} images in the order of {words}"] = [index.places[name] for name in ordered]
    for words, order in orders.items():
        for first in 0, 1:
            yield f"count {words}, from {first}", dict(enumerate(order, first))
    numbers = ((re.findall(r"\d{1,18}", stem(name)), place) for name, place in reversed(index.places.items()))
    yield "be the numbers in the file names", {int(found[-1]): place for found, place in numbers if found}


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _fit_other_images(keys: Places, boxes: Floats, places: Places, true: TrueBoxes) -> tuple[int, int] | None:
    """For an order that has no name: a key and its real image, if most keys have one that is not their own.

    The best of many images fits any boxes somewhat. The controls are therefore the same search with boxes
    that are no image's: with their vertical extents shuffled, turned over, or dealt anew to the keys.
    """
    last = np.sort(keys)[: max(1, MOST_PAIRS // len(true.box))][-1]
    keys, boxes = keys[keys <= last], boxes[keys <= last]
    distinct, rng = np.unique(keys), np.random.default_rng(0)
    similarity = _similarity(keys, boxes, true)
    best, own = similarity.max(axis=1), similarity[np.arange(len(distinct)), places[distinct]]
    if best.mean() < max(LEAST_SIMILARITY, 4 * own.mean()):
        return None

    def leads(control: Floats, factor: float, z: float) -> bool:
        change = np.sign(best - control)
        far = best.mean() >= factor * control.mean() or 1 - best.mean() < (1 - control.mean()) / 4
        return bool(far and change.sum() >= z * np.sqrt(np.count_nonzero(change)))

    shuffled = boxes.copy()
    shuffled[:, 1::2] = rng.permutation(boxes[:, 1::2])
    turned = np.tile(true.sizes[places[keys]], 2) - boxes[:, [2, 3, 0, 1]]
    controls = [
        _similarity(their_keys, their_boxes, true).max(axis=1)
        for their_keys, their_boxes in ((keys, shuffled), (keys, turned), (rng.permutation(keys), boxes))
    ]
    one_to_one = len(set(similarity.argmax(axis=1))) >= 0.85 * len(distinct)
    # Small defects single out their image. Large ones do so only together, and by less.
    if (one_to_one and leads(controls[0], 2, Z_OF_GOOD_FIT)) or all(
        leads(one, 1.25, Z_OF_POOR_FIT) for one in controls
    ):
        key = int((best - own).argmax())
        return int(distinct[key]), int(similarity[key].argmax())
    return None


def _similarity(keys: Places, boxes: Floats, true: TrueBoxes) -> Floats:
    """For each key and each image: an F1 in which only a close overlap counts much."""
    _, key, counts = np.unique(keys, return_inverse=True, return_counts=True)
    total = np.zeros((len(counts), len(true.counts)))
    true_areas = areas(true.box)
    for row, box in zip(key, boxes, strict=True):
        width = np.minimum(true.box[:, 2], box[2]) - np.maximum(true.box[:, 0], box[0])
        height = np.minimum(true.box[:, 3], box[3]) - np.maximum(true.box[:, 1], box[1])
        near = np.flatnonzero((width > 0) & (height > 0))
        shared = width[near] * height[near]
        best = np.zeros(len(true.counts))
        np.maximum.at(best, true.image[near], shared / (true_areas[near] + areas(box[None]) - shared))
        total[row] += best**3
    return 2 * total / (counts[:, None] + true.counts)
