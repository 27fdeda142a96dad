"""A run's match tables, as the leaderboard and publishing read them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.core.errors import BadInput
from bench.core.privacy import numbered
from bench.records.schema import CORRUPTED, TEST, Record
from bench.records.store import Run, table_file
from bench.scoring.alarm_budget import Mask
from bench.scoring.bootstrap import Scores, bootstrap_detections
from bench.scoring.operating import alarms_in
from bench.scoring.overlap import Pairs
from bench.scoring.table import FOR_AP, Matches, MatchTable
from bench.tasks.detection.operating_point import FALLBACK, validation_point


def bootstrap(table: Path, metric: str) -> Scores:
    if not (scores := bootstrap_detections(MatchTable.load(table, FOR_AP), metric)):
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
    elif not record.dataset.simulated:
        matches = matches.without_places()
        point = validation_point(Run(table.parent, record))
        shown = table.name == table_file(TEST) and point.source != FALLBACK
        matches = _with_boxes_of(matches, alarms_in(matches, point.by_label) & shown)
    matches.save(target)


def _with_boxes_of(table: MatchTable, shown: Mask) -> MatchTable:
    """Only pictures and kinds of error read the boxes, and only the test's, at the operating point."""
    assert table.neighbours
    box = np.where(shown[:, None], np.round(4 * table.detections.box) / 4, 0)
    neighbours = Pairs._make(column[shown[table.neighbours.detection]] for column in table.neighbours)
    return replace(table, detections=table.detections._replace(box=box), neighbours=neighbours)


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
