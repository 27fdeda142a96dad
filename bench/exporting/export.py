"""From a run to a folder that holds its model and a description. It appears only if the checks pass."""

import inspect
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import BadInput, unknown
from bench.records.schema import SCREEN, TTA, Record
from bench.records.scored_data import DataFinder, check_results_outside
from bench.records.store import Run, find_run
from bench.running.harness_settings import is_on
from bench.running.restore import restore
from bench.tasks.registry import task_part

FILES = {"onnx": "model.onnx", "openvino": "model.xml"}
DESCRIPTION = "model.json"
DATA_GONE = (
    "An export is checked on the run's test images, and these were not found or have changed. "
    "Name the data's place with --data."
)


def export_run(
    folder: Path,
    file_format: str,
    out: Path | None,
    shape: tuple[int, int] | None,
    data: str | None,
    named: Mapping[str, Any],
) -> dict[str, Any]:
    """`shape` is the height and width of the images that the model will get."""
    if file_format not in FILES:
        raise unknown("format", file_format, FILES)
    run = find_run(folder)
    out = out or Path("exports") / f"{run.folder.resolve().name}-{file_format}"
    check_results_outside(out, data)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(
            f"{out} already exists, and an export overwrites nothing. Name a new folder with --out."
        )
    if damaged := run.damaged():
        raise BadInput(f"{damaged[0]} is damaged or missing. `bench run` makes it again.")
    exporter, adapter = task_part(run.record.task, "export"), _single_pass(run, named)
    parent = out.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".draft-") as scratch:
        draft = Path(scratch)
        description, checks = exporter(run, adapter, draft / FILES[file_format], shape, DataFinder(data))
        description["checks"] = [check._asdict() for check in checks]
        text = json.dumps(description, indent=2, ensure_ascii=False)
        (draft / DESCRIPTION).write_text(text + "\n", encoding="utf-8")
        out.mkdir(exist_ok=True)
        for file in sorted(draft.iterdir()):
            file.rename(out / file.name)
    return {"model": str(out / FILES[file_format]), "description": str(out / DESCRIPTION)} | description


def left_out(record: Record) -> dict[str, str]:
    """By setting: what the harness put around the run's model, which an exported file does not hold."""
    names = {TTA: "test-time augmentation", SCREEN: "a screen"}
    return {switch: name for switch, name in names.items() if is_on(switch, record.task, record.settings)}


def _single_pass(run: Run, named: Mapping[str, Any]) -> Any:
    """The user must agree to go without whatever is left out."""
    lost = left_out(run.record)
    if any(named.get(key) is not False for key in lost):
        raise BadInput(
            f"This run was scored with {' and '.join(lost.values())}, which an exported file does not hold. "
            "To export its network alone, without the run's scores and threshold, "
            f"add {' '.join(f'--set {key}=false' for key in lost)}."
        )
    return inspect.unwrap(restore(run, named={key: one for key, one in named.items() if key not in lost}))


def untraceable(record: Record) -> BadInput:
    return BadInput(
        f"{record.model} cannot be exported: its adapter, {record.about.adapter}, predicts with code "
        "that cannot be traced. The built-in models and Ultralytics YAMLs can."
    )


def provenance(record: Record) -> dict[str, Any]:
    told = record.model_dump(mode="json", include={"model", "suite", "profile", "variant", "seed", "recipe"})
    told |= {"dataset": record.dataset.name, "simulated": record.dataset.simulated}
    return told | {"scored_in": record.runtime and record.runtime.precision}


def spread(items: np.ndarray, count: int) -> list[int]:
    """At most `count` items, evenly spaced from the first."""
    return items[:: max(1, len(items) // count)][:count].tolist()
