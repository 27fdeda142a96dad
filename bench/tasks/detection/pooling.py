"""The match tables of several folds as one."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.records.schema import VALIDATION
from bench.records.store import PREDICTIONS, Run, table_file
from bench.scoring.table import Images, Matches, MatchTable, Truths
from bench.tasks.detection.benchmark import evaluation_metrics


def pool_folds(runs: Sequence[Run], folder: Path) -> dict[str, dict[str, Any]]:
    """Writes each evaluation's pooled table, and the predictions. Returns the metrics by evaluation."""
    tables = {
        name: concatenated([MatchTable.load(run.table(name)) for run in runs])
        for name in runs[0].record.evaluations
        if all(name in run.record.evaluations for run in runs)
    }
    for name, table in tables.items():
        table.save(folder / table_file(name))
    boxes = [box for run in runs for box in json.loads((run.folder / PREDICTIONS).read_bytes())]
    (folder / PREDICTIONS).write_text(json.dumps(boxes), encoding="utf-8")
    return {name: evaluation_metrics(name, table, tables[VALIDATION]) for name, table in tables.items()}


def concatenated(tables: Sequence[MatchTable]) -> MatchTable:
    """Of tables on different images. The scores stay as each model gave them."""
    images, truths, found = [], [], []
    first_image = first_truth = 0
    for table in tables:
        own = table.detections
        images.append(table.images)
        truths.append(table.truths._replace(image=table.truths.image + first_image))
        truth = np.where(table.hit, own.truth + first_truth, -1)
        found.append(own._replace(image=own.image + first_image, truth=truth))
        first_image += len(table.images.name)
        first_truth += len(table.truths.label)
    columns = _joined(found)
    matches = Matches(*columns)
    order = np.lexsort((-matches.score, matches.label))
    return replace(
        tables[0],
        images=Images(*_joined(images)),
        truths=Truths(*_joined(truths)),
        detections=Matches(*(column[order] for column in columns)),
    )


def _joined(parts: Sequence[tuple[np.ndarray, ...]]) -> list[Any]:
    return [np.concatenate(columns) for columns in zip(*parts, strict=True)]
