"""An inspection system's list of marks, or the `boxes.csv` of `bench predict`."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np

from bench.core.errors import BadInput
from bench.core.table_rows import COIL_HEADINGS
from bench.core.tables import read_table
from bench.core.text import name_key
from bench.datasets.reading.formats.box_table import CLASS
from bench.periods.causes import Marks
from bench.periods.lanes import Floats, Indices

POSITIONS = {"along_mm": (), "across_mm": ()}
EXTRAS = {
    "score": ("confidence",),
    "coil": COIL_HEADINGS,
    # A column headed "name" may well hold each mark's own.
    "class": (*(heading for heading in CLASS if heading != "name"), "defect_class", "type", "class_id"),
    "length_mm": (),
    **dict.fromkeys(("image", "ymin", "ymax", "series"), ()),
}
ROUNDING_MM = 0.25
LAST_NUMBER = re.compile(r"([0-9]{1,15})[^0-9]*$")


@dataclass
class MarkList:
    marks: dict[tuple[str, str], Marks] = field(default_factory=dict)
    """By coil and class, in the file's order. Either is '' where the file has no such column."""
    frames_mm: dict[str, float] = field(default_factory=dict)
    """The length of each coil's frames, where the file shows it."""
    notes: list[str] = field(default_factory=list)


def read_marks(path: Path, frames: dict[str, tuple[float, float]] | None = None) -> MarkList:
    """`frames` holds what is known of each coil: a frame's length, and the millimetres in a row of pixels."""
    table, found = read_table(path, POSITIONS, EXTRAS), MarkList()
    predicted = all(name in table for name in ("image", "ymin", "ymax", "series"))
    # `bench predict` gives no place to the boxes of an image that is not a frame of a coil.
    blank = np.nan if predicted else None
    along, across = table.numbers("along_mm", blank), table.numbers("across_mm", blank)
    placed = np.flatnonzero(np.isfinite(along + across))
    if len(placed) < len(table):
        found.notes.append(f"Boxes that lie on no coil, and are left out: {len(table) - len(placed):,}.")
    scores = table.numbers("score") if any(table.text("score")) else None
    lengths = table.numbers("length_mm", blank=0) if "length_mm" in table else None
    if predicted:
        top, bottom, lengths = table.numbers("ymin"), table.numbers("ymax"), np.zeros(len(table))
    images, coils, classes = map(table.text, ("image", "coil", "class"))
    by_coil = _grouped(coils, placed, str)
    if "" in by_coil and len(by_coil) > 1:
        raise BadInput(f"{table.where(by_coil[''][0])}: the coil is blank, and other rows name one.")
    for coil, rows in by_coil.items():
        if predicted and lengths is not None:
            centres = (top[rows] + bottom[rows]) / 2
            frame = (frames or {}).get(coil) or _frame_of([images[row] for row in rows], centres, along[rows])
            if frame:
                found.frames_mm[coil], lengths[rows] = frame[0], (bottom[rows] - top[rows]) * frame[1]
        for name, own in _grouped(classes, rows, name_key).items():
            extras = (None if values is None else values[own] for values in (scores, lengths))
            found.marks[coil, name] = Marks(along[own], across[own], *extras)
    if predicted:
        found.notes.append(
            "This file holds faint boxes only where they lie in a series, so the p-values are too small. "
            "Give the folder of the predictions to search every box."
        )
    return found


def _grouped(names: list[str], rows: Indices, key: Callable[[str], str]) -> dict[str, Indices]:
    """The rows of each name, under its first spelling."""
    groups = defaultdict(list)
    for row in rows.tolist():
        groups[key(names[row])].append(row)
    return {names[own[0]]: np.array(own) for own in groups.values()}


def _frame_of(images: list[str], centres: Floats, along: Floats) -> tuple[float, float] | None:
    """A frame's length and a row's, if along = start + frame number x one + row x the other settles them."""
    numbers = [LAST_NUMBER.search(PurePosixPath(image).stem) for image in images]
    if not all(numbers):
        return None
    frames = np.array([int(number[1]) for number in numbers if number], float)
    same_row = np.ptp(centres) == 0
    terms = np.column_stack([frames, centres][: 1 if same_row else 2])
    terms, offsets = terms - terms.mean(0), along - along.mean()
    fit, _, _, spreads = np.linalg.lstsq(terms, offsets)
    if len(along) <= len(fit) + 1 or spreads[-1] < 1 or np.abs(terms @ fit - offsets).max() > ROUNDING_MM:
        return None
    frame = float(fit[0])
    if frame <= 0:
        return None
    return frame, float(along[0] % frame / max(centres[0], 1) if same_row else fit[1])
