"""From a file of predictions to boxes on a data set's images, or to a refusal that names the slip."""

from collections.abc import Sequence

import numpy as np

from bench.core.detection import DetectionData
from bench.core.errors import BadInput
from bench.datasets.class_numbers import OwnClasses
from bench.scoring.alignment import UNKNOWN, UNSCORED, Alignment, ImageIndex, align_classes, align_images
from bench.scoring.matching import Predictions
from bench.scoring.misreadings.boxes import refuse_fractions, refuse_misread_boxes
from bench.scoring.misreadings.classes import choose_classes
from bench.scoring.misreadings.fit import TrueBoxes
from bench.scoring.misreadings.images import refuse_misread_images, refuse_unconfirmed_images
from bench.scoring.predictions import PredictionFile
from bench.scoring.truth import Legend


def interpret(
    file: PredictionFile, data: DetectionData, own: OwnClasses, legends: Sequence[Legend]
) -> tuple[Predictions, list[str]]:
    """The predictions, on the test, validation and training images in that order, and notes for the user.

    Of `legends`, the first explains the classes, and the first that has images explains those.
    """
    refuse_fractions(file)
    of_images = next((legend for legend in legends if legend.images), None)
    of_classes = next(iter(legends), None)
    if not of_classes and own.source and (numbered := own.numbered(data.classes)):
        of_classes = Legend(own.source, dict(enumerate(numbered)))
    index = ImageIndex(data, of_images.path if of_images else file.path)
    true = TrueBoxes(index.samples)
    images = align_images(file, index, of_images)
    readings = align_classes(file, data.classes, own, of_classes)
    file, notes = _in_original_pixels(file, images, true, of_images)

    rows = true.sample(images.rows, images.places < len(data.test), file.scores)
    refuse_misread_images(file, images, rows, true, index, of_images)
    if images.error:
        raise images.error
    image = images.by_row
    refuse_misread_boxes(file, image[rows], rows, true)
    refuse_unconfirmed_images(file, images, rows, true)
    classes = choose_classes(file, readings, image, true, data.classes)
    if classes.error:
        raise classes.error

    found = Predictions(image, classes.by_row, file.boxes, file.scores)
    if (unscored := found.label == UNSCORED).any():
        found = found.take(np.flatnonzero(~unscored))
        names = ", ".join(f"'{classes.names[key]}'" for key in np.flatnonzero(classes.places == UNSCORED))
        notes.append(
            f"{unscored.sum():,} predictions of {names} are not scored: the data set has no such box."
        )
    if classes.assumed:
        pairs = sorted(zip(classes.keys, classes.names, strict=True), key=lambda pair: str(pair[0]).zfill(9))
        reading = ", ".join(f"{key} as '{name}'" for key, name in pairs)
        notes.append(f"No file numbers the classes. The boxes bear out reading {reading}.")
    if images.namesakes:
        notes.append(
            f"{len(images.namesakes):,} file names are in several parts, and are read as the test part's."
        )
    return found, notes


def _in_original_pixels(
    file: PredictionFile, images: Alignment, true: TrueBoxes, legend: Legend | None
) -> tuple[PredictionFile, list[str]]:
    """An export that resized its images says so in its COCO file."""
    sizes, known = true.sizes[images.places], images.places != UNKNOWN
    if file.fractions:
        if not sizes[known].all():
            raise BadInput(f"{file.path} holds fractions, but the truth file lacks the size of some images.")
        return file._replace(boxes=file.boxes * np.tile(sizes, 2)[images.rows]), []
    if not legend or not legend.sizes or not len(sizes):
        return file, []
    stated = np.array([legend.sizes.get(name, size) for name, size in zip(images.names, sizes, strict=True)])
    resized = np.flatnonzero((stated != sizes).any(axis=1) & sizes.all(axis=1))
    if not len(resized):
        return file, []
    scale = np.ones_like(sizes)
    scale[resized] = sizes[resized] / stated[resized]
    # Resizing rounds each side to whole pixels.
    reshaped = np.abs(scale[resized, 0] / scale[resized, 1] - 1) > (1 / stated[resized]).sum(axis=1)
    key = resized[reshaped.argmax()]
    theirs, ours = (f"{width:g}x{height:g}" for width, height in (stated[key], sizes[key]))
    change = f"'{images.names[key]}' is {theirs} in {legend.path.name}, and {ours} in the data set"
    if reshaped.any():
        raise BadInput(
            f"{file.path} was made on resized images: {change}. Whether they were stretched, padded or cut "
            "is not stated. Predict on the original images, which `bench data export` writes."
        )
    note = f"The boxes of {len(resized):,} resized images are scaled back: {change}."
    return file._replace(boxes=file.boxes * np.tile(scale, 2)[images.rows]), [note]
