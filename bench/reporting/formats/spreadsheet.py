"""One rectangular CSV: a line for each row of each table, with unrounded numbers and scores as fractions."""

import io
from collections.abc import Iterator

from bench.core.tables import write_table
from bench.reporting.document import Document
from bench.reporting.tables import Table


def render(document: Document) -> str:
    lines = [line for table in document.tables for line in _lines(table)]
    header = list(dict.fromkeys(key for line in lines for key in line))
    text = io.StringIO()
    write_table(text, header, ([line.get(key) for key in header] for line in lines))
    return text.getvalue()


def _lines(table: Table) -> Iterator[dict[str, object]]:
    for block, rows in table.body:
        for cells in rows:
            line: dict[str, object] = {"table": table.kind, **table.scope, **block.scope}
            line["published"] = block.published
            for column, cell in zip(table.shown_columns, cells, strict=True):
                line[column.key] = cell.value if column.scale else cell.key or cell.text
                if cell.text and (column.scale or cell.key):
                    line[f"{column.key}_label"] = cell.text
                if cell.low is not None:
                    line |= {f"{column.key}_low": cell.low, f"{column.key}_high": cell.high}
                if cell.tags:
                    line[f"{column.key}_marks"] = "; ".join(cell.tags)
            yield line
