"""Predictions made elsewhere: scored by a suite's rule and, on request, entered as a row."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bench.cards.suites import SuiteCard
from bench.core.detection import DetectionData
from bench.core.errors import BadInput
from bench.records import store
from bench.records.protocol import detection_protocol, focus_class, summarise_data
from bench.records.schema import ModelSummary, Record
from bench.scoring.matching import Predictions
from bench.scoring.predictions import write_results
from bench.scoring.table import MatchTable

# Imports that share a name are seeds of one row, and a new import of a seed replaces the old.
RECIPE = "imported"


@dataclass(frozen=True, eq=False)
class Submission:
    suite: SuiteCard
    profile: str
    data: DetectionData
    source: str | None
    predictions: Predictions
    """Those on the test split."""
    test: MatchTable
    val: MatchTable | None
    metrics: dict[str, Any]
    notes: list[str]


def enter(submission: Submission, name: str, seed: int, results: Path, command: str) -> store.Run:
    if not name.strip():
        raise BadInput("--record needs a name for the row.")
    suite, data = submission.suite, submission.data
    record = Record(
        status="ok",
        task="detection",
        suite=suite.name,
        suite_title=suite.title,
        focus_class=focus_class(suite, data.classes),
        profile=submission.profile,
        model=name.strip(),
        seed=seed,
        imported=True,
        created=datetime.now(UTC),
        command=command,
        dataset=summarise_data(data, submission.source),
        protocol=detection_protocol(data, suite),
        about=ModelSummary(title=name.strip()),
        recipe=RECIPE,
        metrics=submission.metrics,
    )

    def fill(folder: Path) -> None:
        submission.test.save(folder / store.MATCHES)
        if submission.val:
            submission.val.save(folder / store.VALIDATION_MATCHES)
        images = [sample.name for sample in data.test]
        write_results(folder / store.PREDICTIONS, images, data.classes, submission.predictions)

    return store.write_run(results, record, fill)
