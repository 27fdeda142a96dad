"""The notes of all the page's tables, each said once, with the boards that it holds for."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from bench.leaderboard.rows import grouped
from bench.reporting.tables import Table


class Remark(NamedTuple):
    """One point of one table's note."""

    topic: str
    lead: str
    text: str
    tab: str
    board: str


class Passage(NamedTuple):
    text: str
    tabs: list[str]
    boards: list[str]
    """Those that it holds for, unless it holds for all that have such a note."""


class Footnote(NamedTuple):
    topic: str
    lead: str
    passages: list[Passage]

    @property
    def tabs(self) -> list[str]:
        return list(dict.fromkeys(tab for passage in self.passages for tab in passage.tabs))


def remarks(topic: str, tables: Iterable[Table], tab: str, board: str) -> Iterator[Remark]:
    for table in tables:
        for lead, text in table.shown_notes:
            yield from (Remark(topic, lead, point, tab, board) for point in text.splitlines())


def footnotes(found: Iterable[Remark]) -> list[list[Footnote]]:
    """By topic, in the order in which they first come up."""
    notes = [
        Footnote(alike[0].topic, alike[0].lead, list(_passages(alike)))
        for alike in grouped(found, lambda remark: (remark.topic, remark.lead))
    ]
    return grouped(notes, lambda note: note.topic)


def _passages(note: list[Remark]) -> Iterator[Passage]:
    def places(same: list[Remark]) -> list[tuple[str, str]]:
        return list(dict.fromkeys((remark.tab, remark.board) for remark in same))

    for where, points in groupby(grouped(note, lambda remark: remark.text), places):
        boards = [] if where == places(note) else [board for _, board in where]
        yield Passage(" ".join(same[0].text for same in points), list(dict(where)), boards)
