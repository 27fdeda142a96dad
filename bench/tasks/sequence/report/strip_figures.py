"""The periodic suite's strips: samples of each test, the leader's mistakes, and where attention went."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from bench.core.sequences import CLASSES, Strips
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.figures.figure import Figure, data_uri
from bench.tasks.sequence.report.tables import TEST_TITLES, aim, by_variant, training_set
from bench.tasks.sequence.verdict_table import StripTable

MISTAKES_PER_TEST = 2
PICTURE_WIDTH = 640
KEY = "An orange bar stands over each tile that holds a mark."


class StripPicture(NamedTuple):
    uri: str
    """Empty when the pixels are not at hand."""
    pattern: str
    weights: list[float]
    caption: str


def strip_figures(view: BoardView, pixels: Mapping[str, Strips] | None) -> Iterator[Figure]:
    def strip(table: StripTable, row: int, detail: str = "", weights: bool = False) -> StripPicture:
        uri = data_uri(pixels[table.headline][row], PICTURE_WIDTH) if pixels else ""
        caption = f"{TEST_TITLES[table.headline]} test, {CLASSES[int(table.labels[row])]}{detail}"
        return StripPicture(
            uri, str(table.patterns[row]), table.attention[row].tolist() if weights else [], caption
        )

    leader = view.contenders[0]
    verdicts = _verdicts(leader)
    tests = [verdicts.only(name) for name in verdicts.test_names]
    if pixels:
        samples = [strip(test, row) for test in tests for row in _first_of_each_label(test, 1)]
        yield Figure("strips", "Sample strips", f"The first of each label in each test set. {KEY}", samples)

    mistakes = [strip(test, row, _scored(test, row)) for test in tests for row in _mistakes(test)]
    if mistakes:
        caption = f"Its most confident in each test set. It was trained on {training_set(leader)}."
        yield Figure("strips", f"The mistakes of {leader.label}", caption, mistakes)

    for entries in by_variant(view):
        attending = ((entry, table) for entry in entries if (table := _verdicts(entry)).attention.size)
        if first := next(attending, None):
            entry, test = first[0], first[1].only(aim(first[0]))
            strips = [strip(test, row, _scored(test, row), True) for row in _first_of_each_label(test, 2)]
            title = f"Attention of {entry.label}, trained on {training_set(entry)}"
            yield Figure("strips", title, "Under each tile, its weight in percent.", strips)


def _verdicts(entry: RowView) -> StripTable:
    return StripTable.load(entry.row.runs[0].table())


def _scored(test: StripTable, row: int) -> str:
    return f", called {CLASSES[int(test.called[row])]} (score {test.scores[row]:.2f})"


def _first_of_each_label(test: StripTable, count: int) -> list[int]:
    return [row for label in (True, False) for row in np.flatnonzero(test.labels == label)[:count].tolist()]


def _mistakes(test: StripTable) -> list[int]:
    wrong = np.flatnonzero(~test.correct)
    by_confidence = np.argsort(-np.abs(test.scores[wrong] - test.labels[wrong]), kind="stable")
    return wrong[by_confidence][:MISTAKES_PER_TEST].tolist()
