"""A run's trained model, on the runtime that its scores were measured on."""

from collections.abc import Callable, Mapping
from typing import Any

from bench.records.store import Run
from bench.running.executors.devices import find_devices
from bench.running.restore import restore
from bench.runtimes.names import DEVICE_OF_RUNTIME


def load_model(
    run: Run, device_choice: str, tell: Callable[[str], None], named: Mapping[str, Any] | None = None
) -> Any:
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
                f"The run was scored on {recorded.name} {recorded.precision}, which can't be repeated "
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
