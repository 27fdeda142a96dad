"""`bench predict`, from its arguments to its files."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.predicting.inputs import SUMMARY, PredictOptions, find_images, output_folder
from bench.predicting.model import load_model
from bench.predicting.stream import ImageStream
from bench.records.store import find_run
from bench.tasks.registry import task_part


def predict(
    run_path: Path,
    inputs: Sequence[Path],
    out: Path | None,
    options: PredictOptions,
    device: str,
    named: Mapping[str, Any],
    tell: Callable[[str], None],
) -> dict[str, Any]:
    """Returns the content of summary.json. `tell` gets notes for the user as they arise."""
    run, sources, out = find_run(run_path), find_images(inputs), output_folder(out, inputs)
    record = run.record
    if options.one_coil and not (options.mm_per_pixel or record.dataset.mm_per_pixel):
        raise BadInput(f"A coil map needs a scale, and {record.dataset.name} has none. Give --mm-per-pixel.")
    write = task_part(record.task, "predict")
    stream = ImageStream(sources, record.dataset, tell, options.check_frames)
    model = load_model(run, device, tell, named)
    if options.threshold is not None:
        model.use_threshold(options.threshold)
    for caution in model.cautions():
        tell(caution)
    findings = write(run, model, stream, out, options)
    summary = {
        "run": str(run.folder),
        "model": record.model,
        "trained_on": record.dataset.name,
        "simulated": record.dataset.simulated,
        "out": str(out),
        "images": len(sources),
        **stream.summary(),
    } | findings
    with atomic(out / SUMMARY) as draft:
        draft.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    return summary
