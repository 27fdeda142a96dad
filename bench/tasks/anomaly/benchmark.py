"""Fitting a model to the good images of a data set, and scoring how it tells the defective ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.adapters.protocol import AnomalyDetector, Training
from bench.core.anomaly import Anomaly
from bench.core.detection import Sample
from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.datasets.splits.train_share import share_of
from bench.records.schema import TEST, VALIDATION, Protocol
from bench.running.benchmark import Benchmark, DataRequest
from bench.scoring.bootstrap import Scores
from bench.tasks.anomaly import AUROC
from bench.tasks.anomaly.calibration import ScoreScale
from bench.tasks.anomaly.data import is_good, load_anomaly_data, training_and_validation
from bench.tasks.anomaly.heat_maps import coarse, shades
from bench.tasks.anomaly.outputs import checked_anomaly
from bench.tasks.anomaly.score_table import ScoreTable
from bench.tasks.detection.protocol import split_hash, summarise_data

SHOWN_OF_EACH = 3


class AnomalyBenchmark(Benchmark):
    train: Sequence[Sample]
    evaluations: Mapping[str, Sequence[Sample]]
    thins = True

    def __init__(self, request: DataRequest) -> None:
        suite, source = request.suite, request.data
        if source is None and suite.dataset is None:
            raise BadInput(
                f"The suite {suite.name} needs data: add --data PATH, or a name such as magnetic_tile."
            )
        data = load_anomaly_data(source, suite.dataset, request.profile, keep=not request.dry)
        train, val = training_and_validation(data)
        self.train, self._good_val = share_of(train, request.train_share), list(filter(is_good, val))
        self.evaluations = {VALIDATION: val, TEST: data.test}
        self.summary = summarise_data(replace(data, train=tuple(self.train), val=tuple(val)), source)
        # With a detector's own hashes of the data and the split, by which the report finds its runs.
        self.protocol = Protocol(
            data=data.content, split=split_hash(data), classes=list(data.classes), scoring={"metric": AUROC}
        )
        seen = [[(one.name, one.digest, one.window) for one in part] for part in (self.train, self._good_val)]
        self.training_data = hash_value([data.channels, data.simulated and data.content, seen])
        self._heat_scale: ScoreScale | None = None

    def fit(self, adapter: AnomalyDetector, training: Training) -> None:
        adapter.fit(self.train, self._good_val, training)

    def check(self, output: Any) -> Anomaly:
        score, heat = checked_anomaly(output)
        return Anomaly(score, None if heat is None else coarse(heat))

    def headline(self, samples: Sequence[Sample], outputs: Sequence[Anomaly]) -> float:
        """Without defective images, runtimes cannot be told apart."""
        return self._table(samples, outputs).value(AUROC) or 0.0

    def validation_scores(self, outputs: Sequence[Anomaly]) -> Scores:
        table = self._table(self.evaluations[VALIDATION], outputs)
        table = replace(table, groups=table.names)
        return {part: table.bootstrapped(AUROC, part) for part, rows in table.parts.items() if rows.any()}

    def score(self, evaluation: str, outputs: Sequence[Anomaly], table: Path) -> dict[str, Any]:
        scores = self._table(self.evaluations[evaluation], outputs)
        metrics = scores.summary()
        maps = {row: one.heat for row, one in enumerate(outputs) if one.heat is not None}
        if evaluation == VALIDATION:
            peaks = [heat.max() for row, heat in maps.items() if not scores.defective[row]]
            self._heat_scale = ScoreScale.of(peaks) if peaks else None
            metrics["score_scale"] = ScoreScale.of(scores.good_scores)._asdict()
            metrics["heat_scale"] = self._heat_scale and self._heat_scale._asdict()
        elif scale := self._heat_scale:
            scores = replace(
                scores, heat={row: shades(maps[row], scale) for row in _shown(scores) if row in maps}
            )
        scores.save(table)
        return metrics

    def _table(self, samples: Sequence[Sample], outputs: Sequence[Anomaly]) -> ScoreTable:
        return ScoreTable.build(samples, self.protocol.classes, [output.score for output in outputs])


def _shown(table: ScoreTable) -> list[int]:
    """The highest and the lowest defective images, and the highest good ones, from different groups."""
    falling = np.argsort(-table.scores, kind="stable")
    defective, good = falling[table.defective[falling]], falling[~table.defective[falling]]
    shown: list[int] = []
    for rows in (defective, defective[::-1], good):
        firsts = np.sort(np.unique(table.groups[rows], return_index=True)[1])
        shown += rows[firsts][:SHOWN_OF_EACH].tolist()
    return shown
