"""A table of run-length masks, as in Kaggle's Severstal set: a row for each image and class."""

import re
from collections.abc import Sequence

import numpy as np

from bench.cards.datasets import DatasetCard
from bench.core.tables import InputTable
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import (
    UNNAMED_CLASS,
    Annotation,
    Box,
    Runs,
    bad_label,
    class_name,
    means_clean,
)
from bench.datasets.reading.image_facts import Facts
from bench.datasets.reading.listing import Listing
from bench.datasets.reading.masks.run_lengths import kaggle_boxes, whole_numbers

RUNS = ("encoded_pixels", "rle", "rle_mask", "mask_rle", "run_lengths", "run_length", "encoding")
IMAGE_AND_CLASS = ("image_id_class_id", "image_class", "image_label")
JOINED = re.compile(r"(.+?\.[a-zA-Z]{3,4})_(.*)")
NO_RUNS = ("", "-1", "nan", "[]")


def read_run_table(table: InputTable, file: str, problems: Problems) -> list[Annotation]:
    annotations: dict[tuple[str, str], Annotation] = {}
    joined = "image_and_class" in table
    columns = "image_and_class" if joined else "image", "class", "runs", "split", "group"
    for row, (image, name, text, split, group) in enumerate(zip(*map(table.text, columns), strict=True)):
        place = f"line {table.lines[row]}"
        if joined:
            found = JOINED.fullmatch(image)
            image, name = (found[1], found[2]) if found else image.rpartition("_")[::2]
        try:
            if not image:
                raise ValueError("the row names no image")
            annotation = annotations.setdefault((image, split), Annotation("csv", file, [image], place=place))
            annotation.split, annotation.group = split, annotation.group or group
            if text.lower() in NO_RUNS:
                annotation.tags += [name] if name not in ("", "0") else []
                continue
            if len(numbers := whole_numbers(text)) % 2 or not numbers.size:
                raise ValueError("the run lengths must be pairs of a first pixel and a length")
            name = class_name(name) if joined or "class" in table else UNNAMED_CLASS
            annotation.runs += [] if means_clean(name) else [Runs(name, numbers.reshape(-1, 2), place)]
        except ValueError as error:
            problems.error("bad_label", bad_label(table.where(row), error))
    classes = {runs.name for annotation in annotations.values() for runs in annotation.runs}
    for annotation in annotations.values():
        # With a row for every class, a blank says that the class is absent. A lone one claims a defect.
        if classes <= {*annotation.tags, *(runs.name for runs in annotation.runs)}:
            annotation.tags = []
    return list(annotations.values())


def runs_to_boxes(
    listing: Listing, labels: Sequence[tuple[Annotation, Facts]], card: DatasetCard, problems: Problems
) -> None:
    """Runs have a shape only once the size of their image is known."""
    labels = [(annotation, facts) for annotation, facts in labels if annotation.runs]
    along_rows = card.run_order == "rows" if card.run_order else _steps_by_width(labels)
    for annotation, facts in labels:
        for name, pairs, place in annotation.runs:
            try:
                boxes = kaggle_boxes(pairs, facts.width, facts.height, along_rows)
            except ValueError as error:
                problems.error("bad_label", bad_label(listing.show(annotation.source, place), error))
            else:
                annotation.boxes += [Box(name, corners, place) for corners in boxes]


def _steps_by_width(labels: Sequence[tuple[Annotation, Facts]]) -> bool:
    """Within a defect, each run starts about one line after the last, which shows how long a line is."""
    votes = 0
    for annotation, facts in labels:
        for runs in annotation.runs:
            steps = np.diff(runs.pairs[:, 0])
            votes += int((abs(steps - facts.width) <= 1).sum() - (abs(steps - facts.height) <= 1).sum())
    return votes > 0
