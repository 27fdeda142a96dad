"""`bench predict`, from its arguments to its files."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.predicting.inputs import SUMMARY, PredictOptions, find_images, output_folder
from bench.predicting.stream import ImageStream
from bench.records.store import Run, find_run
from bench.running.executors.devices import find_devices
from bench.running.restore import restore
from bench.runtimes.names import DEVICE_OF_RUNTIME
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
    stream = ImageStream(sources, record.dataset, tell)
    model = load_model(run, device, tell, named)
    if record.dataset.simulated:
        tell(f"This {record.model} was trained on simulated data ({record.dataset.name}).")
    findings = write(run, model, stream, out, options)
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


def load_model(
    run: Run, device_choice: str, tell: Callable[[str], None], named: Mapping[str, Any] | None = None
) -> Any:
    """The trained model, on the runtime that its scores were measured on."""
    recorded = run.record.runtime
    if device_choice == "auto" and recorded and DEVICE_OF_RUNTIME.get(recorded.name) == "cpu":
        device_choice = "cpu"
    device = find_devices(device_choice)[0]
    adapter = restore(run, device.name, named)
    if recorded and getattr(adapter, "networks", None):
        from bench.runtimes.choice import use_runtime

        name, precision = _nearest_runtime(recorded.name, recorded.precision, device.kind)
        if (name, precision) != (recorded.name, recorded.precision):
            tell(
                f"The run was scored on {recorded}, which can't be repeated "
                f"on {device.name} here. Using {name} {precision}."
            )
        use_runtime(adapter, name, precision)
    return adapter


def _nearest_runtime(name: str, precision: str, device: str) -> tuple[str, str]:
    from bench.runtimes.machine import has_bf16

    if DEVICE_OF_RUNTIME.get(name, device) != device:
        return "torch", "fp32"
    # Calibrated anew, on other images, int8 would be a model that was never checked.
    lacking = precision == "int8" or (precision == "bf16" and not has_bf16(device))
    return name, "fp32" if lacking else precision
