"""Tables for a terminal. One that is too wide continues below, so that no number is cut."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

import rich.table
from rich.align import VerticalAlignMethod
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.text import Text

from bench.core.escaping import one_line
from bench.reporting.document import Document
from bench.reporting.tables import Cell, Column, Note, Table

GAP = 2
STYLES = {"": "", "good": "green", "bad": "red", "unsure": "yellow"}


def print_document(document: Document, console: Console) -> None:
    print_line(document.summary, console)
    for section in document.sections:
        console.print()
        console.rule(_text(section.title, "bold"), align="left", style="dim")
        if section.statements:
            console.print(_text(section.lead, "dim"), end="\n\n")
        for statement in section.statements:
            console.print(_note(statement), end="\n\n")
        for table in section.tables:
            print_table(table, console)


def print_line(text: str, console: Console) -> None:
    console.print(_text(text))


def print_table(table: Table, console: Console) -> None:
    console.print()
    console.print(_text(table.title, "bold"))
    # Text that would take more than half of the line wraps.
    widths = [
        min(_width(table, place), max(20, console.width // 2)) for place in range(len(table.shown_columns))
    ]
    for places in _parts(table, widths, console.width):
        console.print()
        console.print(*_grids(table, {place: widths[place] for place in places}), sep="\n")
    for note in table.shown_notes:
        console.print(_note(note), style="dim")


def _text(text: str, style: str = "") -> Text:
    """Unlike a string, a Text is never read as markup."""
    return Text(one_line(text), style)


def _note(note: Note) -> Text:
    return Text.assemble(_text(note.lead, "bold"), " ", _text(note.text))


def _cell(column: Column, cell: Cell) -> Text:
    text = Text.assemble(_text(cell.show(column), "bold" if cell.best else STYLES[cell.tone]))
    if aside := f"{cell.interval(column)} {cell.marks}".strip():
        text.append(_text(f" {aside}", "dim"))
    return text


def _width(table: Table, place: int) -> int:
    """Enough for its cells, each word of its title, and its share of the heading above."""
    column = table.shown_columns[place]
    cells = (_cell(column, cells[place]).plain for _, rows in table.body for cells in rows)
    sharing = sum(other.group == column.group for other in table.shown_columns)
    share = math.ceil((cell_len(column.group) + GAP) / sharing) - GAP
    return max(share, *map(cell_len, [*column.title.split(), *cells]))


def _parts(table: Table, widths: Sequence[int], room: int) -> Iterator[list[int]]:
    """The columns of each part. Those under one heading stay together if they can; names are repeated."""
    columns = table.shown_columns
    name = table.name_place

    def fits(places: Iterable[int]) -> bool:
        return sum(widths[place] + GAP for place in places) - GAP <= room

    part, rest = list(range(name + 1)), list(range(name + 1, len(columns)))
    if not fits(part + rest):
        rest.sort(key=lambda place: columns[place].minor)
    for heading, run in groupby(rest, lambda place: columns[place].group):
        places = list(run)
        for unit in [places] if heading and fits([name, *places]) else [[place] for place in places]:
            if part[-1] != name and not fits(part + unit):
                yield part
                part = [name]
            part += unit
    yield part


def _grids(table: Table, widths: Mapping[int, int]) -> Iterator[rich.table.Table | Text]:
    """The headings and each block are grids of the same widths, so that a title can run between them."""
    columns = table.shown_columns

    def grid(rows: Iterable[Iterable[Text]], vertical: VerticalAlignMethod = "top") -> rich.table.Table:
        made = rich.table.Table.grid(padding=(0, GAP))
        for place, width in widths.items():
            justify: JustifyMethod = "right" if columns[place].scale else "left"
            made.add_column(justify=justify, vertical=vertical, width=width, overflow="fold")
        for row in rows:
            made.add_row(*row)
        return made

    if any(columns[place].group for place in widths):
        headings = []
        for heading, run in groupby(widths, lambda place: columns[place].group):
            headings.append(_text(heading, "bold"))
            headings[-1].align("center", sum(widths[place] + GAP for place in run) - GAP)
        yield Text(" " * GAP).join(headings)
    yield grid([[_text(columns[place].title, "bold") for place in widths]], "bottom")
    yield Text("\N{BOX DRAWINGS LIGHT HORIZONTAL}" * (sum(widths.values()) + GAP * (len(widths) - 1)), "dim")
    for block, rows in table.body:
        if block.title:
            yield _text(block.title, "italic cyan")
        yield grid([_cell(columns[place], cells[place]) for place in widths] for cells in rows)
