"""`bench predict`, from its arguments to its files."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.predicting.inputs import SUMMARY, Options, find_sources, output_folder
from bench.predicting.model import load_model
from bench.predicting.stream import Stream
from bench.records.store import find_run
from bench.tasks.registry import task_part


def predict(
    run_path: Path,
    inputs: Sequence[Path],
    out: Path | None,
    options: Options,
    device: str,
    named: Mapping[str, Any],
    tell: Callable[[str], None],
) -> dict[str, Any]:
    """Returns the content of summary.json. `tell` gets notes for the user as they arise."""
    run, sources, out = find_run(run_path), find_sources(inputs), output_folder(out, inputs)
    record = run.record
    if options.one_coil and not (options.mm_per_pixel or record.dataset.mm_per_pixel):
        raise BadInput(f"A coil map needs a scale, and {record.dataset.name} has none. Give --mm-per-pixel.")
    write = task_part(record.task, "predict")
    stream = Stream(sources, record.dataset, tell)
    model = load_model(run, device, tell, named)
    if record.dataset.simulated:
        tell(f"This {record.model} was trained on simulated data ({record.dataset.name}).")
    findings = write(run, model, stream, out, options, tell)
    summary = {
        "run": str(run.folder),
        "model": record.model,
        "trained_on": record.dataset.name,
        "simulated": record.dataset.simulated,
        "out": str(out),
        "images": len(sources),
        "unreadable": {sources[index].name: reason for index, reason in stream.unreadable.items()},
    } | findings
    with atomic(out / SUMMARY) as draft:
        draft.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    return summary
