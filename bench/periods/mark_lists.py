"""An inspection system's list of marks."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.core.errors import BadInput
from bench.core.table_rows import COIL_HEADINGS
from bench.core.tables import read_table
from bench.periods.lanes import Floats

POSITIONS = {"along_mm": (), "across_mm": ()}
EXTRAS = {"score": ("confidence",), "coil": COIL_HEADINGS}


class Marks(NamedTuple):
    along_mm: Floats
    across_mm: Floats
    scores: Floats | None


def read_marks(path: Path) -> dict[str, Marks]:
    """By coil, in the file's order. A file without a `coil` column is one coil, named ''."""
    table = read_table(path, POSITIONS, EXTRAS)
    along, across = table.numbers("along_mm"), table.numbers("across_mm")
    scores = table.numbers("score") if any(table.text("score")) else None
    rows_by_coil: dict[str, list[int]] = {}
    for row, coil in enumerate(table.text("coil")):
        rows_by_coil.setdefault(coil, []).append(row)
    if "" in rows_by_coil and len(rows_by_coil) > 1:
        raise BadInput(f"{table.where(rows_by_coil[''][0])}: the coil is blank, and other rows name one.")
    return {
        coil: Marks(along[rows], across[rows], None if scores is None else scores[rows])
        for coil, rows in zip(rows_by_coil, map(np.array, rows_by_coil.values()), strict=True)
    }
