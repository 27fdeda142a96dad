"""From a run to a folder that holds its model and a description. It appears only if the checks pass."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.core.errors import BadInput, unknown
from bench.records.store import Run, find_run
from bench.running.restore import restore

FILES = {"onnx": "model.onnx", "openvino": "model.xml"}
DESCRIPTION = "model.json"


def export_run(
    folder: Path,
    file_format: str = "onnx",
    out: Path | None = None,
    shape: tuple[int, int] | None = None,
    data: str | None = None,
) -> dict[str, Any]:
    """`shape` is the height and width of the images that the model will get."""
    if file_format not in FILES:
        raise unknown("format", file_format, FILES)
    run = find_run(folder)
    if data:
        dataset = run.record.dataset.model_copy(update={"source": data})
        run = replace(run, record=run.record.model_copy(update={"dataset": dataset}))
    out = out or Path("exports") / f"{run.folder.resolve().name}-{file_format}"
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(
            f"{out} already exists, and an export overwrites nothing. Name a new folder with --out."
        )
    adapter = restore(run)
    exporter = _exporter(run, adapter)
    parent = out.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".draft-") as scratch:
        draft = Path(scratch)
        description, checks = exporter(run, adapter, draft / FILES[file_format], shape)
        description["checks"] = [check._asdict() for check in checks]
        text = json.dumps(description, indent=2, ensure_ascii=False)
        (draft / DESCRIPTION).write_text(text + "\n", encoding="utf-8")
        out.mkdir(exist_ok=True)
        for file in sorted(draft.iterdir()):
            file.rename(out / file.name)
    return {"model": str(out / FILES[file_format]), "description": str(out / DESCRIPTION)} | description


def _exporter(run: Run, adapter: Any) -> Any:
    from bench.adapters.common.detector import LoopDetector
    from bench.adapters.periodic.adapter import StripClassifier

    if isinstance(adapter, LoopDetector) and adapter.traceable:
        from bench.exporting.detectors import export_detector

        return export_detector
    if isinstance(adapter, StripClassifier):
        from bench.exporting.classifiers import export_classifier

        return export_classifier
    raise BadInput(
        f"{run.record.model} cannot be exported: its adapter, {run.record.about.adapter}, predicts with code "
        "that cannot be traced. The built-in models and Ultralytics YAMLs can."
    )
