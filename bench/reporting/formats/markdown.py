"""GitHub's Markdown."""

from collections.abc import Iterable, Iterator

from bench.core.escaping import markdown_bullets, markdown_text
from bench.reporting.document import Document
from bench.reporting.tables import BLANK, Cell, Column, Note, Table


def render(document: Document) -> str:
    parts = [
        f"# {markdown_text(document.title)}",
        markdown_text(document.summary),
        markdown_bullets(document.damaged),
    ]
    for section in document.sections:
        parts += [f"## {markdown_text(section.title)}", markdown_text(section.lead)]
        parts += map(_note, section.statements)
        for table in section.tables:
            parts += [
                f"### {markdown_text(table.title)}",
                *_blocks(table),
                *map(_note, table.shown_notes),
            ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _note(note: Note) -> str:
    return f"**{markdown_text(note.lead)}** {markdown_text(note.text)}"


def _blocks(table: Table) -> Iterator[str]:
    """Markdown has no cell that spans columns, so each block is a table of its own, under its title."""
    columns = table.shown_columns
    for block, rows in table.body:
        if block.title:
            yield f"*{markdown_text(block.title)}*"
        places = [place for place in range(len(columns)) if any(cells[place] is not BLANK for cells in rows)]
        lines = [
            _line(markdown_text(columns[place].full_title) for place in places),
            _line("---:" if columns[place].scale else ":---" for place in places),
            *(_line(_cell(columns[place], cells[place]) for place in places) for cells in rows),
        ]
        yield "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(column: Column, cell: Cell) -> str:
    text = markdown_text(cell.show(column))
    return " ".join(
        filter(None, (f"**{text}**" if cell.best else text, cell.interval(column), markdown_text(cell.marks)))
    )
