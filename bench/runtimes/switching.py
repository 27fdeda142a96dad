"""Puts an adapter's networks on a runtime, without a check. Importing this loads no framework."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.errors import BadInput
from bench.core.images import Image

if TYPE_CHECKING:
    from bench.runtimes.network import Network, Runner

Examples = Callable[[], Iterable[Image]]


def use_runtime(adapter: Any, name: str, precision: str, examples: Examples = tuple) -> None:
    """Switches every network of the adapter. int8 is calibrated on `examples`."""
    if precision == "int8":
        from bench.runtimes.quantising import quantised

        _use_int8(adapter, quantised(adapter, examples()))
        return
    for network in adapter.networks.values():
        network.runner = _runner(network, name, precision)


def store_int8(adapter: Any, folder: Path) -> None:
    """Writes the graphs of an adapter that is on int8, as OpenVINO's IR, which is data only."""
    folder.mkdir(parents=True)
    for place, network in enumerate(adapter.networks.values()):
        if network.runner.precision == "int8":
            network.runner.save(folder / f"{place}.xml")


def use_stored_int8(adapter: Any, folder: Path) -> None:
    """Puts the adapter on the graphs that `store_int8` wrote. Raises `BadInput` if they can't be read."""
    from bench.runtimes.on_openvino import openvino

    models = {}
    for place, key in enumerate(adapter.networks):
        if (graph := folder / f"{place}.xml").exists():
            try:
                # From bytes, so that the file can name no other file.
                models[key] = openvino.Core().read_model(
                    graph.read_bytes(), graph.with_suffix(".bin").read_bytes()
                )
            except RuntimeError, OSError:
                raise BadInput(f"OpenVINO {openvino.__version__} cannot read {graph}.") from None
    if not models:
        raise BadInput("It holds no int8 graph.")
    _use_int8(adapter, models)


def _use_int8(adapter: Any, models: Mapping[str, Any]) -> None:
    from bench.runtimes.on_openvino import OpenVinoRunner

    for key, network in adapter.networks.items():
        network.runner = OpenVinoRunner(network, "int8" if key in models else "fp32", models.get(key))


def _runner(network: Network, name: str, precision: str) -> Runner | None:
    if name == "openvino":
        from bench.runtimes.on_openvino import OpenVinoRunner

        return OpenVinoRunner(network, precision)
    if name == "onnx":
        from bench.runtimes.on_onnx import OnnxRunner

        return OnnxRunner(network)
    if name == "cuda-graph":
        from bench.runtimes.on_cuda_graph import CudaGraphRunner

        return CudaGraphRunner(network, precision)
    return None
