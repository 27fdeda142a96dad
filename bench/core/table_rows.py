"""Finding the header in a CSV or a workbook, and the rows below it, each with its line."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.core.errors import BadInput
from bench.core.numbers import EITHER_WAY
from bench.core.text import MOST_TEXT_BYTES, name_key, read_bytes, read_text

Rows = Iterator[tuple[int, list[str]]]
Columns = Mapping[str, Sequence[str]]
"""Our name for each column, and the other headings that it may have, the best first."""

SEPARATORS = ",;\t|"
MOST_ROWS_ABOVE_HEADER = 30
END_MARK = "end"

# One cell may hold the run lengths of a whole mask.
csv.field_size_limit(MOST_TEXT_BYTES)

# Those that mean the coil in every table. Case and punctuation never matter.
COIL_HEADINGS = (
    "coil",
    *(
        f"{thing}_{ending}"
        for thing in ("coil", "strip", "band", "bund")
        for ending in (
            "id",
            "no",
            "nr",
            "num",
            "number",
            "nummer",
            "n°",
            "#",
            "name",
            "code",
            "ref",
            "serial",
        )
    ),
    *("coil_ident", "strip_ident", "bund", "bobine", "bobina"),
    *("卷号", "钢卷号", "钢卷", "コイル番号", "코일번호"),
)


class MissingColumns(BadInput):
    """The file is some other table than the one that was asked for."""


class Sheet(NamedTuple):
    separator: str
    header_line: int
    header: list[str]
    rows: Rows
    unused: list[str]
    """A workbook's other sheets."""


def open_csv(path: Path, required: Columns) -> Sheet:
    text = list(io.StringIO(read_text(path), newline=""))
    candidates = (
        (separator, line, row)
        for separator in SEPARATORS
        for line, one in enumerate(text[: MOST_ROWS_ABOVE_HEADER + 1], 1)
        for _, row in _csv_rows(path, [one], separator)
    )
    separator, line, header = _best_header(path, candidates, required)
    return Sheet(separator, line, header, _csv_rows_below(path, text, line, separator), [])


def open_workbook(path: Path, required: Columns) -> Sheet:
    sheets = _workbook_sheets(path)
    candidates = [
        (name, line, row)
        for name, rows in sheets.items()
        for line, row in enumerate(rows[: MOST_ROWS_ABOVE_HEADER + 1], 1)
    ]
    sheet, line, header = _best_header(path, candidates, required)
    for other, _, row in candidates:
        if other != sheet and len(column_places(row, required)) == len(required):
            raise BadInput(f"{path}: the sheets '{sheet}' and '{other}' both hold such a table. Join them.")
    unused = [f"the sheet '{name}'" for name, rows in sheets.items() if rows and name != sheet]
    return Sheet("", line, header, enumerate(sheets[sheet][line:], line + 1), unused)


def _best_header(
    path: Path, candidates: Iterable[tuple[str, int, list[str]]], required: Columns
) -> tuple[str, int, list[str]]:
    """Each candidate is a separator or a sheet's name, a line and its row. The first that fits is taken."""
    best: tuple[tuple[int, int], int, list[str]] = ((-1, 0), 0, [])
    for source, line, row in candidates:
        if (fit := (len(column_places(row, required)), len(row)))[0] == len(required):
            return source, line, row
        if fit > best[0]:
            best = fit, line, row
    _, line, header = best
    missing = [name for name in required if name not in column_places(header, required)]
    wanted = "; ".join(
        " or ".join(f"'{h}'" for h in list(dict.fromkeys((n, *required[n])))[:4]) for n in missing
    )
    found = f"Line {line} has: {', '.join(header)[:200]}." if any(header) else "The file is empty."
    raise MissingColumns(f"{path}: no column is headed {wanted}. {found}")


def column_places(header: Sequence[str], columns: Columns) -> dict[str, int]:
    keys = {name_key(heading.strip()): place for place, heading in enumerate(header) if len(heading) < 200}
    places: dict[str, int] = {}
    for name, aliases in columns.items():
        for heading in (name, *aliases):
            if (place := keys.get(name_key(heading))) is not None and place not in places.values():
                places[name] = place
                break
    return places


def _csv_rows(path: Path, lines: Iterable[str], separator: str) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise BadInput(f"{path}, line {reader.line_num}: not a readable table ({error}).") from None


def _csv_rows_below(path: Path, lines: list[str], header_line: int, separator: str) -> Rows:
    """A quote that is left open would swallow every later row, and with them the end mark."""
    line = header_line
    for count, row in _csv_rows(path, [*[""] * header_line, *lines[header_line:], END_MARK], separator):
        if count <= len(lines):
            yield (line := count), row
        elif row != [END_MARK]:
            raise BadInput(f"{path}, line {line + 1}: a quote is never closed.")


def _workbook_sheets(path: Path) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        # A coil's name is often merged over the rows of its images. OpenDocument's merges cannot be read.
        merges = path.suffix.lower() != ".ods"
        sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in book.sheet_names]
    except CalamineError as error:
        raise BadInput(f"{path}: not a readable workbook ({error}).") from None
    texts = {}
    for sheet in sheets:
        rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        texts[sheet.name] = rows
    return texts


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    # A workbook's numbers are exact. A fourth decimal keeps 1.651 from looking like a thousand.
    return f"{value}0" if EITHER_WAY.fullmatch(str(value)) else str(value).removesuffix(".0")
