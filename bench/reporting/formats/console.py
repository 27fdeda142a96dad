"""Tables for a terminal. One that is too wide continues below, so that no number is cut."""

from collections.abc import Iterator, Sequence

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bench.reporting.document import Document
from bench.reporting.formats.text import one_line
from bench.reporting.tables import Cell, Column, Table

GAP = 2
WIDEST_TEXT = 34
"""Longer text wraps."""
STYLES = {"": "", "good": "green", "bad": "red", "unsure": "yellow"}


def print_document(document: Document, console: Console) -> None:
    console.print(_text(document.summary))
    for section in document.sections:
        console.print()
        console.rule(_text(section.title, "bold"), align="left", style="dim")
        for conclusion, grounds in section.statements:
            console.print(Text.assemble("\n", _text(conclusion, "bold"), " ", _text(grounds)))
        for table in section.tables:
            print_table(table, console)


def print_table(table: Table, console: Console) -> None:
    console.print()
    console.print(_text(table.title, "bold"))
    for places in _parts(table, console.width):
        for line in _grids(table, places):
            console.print(line)
    for note in table.notes:
        console.print(_text(note, "dim"))


def _text(text: str, style: str = "") -> Text:
    """Unlike a string, a Text is never read as markup."""
    return Text(one_line(text), style)


def _cell(column: Column, cell: Cell) -> Text:
    text = Text.assemble(_text(cell.show(column), "bold" if cell.best else STYLES[cell.tone]))
    if aside := f"{cell.interval(column)} {cell.marks}".strip():
        text.append(_text(f" {aside}", "dim"))
    return text


def _heading(table: Table, place: int, places: Sequence[int]) -> list[str]:
    """A shared heading stands over the first of its columns."""
    columns = table.shown_columns
    repeats = place - 1 in places and columns[place - 1].group == columns[place].group
    return ["" if repeats else columns[place].group, columns[place].title]


def _width(table: Table, place: int) -> int:
    column = table.shown_columns[place]
    words = [*column.title.split(), *column.group.split()]
    cells = (_cell(column, cells[place]).plain for _, rows in table.body for cells in rows)
    return min(WIDEST_TEXT, max(map(cell_len, [*words, *cells])))


def _parts(table: Table, room: int) -> Iterator[list[int]]:
    """The columns of each part. The model's name leads every part after the first."""
    columns = table.shown_columns
    widths = [_width(table, place) + GAP for place in range(len(columns))]
    name = next((place for place, column in enumerate(columns) if column.key == "model"), 0)
    part: list[int] = []
    for place in range(len(columns)):
        if part and part[-1] > name and sum(widths[p] for p in [*part, place]) - GAP > room:
            yield part
            part = [name]
        part.append(place)
    yield part


def _grids(table: Table, places: Sequence[int]) -> Iterator[rich.table.Table | Text]:
    """A grid for each block, with the same widths, so that a block's title can span them."""
    columns = table.shown_columns
    widths = {place: _width(table, place) for place in places}
    for number, (block, rows) in enumerate(table.body):
        grid = rich.table.Table(box=box.SIMPLE_HEAD, show_header=number == 0, show_edge=False, pad_edge=False)
        grid.padding = (0, GAP - 1, 0, 0)
        for place in places:
            heading = " ".join(filter(None, _heading(table, place, places)))
            grid.add_column(
                _text(heading),
                justify="right" if columns[place].scale else "left",
                width=widths[place],
                overflow="fold",
            )
        if block.title and number == 0:
            yield _text(block.title, "italic")
        elif block.title:
            yield Text.assemble("\n", _text(block.title, "italic"))
        for cells in rows:
            grid.add_row(*(_cell(columns[place], cells[place]) for place in places))
        yield grid
