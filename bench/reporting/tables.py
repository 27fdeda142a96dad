"""The one table model that every format renders. It holds plain text and numbers, never markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

MISSING = "\N{EN DASH}"
Tone = Literal["", "good", "bad", "unsure"]


@dataclass(frozen=True)
class Scale:
    """How a number is shown. CSV and JSON keep the number itself."""

    digits: int = 0
    factor: float = 1
    signed: bool = False

    def round(self, value: float) -> float:
        return round(value * self.factor, self.digits) + 0.0  # Adding zero turns -0.0 into 0.0.

    def show(self, value: float) -> str:
        return f"{self.round(value):{'+' if self.signed else ''},.{self.digits}f}"


WHOLE = Scale()
TENTHS = Scale(1)
HUNDREDTHS = Scale(2)
PERCENT = Scale(1, 100)
POINTS = Scale(1, 100, signed=True)


@dataclass(frozen=True)
class Column:
    key: str
    """Its name in CSV."""
    title: str
    scale: Scale | None = None
    """Absent for text."""
    best: Literal["high", "low"] | None = None
    group: str = ""
    """A heading that it shares with its neighbours."""
    hint: str = ""
    code: bool = False
    """Its text is a command, to be copied as it stands."""
    drawn: bool = False
    """A page draws its intervals beside the numbers."""
    minor: bool = False
    """A terminal that can't hold all the columns puts it last."""

    @property
    def full_title(self) -> str:
        return f"{self.group}: {self.title}" if self.group else self.title


@dataclass(frozen=True)
class Cell:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    text: str = ""
    """Shown in place of the value, which then only orders the rows."""
    key: str = ""
    """What scripts call the thing that the text names."""
    tags: tuple[str, ...] = ()
    tone: Tone = ""
    contends: bool = True
    """False for a number that may not be compared with the rest of its column."""
    best: bool = False

    def show(self, column: Column) -> str:
        if self is BLANK:
            return ""
        if self.text or self.value is None or column.scale is None:
            return self.text or MISSING
        return column.scale.show(self.value)

    def interval(self, column: Column) -> str:
        if self.low is None or self.high is None or column.scale is None:
            return ""
        return f"[{column.scale.show(self.low)}, {column.scale.show(self.high)}]"

    @property
    def marks(self) -> str:
        return f"({', '.join(self.tags)})" if self.tags else ""


BLANK = Cell()
"""For a column that does not apply to the row. Any other cell without content shows a dash."""
Line = Mapping[str, Cell]
"""The cells of one row, by column key."""


class Note(NamedTuple):
    """A paragraph that opens with a few words in bold. Each line of its text is a point that stands alone."""

    lead: str
    text: str

    @classmethod
    def of(cls, lead: str, *sentences: str) -> Note:
        return cls(lead, "\n".join(filter(None, sentences)))


@dataclass(frozen=True)
class Block:
    """Rows that are compared with each other, and with no others."""

    lines: Sequence[Line]
    title: str = ""
    published: bool = False
    scope: Mapping[str, object] = field(default_factory=dict)
    """What its title says, as columns for CSV. It overrides the table's scope."""


@dataclass(frozen=True)
class Table:
    kind: str
    title: str
    columns: Sequence[Column]
    blocks: Sequence[Block]
    scope: Mapping[str, object] = field(default_factory=dict)
    """The suite, data set and profile that all its rows share."""
    notes: Sequence[Note] = ()
    folded: bool = False
    """A page shows only its title until it is asked for."""
    reference: bool = False
    """It holds reference runs alone, though its board may hold the user's too."""

    def unranked(self) -> Table:
        return replace(self, columns=[replace(column, best=None) for column in self.columns])

    def with_columns(self, keys: Sequence[str]) -> Table:
        """Only these, in this order."""
        columns = {column.key: column for column in self.columns}
        return replace(self, columns=[columns[key] for key in keys])

    @property
    def shown_notes(self) -> list[Note]:
        return [note for note in self.notes if note.text]

    @cached_property
    def shown_columns(self) -> list[Column]:
        """The columns that hold anything."""
        filled = {
            key
            for block in self.blocks
            for line in block.lines
            for key, cell in line.items()
            if cell.text or cell.value is not None
        }
        return [column for column in self.columns if column.key in filled]

    @cached_property
    def body(self) -> list[tuple[Block, list[list[Cell]]]]:
        """Each block with its rows, a cell for each shown column, and the best cells marked."""
        body = []
        for block in self.blocks:
            if block.lines:
                columns = [
                    mark_best(column, [line.get(column.key, BLANK) for line in block.lines])
                    for column in self.shown_columns
                ]
                body.append((block, [list(cells) for cells in zip(*columns, strict=True)]))
        return body

    @property
    def name_place(self) -> int:
        """Of the shown column that says what a row is."""
        return next((place for place, column in enumerate(self.shown_columns) if column.key == "model"), 0)

    @property
    def groups(self) -> list[tuple[str, list[Column]]]:
        """The shared headings from left to right, each with its columns. Empty if there are none."""
        groups = [(name, list(run)) for name, run in groupby(self.shown_columns, lambda column: column.group)]
        return groups if any(name for name, _ in groups) else []


def mark_best(column: Column, cells: list[Cell]) -> list[Cell]:
    """Values that look equal are equally best. A lone value has beaten nothing."""
    if column.best is None or column.scale is None:
        return cells
    shown = {
        place: column.scale.round(cell.value)
        for place, cell in enumerate(cells)
        if cell.contends and cell.value is not None
    }
    if len(set(shown.values())) < 2:
        return cells
    best = (max if column.best == "high" else min)(shown.values())
    return [
        replace(cell, best=True) if shown.get(place) == best else cell for place, cell in enumerate(cells)
    ]
