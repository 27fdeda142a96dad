"""The verdicts on a run's test strips, and every score that follows from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BadInput, unknown
from bench.core.privacy import numbered
from bench.core.sequences import THRESHOLD, TILES, Strips, Verdict
from bench.records.schema import Record
from bench.scoring.bootstrap import Scores, bootstrap_mean
from bench.scoring.roc import area_under_roc
from bench.scoring.table import UNREADABLE

SCORING_RULE = {"metric": "accuracy", "threshold": THRESHOLD}


@dataclass(frozen=True, eq=False)
class StripTable:
    """A row for each test strip, one test set after another."""

    headline: str
    """The test that the run trained for, which gives its `accuracy`."""
    tests: NDArray[np.str_]
    labels: NDArray[np.bool_]
    scores: NDArray[np.float32]
    groups: NDArray[np.str_]
    patterns: NDArray[np.str_]
    """Which tiles hold a mark, such as 1100110011. Empty where that is not known."""
    attention: NDArray[np.float16]
    """Shape (strips, 10), or (strips, 0) for a model that gives none."""
    mark_scores: NDArray[np.float16]
    """Shape (strips, 10), or (strips, 0) for a model that gives none."""
    periods: NDArray[np.int8]
    """The period that the model names, or 0."""

    @classmethod
    def build(cls, tests: Mapping[str, Strips], verdicts: Sequence[Verdict], headline: str) -> StripTable:
        """Takes a verdict for each strip of each test, in order."""
        return cls(
            headline=headline,
            tests=np.repeat(list(tests), [len(strips) for strips in tests.values()]),
            labels=np.concatenate([strips.labels for strips in tests.values()]),
            scores=np.array([verdict.score for verdict in verdicts], np.float32),
            groups=np.concatenate([strips.groups for strips in tests.values()]),
            patterns=np.array([pattern for strips in tests.values() for pattern in _spell(strips)]),
            attention=_by_tile([verdict.attention for verdict in verdicts]),
            mark_scores=_by_tile([verdict.mark_scores for verdict in verdicts]),
            periods=np.array([verdict.period or 0 for verdict in verdicts], np.int8),
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def test_names(self) -> list[str]:
        return list(dict.fromkeys(self.tests.tolist()))

    @property
    def called(self) -> NDArray[np.bool_]:
        return self.scores >= THRESHOLD

    @property
    def correct(self) -> NDArray[np.bool_]:
        return self.called == self.labels

    def only(self, test: str) -> StripTable:
        rows = self.tests == test
        return StripTable(test, **{name: column[rows] for name, column in self._columns().items()})

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, headline=self.headline, **self._columns())

    @classmethod
    def load(cls, path: Path) -> StripTable:
        try:
            with path.open("rb") as file, np.load(file) as stored:
                columns = dict(stored)
            return cls(str(columns.pop("headline")), **columns)
        except UNREADABLE as error:
            raise BadInput(f"{path} is not a readable table of verdicts: {error}") from error

    def _columns(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "headline"}


def summarise_strips(table: StripTable) -> dict[str, Any]:
    """A record's `metrics`. A score that is undefined is None."""
    tests = {name: _scores(table.only(name)) for name in table.test_names}
    return {"accuracy": tests[table.headline]["accuracy"], "headline": table.headline, "tests": tests}


def bootstrap_strips(table: StripTable) -> Scores:
    tests = {name: table.only(name) for name in table.test_names}
    scores: Scores = {name: bootstrap_mean(test.correct, test.groups) for name, test in tests.items()}
    return {None: scores[table.headline], **scores}


def bootstrap(table: Path, metric: str) -> Scores:
    if metric != "accuracy":
        raise unknown("metric", metric, ["accuracy"])
    return bootstrap_strips(StripTable.load(table))


def publish(record: Record, table: Path, target: Path, anonymous: bool) -> None:
    verdicts = StripTable.load(table)
    (replace(verdicts, groups=numbered(verdicts.groups)) if anonymous else verdicts).save(target)


def counting_accuracy(table: StripTable) -> float | None:
    """The most that counting marks can score: true counts, and for each count the commoner label."""
    if (table.patterns == "").any():
        return None
    counts = np.char.count(table.patterns, "1")
    by_label = [np.bincount(counts[table.labels == label], minlength=TILES + 1) for label in (False, True)]
    return float(np.maximum(*by_label).sum() / len(table))


def _scores(table: StripTable) -> dict[str, Any]:
    return {
        "strips": len(table),
        "accuracy": _share(table.correct),
        "precision": _share(table.labels[table.called]),
        "recall": _share(table.called[table.labels]),
        "auc": area_under_roc(table.labels, table.scores),
        "counting_accuracy": counting_accuracy(table),
    }


def _share(hits: NDArray[np.bool_]) -> float | None:
    return float(hits.mean()) if len(hits) else None


def _spell(strips: Strips) -> list[str]:
    if strips.marks is None:
        return [""] * len(strips)
    return ["".join("1" if mark else "0" for mark in row) for row in strips.marks]


def _by_tile(rows: Sequence[NDArray[np.floating] | None]) -> NDArray[np.float16]:
    if any(row is None for row in rows):
        return np.zeros((len(rows), 0), np.float16)
    return np.array(rows, np.float16).reshape(len(rows), TILES)
