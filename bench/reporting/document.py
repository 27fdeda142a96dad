"""A report as every format sees it: sections of tables and statements."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.reporting.tables import Note, Table


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    lead: str = ""
    tables: Sequence[Table] = ()
    statements: Sequence[Note] = ()


@dataclass(frozen=True)
class Document:
    title: str
    summary: str
    sections: Sequence[Section]
    damaged: Sequence[str] = ()
    """A line for each record that could not be read."""

    @property
    def tables(self) -> Iterator[Table]:
        return (table for section in self.sections for table in section.tables)
