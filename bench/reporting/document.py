"""A report as every format sees it: sections of tables, with the plots and pictures that only a page shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bench.reporting.tables import Table


class Statement(NamedTuple):
    conclusion: str
    grounds: str


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    lead: str = ""
    tables: Sequence[Table] = ()
    statements: Sequence[Statement] = ()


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
