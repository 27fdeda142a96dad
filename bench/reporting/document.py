"""A report as every format sees it: sections of tables and statements."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

from bench.core.errors import BadInput, unknown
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

    @property
    def labelled(self) -> dict[str, Table]:
        """Each table under a name of its own, such as `leaderboard-neu-det-quick`."""
        tables: dict[str, Table] = {}
        for table in self.tables:
            words = dict.fromkeys(
                [table.kind, *(table.scope.get(key, "") for key in ("task", "suite", "dataset", "profile"))]
            )
            stem = re.sub(r"[^a-z0-9]+", "-", " ".join(map(str, words)).lower()).strip("-")
            labels = chain([stem], (f"{stem}-{number}" for number in count(2)))
            tables[next(label for label in labels if label not in tables)] = table
        return tables

    def only(self, name: str, is_own: Callable[[Table], bool]) -> Document:
        """With the one table of this label or kind. Of a kind, the user's own go before the reference's."""
        tables = self.labelled
        labels = (
            [name] if name in tables else [label for label, table in tables.items() if table.kind == name]
        )
        labels = [label for label in labels if is_own(tables[label])] or labels
        if len(labels) > 1:
            raise BadInput(f"There are {len(labels)} such tables. Name one: {', '.join(labels)}.")
        if not labels:
            raise unknown("table", name, {*tables, *(table.kind for table in tables.values())})
        table = tables[labels[0]]
        (section,) = (one for one in self.sections if any(other is table for other in one.tables))
        return replace(self, sections=[replace(section, tables=[table], statements=())])
