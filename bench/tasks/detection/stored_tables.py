"""A run's match tables, as the leaderboard and publishing read them."""

from dataclasses import replace
from pathlib import Path

from bench.core.errors import BadInput
from bench.core.privacy import numbered
from bench.records.schema import Record
from bench.scoring.bootstrap import Scores, bootstrap_detections
from bench.scoring.table import MatchTable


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
    (matches if record.dataset.simulated else matches.without_places()).save(target)
