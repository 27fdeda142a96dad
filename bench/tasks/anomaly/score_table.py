"""The score of each image of a run, and every figure that follows from those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Sample
from bench.core.errors import BadInput, unknown
from bench.core.privacy import numbered
from bench.records.schema import Record
from bench.scoring.bootstrap import Bootstrapped, Scores
from bench.scoring.roc import Measure, area, bootstrap_roc, on_roc, recall_at
from bench.scoring.table import UNREADABLE, MatchTable
from bench.tasks.anomaly import AUROC, METRICS, RECALLS

MEASURES: dict[str, Measure] = {AUROC: area} | {
    name: partial(recall_at, share=share) for name, share in RECALLS.items()
}
COLUMNS = ("classes", "names", "groups", "shapes", "holds", "scores")


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """A row for each image."""

    classes: NDArray[np.str_]
    names: NDArray[np.str_]
    groups: NDArray[np.str_]
    shapes: NDArray[np.int32]
    """Height and width."""
    holds: NDArray[np.bool_]
    """Shape (images, classes). A good image holds none."""
    scores: NDArray[np.float64]
    heat: Mapping[int, NDArray[np.uint8]] = field(default_factory=dict)
    """For the few rows that the report shows."""

    @classmethod
    def build(cls, samples: Sequence[Sample], classes: Sequence[str], scores: Sequence[float]) -> ScoreTable:
        return cls(
            classes=np.array(classes),
            names=np.array([sample.name for sample in samples]),
            groups=np.array([sample.group for sample in samples]),
            shapes=np.array([(sample.height, sample.width) for sample in samples], np.int32),
            holds=np.array([np.isin(range(len(classes)), sample.labels) for sample in samples]),
            scores=np.array(scores, np.float64),
        )

    @classmethod
    def of_detector(cls, matches: MatchTable) -> ScoreTable:
        """An image's score is that of its most confident box, of any class and in any place."""
        images, truths, found = matches.images, matches.truths, matches.detections
        holds = np.zeros((len(images.name), len(matches.classes)), bool)
        holds[truths.image, truths.label] = True
        scores = np.full(len(images.name), found.score.min(initial=0) - 1.0, np.float64)
        np.maximum.at(scores, found.image, found.score)
        shapes = np.column_stack([images.height, images.width])
        return cls(np.array(matches.classes), images.name, images.group, shapes, holds, scores)

    @cached_property
    def defective(self) -> NDArray[np.bool_]:
        return np.asarray(self.holds.any(axis=1))

    @property
    def good_scores(self) -> NDArray[np.float64]:
        return self.scores[~self.defective]

    @property
    def parts(self) -> dict[str | None, NDArray[np.bool_]]:
        """The defective images: all of them under None and, if there are several classes, those of each."""
        by_class = dict(zip(self.classes.tolist(), self.holds.T, strict=True))
        return {None: self.defective} | {
            name: rows for name, rows in by_class.items() if rows.any() and len(by_class) > 1
        }

    def value(self, metric: str, part: str | None = None) -> float | None:
        return on_roc(MEASURES[metric], self.scores, self.parts[part], ~self.defective)

    def summary(self) -> dict[str, Any]:
        """A record's `metrics`. A score that is undefined is None."""
        return {metric: self.value(metric) for metric in METRICS} | {
            "auroc_by_class": {part: self.value(AUROC, part) for part in self.parts if part},
            "good_images": len(self.good_scores),
            "defective_images": int(self.defective.sum()),
        }

    def bootstrapped(self, metric: str, part: str | None = None) -> Bootstrapped:
        return bootstrap_roc(MEASURES[metric], self.scores, self.parts[part], ~self.defective, self.groups)

    def save(self, path: Path) -> None:
        columns = {name: getattr(self, name) for name in COLUMNS}
        columns |= {str(row): heat for row, heat in self.heat.items()}
        with path.open("wb") as file:
            np.savez_compressed(file, **columns)

    @classmethod
    def load(cls, path: Path) -> ScoreTable:
        try:
            with path.open("rb") as file, np.load(file) as stored:
                heat = {int(key): stored[key] for key in stored if key not in COLUMNS}
                table = cls(**{name: stored[name] for name in COLUMNS}, heat=heat)
            if len({len(getattr(table, name)) for name in COLUMNS[1:]}) > 1 or table.defective.all():
                raise ValueError("its columns do not fit together")
        except UNREADABLE as error:
            raise BadInput(f"{path} is not a readable table of scores: {error}") from error
        return table


def bootstrap(table: Path, metric: str) -> Scores:
    if metric not in MEASURES:
        raise unknown("metric", metric, MEASURES)
    scores = ScoreTable.load(table)
    if not scores.defective.any():
        raise BadInput(f"{table} holds no defective image.")
    return {part: scores.bootstrapped(metric, part) for part in scores.parts}


def publish(record: Record, table: Path, target: Path, anonymous: bool) -> None:
    """A table holds no pixel and no box. A user's own loses its names and its heat maps too."""
    scores = ScoreTable.load(table)
    if anonymous:
        scores = replace(scores, names=numbered(scores.names), groups=numbered(scores.groups), heat={})
    scores.save(target)
