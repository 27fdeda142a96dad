"""The run that stands for all the folds of one seed. It is derived from theirs, and holds no model."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from bench.core.hashing import hash_value
from bench.records import store
from bench.records.schema import Evaluation, Failure, Latency, Record
from bench.records.store import Run
from bench.running.workspace import UNFINISHED, copy_files
from bench.tasks.registry import task_part


def pooled_run(folds: Sequence[Run], results: Path, existing: Iterable[Run]) -> Run:
    """The one among `existing` that was made from these very runs, or else a new one in its place."""
    records = [run.record for run in folds]
    key = hash_value([record.job for record in records])
    earlier = [run for run in existing if run.record.job == key]
    sources = [run.folder.name for run in folds]
    scored = set.intersection(*(set(record.evaluations) for record in records))  # --robustness adds some.
    for run in earlier:
        if (run.record.fold_runs, set(run.record.evaluations)) == (sources, scored) and not run.damaged():
            return run
    identity = {
        "fold": None,
        "fold_runs": sources,
        "job": key,
        "training_key": hash_value([record.training_key for record in records]),
        "created": datetime.now(UTC),
        "requested": None,
    }
    (results / UNFINISHED).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=results / UNFINISHED) as scratch:
        tables = Path(scratch)
        if failure := _failure(records):
            outcome = {"status": "failed", "failure": failure, "evaluations": {}}
        else:
            outcome = _outcome(records, task_part(records[0].task, "pool")(folds, tables))
            for number, run in enumerate(folds, 1):
                shutil.copyfile(run.table(), tables / store.table_file(store.fold_name(number)))
        # The next attempt has the recipe of the newest fold, and its success must end this failure.
        model = max(records, key=lambda record: record.created) if failure else records[0]
        record = model.model_copy(update=identity | outcome)
        pooled = store.write_run(results, record, lambda to: copy_files(tables, to), results / UNFINISHED)
    for run in earlier:
        store.remove_run(run)
    return pooled


def _failure(records: Sequence[Record]) -> Failure | None:
    for record in records:
        if record.failure:
            cause = f"Fold {record.fold} of {record.folds}: {record.failure.cause}"
            return Failure(cause=cause, log=record.failure.log)
    if len({record.recipe for record in records}) > 1:
        return Failure(cause="Its source changed between two folds. Give the same command again.")
    return None


def _outcome(records: Sequence[Record], metrics: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Costs are those of one model: the mean over the folds that ran as most did."""
    ((usual, _),) = Counter((record.hardware, str(record.runtime)) for record in records).most_common(1)
    alike = [record for record in records if (record.hardware, str(record.runtime)) == usual]
    trained_alike = [record for record in records if record.training_hardware == alike[0].training_hardware]
    return {
        **{name: getattr(alike[0], name) for name in ("hardware", "training_hardware", "runtime")},
        "evaluations": {
            name: Evaluation(metrics=scores, latency_ms=_latency(alike, name))
            for name, scores in metrics.items()
        },
        "train_seconds": _mean(record.train_seconds for record in trained_alike),
        "screening": alike[0].screening,
        "gflops": _mean(record.gflops for record in records),
        "peak_memory_mb": _mean(record.peak_memory_mb for record in alike),
    }


def _latency(records: Sequence[Record], evaluation: str) -> Latency | None:
    timed = [one for record in records if (one := record.evaluations[evaluation].latency_ms)]
    if not timed:
        return None
    percentiles = {name: fmean(getattr(one, name) for one in timed) for name in ("p50", "p95", "p99")}
    return Latency(**percentiles, samples=sum(one.samples for one in timed))


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
