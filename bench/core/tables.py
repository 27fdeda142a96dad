"""The one CSV reader and writer, for tables as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.text import name_key, read_text

Columns = Mapping[str, Sequence[str]]
"""Our name for each column, and the other headings that it may have, the best first."""

SEPARATORS = ",;\t|"
MOST_ROWS_ABOVE_HEADER = 30
END_MARK = "end"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
GROUPING_MARKS = str.maketrans({"\u2212": "-"} | dict.fromkeys(" '\u00a0\u202f\u2009\u2019"))
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
WRITTEN_WITH = {
    decimal: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{decimal}]\d*)?([eE][-+]?\d+)?")
    for decimal, group in (".,", ",.")
}


class MissingColumns(BadInput):
    """The file is some other table than the one that was asked for."""


@dataclass(frozen=True)
class Table:
    """The cells of the columns that were asked for, as stripped text."""

    path: Path
    separator: str
    headings: dict[str, str]
    """The file's own heading of each column that it has."""
    cells: dict[str, list[str]]
    lines: list[int]
    """The line of the file on which each row ends."""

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
        if self._decimal_mark == "." and "_" not in "".join(self.cells[column]):
            try:
                values = np.array(self.cells[column], np.float64)
                if np.isfinite(values).all():
                    return values
            except ValueError:
                pass
        return np.array([self.number(column, row, blank) for row in range(len(self))], np.float64)

    def number(self, column: str, row: int, blank: float | None = None) -> float:
        cell = self.cells[column][row]
        if not cell and blank is not None:
            return blank
        digits = cell.translate(GROUPING_MARKS)
        mark = self._decimal_mark
        if EITHER_WAY.fullmatch(digits) and mark is None:
            raise BadInput(
                f"{self.where(row)}: '{cell}' in column '{self.headings[column]}' could have a decimal or "
                "a thousands mark. Save the numbers with decimal points and no thousands marks."
            )
        for decimal in (",", ".") if mark == "," else (".", ","):
            if WRITTEN_WITH[decimal].fullmatch(digits) and re.match(r"[-+]?[.,]?\d", digits):
                value = float(digits.replace("." if decimal == "," else ",", "").replace(",", "."))
                if np.isfinite(value):
                    return value
        found = f"'{cell}'" if cell else "a blank"
        raise BadInput(f"{self.where(row)}: column '{self.headings[column]}' needs a number, not {found}.")

    @cached_property
    def _decimal_mark(self) -> str | None:
        """What settles a number like 1,234: the file's other numbers, else its separator."""
        with_comma = [cells for cells in self.cells.values() if "," in "".join(cells)]
        if not with_comma:
            return "."
        marks = set()
        for cells in self.cells.values():
            for cell in set(cells):
                digits = cell.translate(GROUPING_MARKS)
                fitting = [mark for mark, pattern in WRITTEN_WITH.items() if pattern.fullmatch(digits)]
                if len(fitting) == 1 and any(map(str.isdigit, digits)):
                    marks.add(fitting[0])
        if len(marks) == 1:
            return marks.pop()
        if not any(EITHER_WAY.fullmatch(cell) and "," in cell for cells in with_comma for cell in cells):
            return "."
        return "," if self.separator == ";" and not marks else None


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> Table:
    """Finds the separator and the header, under any title rows. Headings match in any case and spacing."""
    text = list(io.StringIO(read_text(path), newline=""))
    separator, header_line, header = _find_header(path, text, required)
    places = _places(header, {**required, **(optional or {})})
    keys = [name_key(heading) for heading in header]
    for place in places.values():
        if keys.count(keys[place]) > 1:
            raise BadInput(f"{path}, line {header_line}: two columns are headed '{header[place]}'.")
    rows, lines = [], []
    for line, row in _rows_below(path, text, header_line, separator):
        if row == header or not "".join(row).strip():
            continue
        if len(row) < len(header):
            row += [""] * (len(header) - len(row))
        elif len(row) > len(header) and "".join(row[len(header) :]).strip():
            raise BadInput(
                f"{path}, line {line}: {len(row)} cells under {len(header)} headings. "
                f"A cell that holds {separator!r}, such as a number with a decimal comma, needs quotes."
            )
        rows.append(row)
        lines.append(line)
    headings = {name: header[place].strip() for name, place in places.items()}
    cells = {name: [row[place].strip() for row in rows] for name, place in places.items()}
    return Table(path, separator, headings, cells, lines)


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


def _rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise BadInput(f"{path}, line {reader.line_num}: not a readable table ({error}).") from None


def _rows_below(
    path: Path, lines: list[str], header_line: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    """A quote that is left open would swallow every later row, and with them the end mark."""
    line = header_line
    for count, row in _rows(path, [*[""] * header_line, *lines[header_line:], END_MARK], separator):
        if count <= len(lines):
            yield (line := count), row
        elif row != [END_MARK]:
            raise BadInput(f"{path}, line {line + 1}: a quote is never closed.")


def _find_header(path: Path, lines: list[str], required: Columns) -> tuple[str, int, list[str]]:
    best: tuple[int, int, str, int, list[str]] = (-1, 0, ",", 0, [])
    for separator in SEPARATORS:
        for line, text in enumerate(lines[: MOST_ROWS_ABOVE_HEADER + 1], 1):
            for _, row in _rows(path, [text], separator):
                fit = (len(_places(row, required)), len(row))
                if fit[0] > best[0] or (fit > best[:2] and fit[0] < len(required)):
                    best = (*fit, separator, line, row)
    _, _, separator, line, header = best
    if missing := [name for name in required if name not in _places(header, required)]:
        wanted = "; ".join(" or ".join(f"'{h}'" for h in (name, *required[name][:3])) for name in missing)
        found = f"Line {line} has: {', '.join(header)[:200]}." if any(header) else "The file is empty."
        raise MissingColumns(f"{path}: no column is headed {wanted}. {found}")
    return separator, line, header


def _places(header: Sequence[str], columns: Columns) -> dict[str, int]:
    keys = {name_key(heading.strip()): place for place, heading in enumerate(header)}
    places: dict[str, int] = {}
    for name, aliases in columns.items():
        for heading in (name, *aliases):
            if (place := keys.get(name_key(heading))) is not None and place not in places.values():
                places[name] = place
                break
    return places
