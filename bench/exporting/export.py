"""From a run to a folder that holds its model and a description. It appears only if the checks pass."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.core.errors import BadInput, unknown
from bench.records.scored_data import DataFinder, check_results_outside
from bench.records.store import find_run
from bench.running.restore import restore
from bench.tasks.registry import task_part

FILES = {"onnx": "model.onnx", "openvino": "model.xml"}
DESCRIPTION = "model.json"


def export_run(
    folder: Path,
    file_format: str = "onnx",
    out: Path | None = None,
    shape: tuple[int, int] | None = None,
    data: str | None = None,
    named: Mapping[str, Any] | None = None,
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
    exporter, adapter = task_part(run.record.task, "export"), restore(run, named=named)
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
