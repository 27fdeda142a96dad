"""GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator

from bench.reporting.document import Document
from bench.reporting.formats.text import one_line
from bench.reporting.tables import Cell, Column, Note, Table

# An underscore inside a word, as in neu_det, is never emphasis.
SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


def escape(text: str) -> str:
    return SPECIAL.sub(r"\\\g<0>", one_line(text))


def render(document: Document) -> str:
    parts = [f"# {escape(document.title)}", escape(document.summary), _bullets(document.damaged)]
    for section in document.sections:
        parts += [f"## {escape(section.title)}", escape(section.lead)]
        parts += map(_note, section.statements)
        for table in section.tables:
            parts += [f"### {escape(table.title)}", "\n".join(_lines(table)), *map(_note, table.shown_notes)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _note(note: Note) -> str:
    return f"**{escape(note.lead)}** {escape(note.text)}"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {escape(item)}" for item in items)


def _lines(table: Table) -> Iterator[str]:
    columns = table.shown_columns
    yield _line(escape(column.full_title) for column in columns)
    yield _line("---:" if column.scale else ":---" for column in columns)
    first_text = next((column for column in columns if column.scale is None), columns[0])
    for block, rows in table.body:
        if block.title:
            yield _line(f"*{escape(block.title)}*" if column is first_text else "" for column in columns)
        for cells in rows:
            yield _line(map(_cell, columns, cells))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(column: Column, cell: Cell) -> str:
    text = escape(cell.show(column))
    return " ".join(
        filter(None, (f"**{text}**" if cell.best else text, cell.interval(column), escape(cell.marks)))
    )
