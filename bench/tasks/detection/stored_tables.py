"""A run's match tables, as the leaderboard and publishing read them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.core.errors import BadInput
from bench.core.privacy import numbered
from bench.records.schema import CORRUPTED, Record
from bench.records.store import table_file
from bench.scoring.bootstrap import Scores, bootstrap_detections
from bench.scoring.overlap import Pairs
from bench.scoring.table import Matches, MatchTable


def bootstrap(table: Path, metric: str) -> Scores:
    if not (scores := bootstrap_detections(MatchTable.load(table), metric)):
        raise BadInput(f"{table} holds no true boxes.")
    return scores


def publish(record: Record, table: Path, target: Path, anonymous: bool) -> None:
    """Real labels are not ours to hand on, so they lose their places."""
    matches = MatchTable.load(table)
    if anonymous:
        images = matches.images
        name, group, coil = map(numbered, (images.name, images.group, images.coil))
        matches = replace(matches, images=images._replace(name=name, group=group, coil=coil))
    if table.name in [table_file(CORRUPTED + name) for name in record.corruptions]:
        matches = _ranking_alone(matches)
    (matches if record.dataset.simulated or not matches.has_places else matches.without_places()).save(target)


def _ranking_alone(table: MatchTable) -> MatchTable:
    """All that AP50 and its bootstrap need: each class's hits and false alarms in order, to its last hit."""
    found, hit = table.detections, table.hit
    kept = np.zeros(len(hit), bool)
    for rows in table.class_rows:
        kept[rows] = np.logical_or.accumulate(hit[rows][::-1])[::-1]
    # Among the false alarms between two hits the order does not matter, and a sorted one compresses better.
    order = np.lexsort((found.image, hit, np.cumsum(hit) - hit, found.label))
    order = order[kept[order]]
    blank = Matches(*(np.zeros_like(column[order]) for column in found))
    blank.hits[:, 0] = hit[order]
    found = blank._replace(image=found.image[order], label=found.label[order], truth=hit[order] - np.int32(1))
    truths = table.truths._replace(box=np.zeros_like(table.truths.box))
    nowhere = Pairs(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))
    return replace(table, truths=truths, detections=found, neighbours=nowhere)
