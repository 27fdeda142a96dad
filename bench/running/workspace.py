"""The folder that holds a job's state from its first step until its record is written."""

import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from bench.core.files import atomic
from bench.core.hashing import hash_files
from bench.records import store
from bench.running.jobs import TrainingResult

UNFINISHED = ".unfinished"


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.job, self.outcome = folder / "job.json", folder / "outcome.json"
        self.log, self.journal = folder / store.LOG, folder / "journal.jsonl"
        self.model, self.tables = folder / store.MODEL, folder / "tables"
        self.checkpoints = folder / "checkpoints"
        """The adapter's own."""
        self.trained = folder / "trained.json"
        """Written once `model` is whole."""

    @classmethod
    def under(cls, results: Path, training_key: str) -> Workspace:
        return cls(results.absolute() / UNFINISHED / training_key)

    def lock(self) -> FileLock:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder.with_suffix(".lock"))

    def read_trained(self) -> TrainingResult | None:
        """None too if the weights are no longer as they were saved."""
        with suppress(FileNotFoundError, ValueError):
            trained = TrainingResult.model_validate_json(self.trained.read_bytes())
            return trained if trained.files == hash_files(self.model) else None
        return None

    def write_trained(self, trained: TrainingResult) -> None:
        trained = trained.model_copy(update={"files": hash_files(self.model)})
        with atomic(self.trained) as draft:
            draft.write_text(trained.model_dump_json(), encoding="utf-8")

    def adopt(self, run: store.Run) -> None:
        """Takes the weights of a finished run, so that the job has only to time and score them."""
        copy_files(run.folder / store.MODEL, emptied(self.model))
        shutil.rmtree(self.folder / store.INT8_GRAPHS, ignore_errors=True)
        trained = TrainingResult.model_validate(run.record, from_attributes=True)
        if trained.train_seconds and run.record.screening:
            trained.train_seconds -= run.record.screening.train_seconds
        self.write_trained(trained)

    def remove(self) -> None:
        self.trained.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def has_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def copy_files(source: Path, target: Path) -> None:
    """`shutil.copytree` would gather errors into one of its own, which hides a full disk."""
    for path in source.rglob("*"):
        if path.is_file():
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
