"""GitHub's Markdown."""

from collections.abc import Iterable, Iterator

from bench.core.escaping import markdown_text
from bench.reporting.document import Document
from bench.reporting.tables import Cell, Column, Note, Table


def render(document: Document) -> str:
    parts = [
        f"# {markdown_text(document.title)}",
        markdown_text(document.summary),
        _bullets(document.damaged),
    ]
    for section in document.sections:
        parts += [f"## {markdown_text(section.title)}", markdown_text(section.lead)]
        parts += map(_note, section.statements)
        for table in section.tables:
            parts += [
                f"### {markdown_text(table.title)}",
                "\n".join(_lines(table)),
                *map(_note, table.shown_notes),
            ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _note(note: Note) -> str:
    return f"**{markdown_text(note.lead)}** {markdown_text(note.text)}"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(item)}" for item in items)


def _lines(table: Table) -> Iterator[str]:
    columns = table.shown_columns
    yield _line(markdown_text(column.full_title) for column in columns)
    yield _line("---:" if column.scale else ":---" for column in columns)
    first_text = next((column for column in columns if column.scale is None), columns[0])
    for block, rows in table.body:
        if block.title:
            yield _line(
                f"*{markdown_text(block.title)}*" if column is first_text else "" for column in columns
            )
        for cells in rows:
            yield _line(map(_cell, columns, cells))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(column: Column, cell: Cell) -> str:
    text = markdown_text(cell.show(column))
    return " ".join(
        filter(None, (f"**{text}**" if cell.best else text, cell.interval(column), markdown_text(cell.marks)))
    )
