"""A results folder: a folder for each run, at any depth, which appears whole or not at all."""

import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from pydantic import ValidationError

from bench.cards.toml import describe_invalid
from bench.core.errors import BadInput, explain
from bench.core.files import atomic
from bench.core.hashing import hash_files, hash_value
from bench.records.schema import SCHEMA_VERSION, TEST, Record, migrated

RECORD = "record.json"
PREDICTIONS = "predictions.json"
MODEL = "model"
INT8_GRAPHS = f"{MODEL}/openvino-int8"
"""What an int8 run was scored with. They hold weights, so they go wherever the model goes."""
SCREEN_FOLDER = "screen"
LOG = "log.txt"
OPERATING_POINT = "operating_point.json"
"""From `bench line`. It comes after the record, which therefore holds no hash of it."""
REFERENCE = "reference"
MOST_RUNS_LISTED = 12


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    record: Record
    reference: bool = False
    """Shipped with the project, in a folder named `reference`."""

    def table(self, evaluation: str = TEST) -> Path:
        return self.folder / table_file(evaluation)

    def damaged(self) -> list[Path]:
        """The files that are gone or not as they were written. The whole model may be deleted, for space."""
        now, has_model = hash_files(self.folder), (self.folder / MODEL).exists()
        return [
            self.folder / name
            for name, written in self.record.files.items()
            if now.get(name) != written and (has_model or not name.startswith(f"{MODEL}/"))
        ]

    def is_trained_file(self, path: Path) -> bool:
        """Whether it is one that the adapter saved, and so the same for every evaluation of these weights."""
        return path.is_relative_to(self.folder / MODEL) and not path.is_relative_to(self.folder / INT8_GRAPHS)

    def check_links(self, pattern: str = "**/*") -> None:
        """A run may be anyone's, and a link in it could lead to any file of this machine."""
        for path in self.folder.glob(pattern):
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(self.folder.resolve()):
                raise BadInput(f"{path} is a link that leads out of its run. Put the file itself there.")


@dataclass(frozen=True)
class Damaged:
    folder: Path
    reason: str


def requested(run: Run) -> float:
    """When a command last asked for it: by running it, or by finding it finished."""
    return (run.record.requested or run.record.created).timestamp()


def table_file(evaluation: str) -> str:
    return "matches.npz" if evaluation == TEST else f"matches_{_safe(evaluation)}.npz"


def fold_name(number: int) -> str:
    """As an evaluation: a pooled run keeps each fold's test table beside its own."""
    return f"fold{number}"


def read_run(folder: Path, reference: bool = False) -> Run:
    path = folder / RECORD
    if not path.is_file():
        raise BadInput(f"{folder} is not a run: it has no {RECORD}.")
    try:
        content = json.loads(path.read_bytes(), parse_constant=int)  # `int` refuses NaN and Infinity.
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise BadInput(f"{path} is not a record.")
    version = content.get("schema_version")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise BadInput(f"{path} has schema version {version}. Upgrade steel-bench to read it.")
    try:
        run = Run(folder, Record.model_validate(migrated(content)), reference)
    except ValidationError as error:
        raise BadInput(f"{path}: {describe_invalid(error, set())}") from None
    run.check_links("*.npz")
    return run


def read_runs(results: Path, single_folds: bool = False) -> tuple[list[Run], list[Damaged]]:
    """Every run at or below `results`, oldest first. A folder that does not exist holds none.

    The run of a single fold is a part of the run that pools them, and is left out unless it is asked for.
    """
    runs, damaged = [], []
    all_reference = results.resolve().name == REFERENCE or _among_reference(results)
    for folder in _run_folders(results):
        reference = all_reference or REFERENCE in folder.relative_to(results).parts
        try:
            runs.append(read_run(folder, reference))
        except (BadInput, OSError) as error:
            damaged.append(Damaged(folder, str(explain(error))))
    runs = [run for run in runs if single_folds or run.record.fold is None]
    return sorted(runs, key=lambda run: run.record.created.timestamp()), damaged


def find_run(path: Path) -> Run:
    """From its folder, its record, or a folder that holds no other run."""
    folder = path.parent if path.name == RECORD else path
    runs, _ = read_runs(folder)
    if len(runs) > 1:
        listed = "".join(f"\n  {run.folder}" for run in runs[-MOST_RUNS_LISTED:])
        raise BadInput(f"{path} holds {len(runs)} runs. Name one, such as:{listed}")
    return runs[0] if runs else read_run(folder)


def check_destination(results: Path) -> None:
    if results.exists() and not results.is_dir():
        raise BadInput(f"--out takes a folder, and {results} is a file.")
    if _among_reference(results):
        raise BadInput(f"A run in {results} would pass for a reference run. Give another --out.")


def write_run(results: Path, record: Record, fill: Callable[[Path], None], drafts: Path | None = None) -> Run:
    """`fill` puts the run's other files into the folder that it is given, a draft inside `drafts`."""
    check_destination(results)
    folder = results / _safe(record.suite) / _safe(record.profile) / _folder_name(record)
    draft = (drafts or results) / f".draft-{uuid.uuid4().hex}"
    draft.mkdir(parents=True)
    try:
        fill(draft)
        record = write_record(record, draft)
        _flush(draft)
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return Run(folder, record)


def write_record(record: Record, folder: Path) -> Record:
    """With the hashes of the files that the folder holds."""
    unhashed = (RECORD, LOG, OPERATING_POINT)
    files = {name: one for name, one in hash_files(folder).items() if name not in unhashed}
    record = record.model_copy(update={"files": files})
    _save(record, folder)
    return record


def add_evaluations(run: Run, scored: Record, tables: Path) -> Run:
    """Gives a run the evaluations of `scored` that it lacks, with their tables from the folder `tables`."""
    record = read_run(run.folder).record
    added = {name: one for name, one in scored.evaluations.items() if name not in record.evaluations}
    hashes = hash_files(tables)
    for name in map(table_file, added):
        with atomic(run.folder / name) as draft:
            shutil.copyfile(tables / name, draft)
        record.files[name] = hashes[name]
    _flush(run.folder)
    record.evaluations |= added
    record.command = scored.command
    _save(record, run.folder)
    return replace(run, record=record)


def mark_requested(run: Run, runs: Iterable[Run]) -> Run:
    """Puts it after its rivals, the runs that its model has with other settings, whatever the clocks said."""

    def choices(one: Record) -> object:
        return one.recipe, one.overrides, one.protocol, one.runtime and one.runtime.requested

    record = run.record
    rivals = [
        requested(one)
        for one in runs
        if one.record.slot == record.slot and choices(one.record) != choices(record)
    ]
    if max(rivals, default=0) < requested(run):
        return run
    moment = datetime.fromtimestamp(max(time.time(), max(rivals) + 0.001), UTC)
    record = record.model_copy(update={"requested": moment})
    _save(record, run.folder)
    return replace(run, record=record)


def _save(record: Record, folder: Path) -> None:
    with atomic(folder / RECORD) as draft:
        draft.write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")


def remove_run(run: Run) -> None:
    """It stops being a run at once, so that a reader never finds half of it."""
    (run.folder / RECORD).unlink(missing_ok=True)
    shutil.rmtree(run.folder, ignore_errors=True)


def _among_reference(folder: Path) -> bool:
    return ("results", REFERENCE) in pairwise(folder.resolve().parts)


def _run_folders(results: Path) -> Iterator[Path]:
    """Hidden folders hold drafts and unfinished jobs. Links are followed, each place once."""
    seen = set()
    for parent, folders, files in os.walk(results, followlinks=True):
        place = os.path.realpath(parent)
        if place in seen:
            folders.clear()
        elif RECORD in files:
            folders.clear()
            yield Path(parent)
        else:
            folders[:] = sorted(name for name in folders if not name.startswith("."))
        seen.add(place)


def _folder_name(record: Record) -> str:
    """No two runs share a name, so that copying one results folder over another loses nothing."""
    unique = hash_value(record.model_dump(mode="json"))[:8]
    fold = (
        f"fold{record.fold}of{record.folds}" if record.fold else f"{record.folds}folds" * bool(record.folds)
    )
    return _safe("-".join(filter(None, (record.model, record.variant, fold, f"seed{record.seed}", unique))))


def _safe(name: str) -> str:
    return re.sub(r"[^\w+-]", "_", name)[-100:]


def _flush(folder: Path) -> None:
    """Without this, a power cut can keep the rename and lose the files' content."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())
