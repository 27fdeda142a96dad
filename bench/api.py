"""The Python API: `bench.run`, `bench.results` and `bench.load`."""

# Or `inspect.signature` would look for pandas, which is imported late.
from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from bench.core.assignments import listed_names
from bench.predicting.frames import BadFrame as BadFrame
from bench.predicting.model import load_model
from bench.records.reference import read_results
from bench.records.schema import CORRUPTED
from bench.records.store import Run, find_run
from bench.running.executors import PATIENCE_SECONDS
from bench.running.launch import launch
from bench.running.planning.plan import RunRequest
from bench.runtimes.machine import random_state_kept
from bench.tasks.detection.predict.defects import Defect as Defect
from bench.tasks.detection.predict.following import CameraMarks as CameraMarks
from bench.tasks.detection.predict.following import LongDefect as LongDefect
from bench.tasks.detection.predict.following import RollAlarm as RollAlarm
from bench.tasks.registry import task_named

if TYPE_CHECKING:
    import pandas as pd

Place = str | os.PathLike[str]
COLUMNS = (
    *("suite", "dataset", "simulated", "profile", "model", "variant", "seed", "folds", "status"),
    *("map50", "map", "accuracy", "latency_ms", "train_seconds", "gflops", "runtime", "hardware"),
    *("overrides", "imported", "reference", "protocol", "recipe", "row", "failure", "folder"),
)
NUMBERS = ("map50", "map", "accuracy", "latency_ms", "train_seconds", "gflops")


def run(
    suite: Place,
    models: str | Sequence[str] = (),
    *,
    profile: str = "quick",
    seeds: int | Iterable[int] = (0,),
    data: Place | None = None,
    out: Place = "results",
    device: str = "auto",
    runtime: str = "auto",
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    train_share: float | Iterable[float] = 1,
    robustness: bool = False,
    folds: int | None = None,
    ray: str | None = None,
    patience: float = PATIENCE_SECONDS,
    quiet: bool = False,
) -> pd.DataFrame:
    """Trains, times and scores models on a suite, as `bench run` does.

    Args:
        suite: A built-in suite's name, or a suite file.
        models: Card names. The default is the suite's own list.
        profile: The budget: `smoke`, `quick`, `standard` or `paper`.
        seeds: Each model is trained once with each.
        data: A data set's name or path, in place of the suite's.
        out: The results folder. Jobs that it already holds are not run again.
        device: `auto`, `cpu`, `cuda`, or a list such as `cuda:0,cuda:2`.
        runtime: What predicts: `auto`, `torch`, `openvino`, `openvino-int8`, `onnx` or `cuda-graph`.
        settings: What `--set` takes, such as `{"steps": 200, "millnet.ema": 0.9}`.
        grid: Values to run in every combination, such as `{"learning_rate": [1e-3, 3e-3]}`.
        train_share: The share of the training images to train on, or several.
        robustness: Scores each model again under blur, noise, poor light and stretch.
        folds: Cross-validates in this many folds, which are pooled into one row for each seed.
        ray: `local`, `auto` or `HOST:PORT`, to run the jobs on a Ray cluster.
        patience: The seconds after which a job that hangs is failed.
        quiet: Shows no progress.

    Returns:
        A row for each job, with the columns of `results`. A job that failed has the status `failed`.

    Raises:
        BadInput: Before any training, if an argument, a card or the data is at fault.
    """
    request = RunRequest(
        os.fspath(suite),
        listed_names([models] if isinstance(models, str) else models),
        profile,
        list(seeds) if isinstance(seeds, Iterable) else [seeds],
        None if data is None else os.fspath(data),
        runtime,
        settings or {},
        grid or {},
        list(train_share) if isinstance(train_share, Iterable) else [train_share],
        robustness=robustness,
        folds=folds,
    )
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, quiet=quiet)
    return _frame(launch(request, Path(out).expanduser(), console, device, ray, patience))


def results(folder: Place | None = None, *, reference: bool | None = None) -> pd.DataFrame:
    """Reads every run at or below a results folder. A damaged run is left out, with a warning.

    Args:
        folder: The default is `results`, with the project's reference runs where `bench report` shows them.
        reference: True adds the reference runs to any folder, and False leaves them out.

    Returns:
        A row for each run, oldest first, not averaged over seeds. Scores (`map50`, `ap50.CLASS`, `accuracy`)
        are fractions. Compare only rows of one `protocol` and `profile`, and average only within a `row`.

    Raises:
        BadInput: If the folder that is given does not exist.
    """
    runs, damaged = read_results(None if folder is None else Path(folder), reference)
    for entry in damaged:
        warnings.warn(f"Left out: {entry.reason}", stacklevel=2)
    return _frame([run for run in runs if run.record.fold is None])


def load(
    run: Place, *, device: str = "auto", files: Mapping[str, Place] | None = None, check_frames: bool = True
) -> Any:
    """A run's trained model, on the runtime that it was scored on, and at its operating point.

    Args:
        run: The run's folder, or a folder that holds no other run.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        files: By setting, files that the model needs and its card does not name, as `--set` takes them.
        check_frames: Whether frames that are black, white or outside the intensity window count as bad.

    Returns:
        An object with `predict(image)`, `predict_many(images)` and `classes`. A detector's gives
        `Detections`, and also has `thresholds` and `follow(frames)`. A warning says if it had to take another
        runtime.

    Raises:
        BadInput: If the folder holds no run with a model that can be loaded.
    """
    notes: list[str] = []
    named = {key: os.fspath(path) for key, path in (files or {}).items()}
    with random_state_kept("cpu"):  # Building an adapter seeds the global generators, which are the caller's.
        model = load_model(find_run(Path(run).expanduser()), device, notes.append, named)
    model.check_frames = check_frames
    for note in (*notes, *model.cautions()):
        warnings.warn(note, stacklevel=2)
    return model


def _frame(runs: Sequence[Run]) -> pd.DataFrame:
    import pandas as pd

    from bench.leaderboard.rows import row_key

    rows = [_row(run) | {"row": row_key(run)} for run in runs]
    columns = dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])
    return pd.DataFrame(rows, columns=list(columns)).astype(dict.fromkeys(NUMBERS, float))


def _row(run: Run) -> dict[str, Any]:
    record = run.record
    hardware, runtime = record.hardware, record.runtime
    copied = {"suite", "profile", "model", "variant", "seed", "status", "train_seconds", "overrides"}
    headline = task_named(record.task).headline
    return {
        **record.model_dump(include={*copied, "folds", "gflops", "imported", "recipe"}),
        **task_named(record.task).columns(record.metrics),
        **{
            f"{headline}.{name}": record.evaluations[CORRUPTED + name].metrics.get(headline)
            for name in record.corruptions
        },
        "dataset": record.dataset.name,
        "simulated": record.dataset.simulated,
        "latency_ms": record.latency_ms and record.latency_ms.p50,
        "runtime": runtime and str(runtime),
        "hardware": hardware
        and (hardware.accelerator or f"{hardware.processor}, {hardware.threads} threads"),
        "reference": run.reference,
        "protocol": record.protocol.hash,
        "failure": record.failure and record.failure.cause,
        "folder": str(run.folder),
    }
