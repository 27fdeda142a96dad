"""The one table reader and writer, for tables as spreadsheets and people save them."""

import csv
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.numbers import AMBIGUOUS, EITHER_WAY, decimal_mark, readings
from bench.core.table_rows import Columns, column_places, open_csv, open_workbook
from bench.core.text import name_key

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class InputTable:
    """The cells of the columns that were asked for, as stripped text."""

    path: Path
    separator: str
    headings: dict[str, str]
    """The file's own heading of each column that it has."""
    cells: dict[str, list[str]]
    lines: list[int]
    """The line of the file on which each row ends."""
    unused: Sequence[str] = ()
    """The filled columns and sheets that were not asked for, such as "the column 'Shift'"."""

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def text(self, column: str) -> list[str]:
        """Without the apostrophe that `write_table` puts before a formula. An absent column is all blank."""
        cells = self.cells.get(column) or [""] * len(self)
        return [
            cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell for cell in cells
        ]

    def numbers(self, column: str, blank: float | None = None) -> NDArray[np.float64]:
        """Finite numbers. A blank cell is an error unless `blank` gives its value."""
        cells = self.cells[column]
        with suppress(ValueError):
            values = np.array(cells, np.float64)
            plain = not any(map(EITHER_WAY.fullmatch, cells)) or self._decimal_mark == "."
            if plain and np.isfinite(values).all() and "_" not in "".join(cells):
                return values
        return np.array([self.number(column, row, blank) for row in range(len(self))], np.float64)

    def number(self, column: str, row: int, blank: float | None = None) -> float:
        cell, heading = self.cells[column][row], self.headings[column]
        if not cell and blank is not None:
            return blank
        values = readings(cell)
        if len(set(values.values())) > 1:
            if not self._decimal_mark:
                fix = "Save the numbers without thousands marks, and with more or fewer than three decimals."
                raise BadInput(f"{self.where(row)}: '{cell}' in column '{heading}' {AMBIGUOUS}. {fix}")
            return values[self._decimal_mark]
        if math.isfinite(value := next(iter(values.values()), math.nan)):
            return value
        raise BadInput(
            f"{self.where(row)}: column '{heading}' needs a number, not {repr(cell) if cell else 'a blank'}."
        )

    @cached_property
    def _decimal_mark(self) -> str | None:
        """What settles 1.651. Among commas its point is decimal, unless it stands among numbers like 812."""
        columns = self.cells.values()
        if self.separator == "," and not any("," in "".join(cells) for cells in columns):
            doubtful = (cells for cells in columns if any(map(str.isdecimal, cells)))
            if not any(any(map(EITHER_WAY.fullmatch, cells)) for cells in doubtful):
                return "."
        return decimal_mark(columns)


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> InputTable:
    """Finds the separator or sheet, and the header under any title rows. Headings match in any case."""
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    separator, header_line, header, below, unused = (open_workbook if is_workbook else open_csv)(
        path, required
    )
    places = column_places(header, {**required, **(optional or {})})
    keys = [name_key(heading) for heading in header]
    for place in places.values():
        if keys.count(keys[place]) > 1:
            raise BadInput(f"{path}, line {header_line}: two columns are headed '{header[place]}'.")
    rows, lines = [], []
    for line, row in below:
        if row == header or not "".join(row).strip():
            continue
        if "".join(row[len(header) :]).strip():
            raise BadInput(
                f"{path}, line {line}: {len(row)} cells under {len(header)} headings. "
                f"A cell that holds {separator!r}, such as a number with a decimal comma, needs quotes."
            )
        rows.append(row if len(row) >= len(header) else row + [""] * (len(header) - len(row)))
        lines.append(line)
    for place, heading in enumerate(header):
        if place not in places.values() and any(row[place].strip() for row in rows):
            unused.append(f"the column '{heading.strip()}'" if heading.strip() else f"column {place + 1}")
    headings = {name: header[place].strip() for name, place in places.items()}
    cells = {name: [row[place].strip() for row in rows] for name, place in places.items()}
    return InputTable(path, separator, headings, cells, lines, unused)


def write_table(target: Path | TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A path is written atomically. Text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(target, Path):
        with atomic(target) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write_table(file, header, rows)
        return
    writer = csv.writer(target, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # The writer quotes only its own line ending, so a bare carriage return would start a new row.
    text = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if cell.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS) else text
