"""Entering predictions that were made elsewhere as a row."""

from datetime import UTC, datetime
from pathlib import Path

from bench.core.errors import BadInput
from bench.records import store
from bench.records.schema import TEST, VALIDATION, Evaluation, ModelSummary, Record
from bench.records.scored_data import remember_place
from bench.scoring.predictions import write_results
from bench.tasks.detection.outside_predictions import Submission
from bench.tasks.detection.protocol import detection_protocol, summarise_data

# Imports that share a name are seeds of one row, and a new import of a seed replaces the old.
RECIPE = "imported"


def enter(submission: Submission, name: str, seed: int, results: Path, command: str) -> store.Run:
    if not name.strip():
        raise BadInput("--record needs a name for the row.")
    suite, data = submission.suite, submission.data
    remember_place(data.content, submission.source or suite.dataset)
    record = Record(
        status="ok",
        task="detection",
        suite=suite.name,
        suite_title=suite.title,
        focus_class=suite.focus_among(data.classes),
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
        evaluations={TEST: Evaluation(metrics=submission.metrics)},
    )

    def fill(folder: Path) -> None:
        submission.test.save(folder / store.table_file(TEST))
        if submission.val:
            submission.val.save(folder / store.table_file(VALIDATION))
        images = [sample.name for sample in data.test]
        write_results(folder / store.PREDICTIONS, images, data.classes, submission.predictions)

    own = [run for run in store.read_runs(results)[0] if not run.reference]
    return store.mark_requested(store.write_run(results, record, fill), own)
