"""Puts an adapter on the fastest runtime that keeps its validation score."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

import torch

from bench.core.images import Image
from bench.runtimes.machine import has_bf16
from bench.runtimes.network import Network, Runner, Tensors, as_tuple

LARGEST_LOSS = 0.003
CALIBRATION_IMAGES = 64
CALIBRATION_PIXELS = 20_000_000
REFERENCE = ("torch", "fp32")

Examples = Callable[[], Iterable[Image]]
Validate = Callable[[str, bool], float]
"""Takes the name of the runtime in use, and whether to score only the screen."""


class RuntimeChoice(NamedTuple):
    name: str
    precision: str
    validation: dict[str, float]


def choose_runtime(
    adapter: Any, requested: str, device: str, validate: Validate, examples: Examples, screens: bool
) -> RuntimeChoice:
    """Steps down from the fastest precision until one scores within `LARGEST_LOSS` of PyTorch in fp32.

    With `screens`, a part of the validation split is scored first. A precision that fails there gets
    a second chance on the whole split, since a few images are noisy.
    """
    scores: dict[str, float] = {}

    def score(name: str, precision: str, screen: bool) -> float:
        key = f"{name} {precision}" + (" (screen)" if screen else "")
        if key not in scores:
            use_runtime(adapter, name, precision, examples)
            scores[key] = validate(f"{name} {precision}", screen)
        return scores[key]

    def loses(name: str, precision: str, screen: bool) -> float:
        reference = score(*REFERENCE, screen)
        try:
            return reference - score(name, precision, screen)
        except Exception as error:  # Converters and compilers raise many types.
            if requested != "auto":
                raise
            # A user's layer that cannot be converted must not cost them the run. Its row names its runtime.
            print(f"{name} {precision} cannot run this model, and is passed over: {error}", file=sys.stderr)
            return math.inf

    *reduced, exact = fastest_first(requested, torch.device(device))
    for name, precision in reduced:
        if any(
            loses(name, precision, screen) <= LARGEST_LOSS
            for screen in ((True, False) if screens else (False,))
        ):
            return RuntimeChoice(name, precision, scores)
    use_runtime(adapter, *exact, examples)
    return RuntimeChoice(*exact, scores)


def fastest_first(requested: str, device: torch.device) -> list[tuple[str, str]]:
    """Runtimes and precisions, fastest first. The last is taken without a check."""
    if requested == "auto":
        return [*fastest_first("cuda-graph" if device.type == "cuda" else "openvino", device), REFERENCE]
    openvino = ["bf16", "fp32"] if has_bf16(device.type) else ["fp32"]
    precisions = {"openvino": openvino, "openvino-int8": ["int8", *openvino], "cuda-graph": ["fp16", "fp32"]}
    return [(requested.removesuffix("-int8"), precision) for precision in precisions.get(requested, ["fp32"])]


def use_runtime(adapter: Any, name: str, precision: str, examples: Examples = tuple) -> None:
    """Switches every network of the adapter, without a check. int8 is calibrated on `examples`."""
    networks: Mapping[str, Network] = adapter.networks
    calibration = _network_inputs(adapter, examples) if precision == "int8" else {}
    for key, network in networks.items():
        network.runner = _runner(network, name, precision, calibration.get(key, []))


def _runner(network: Network, name: str, precision: str, calibration: list[Tensors]) -> Runner | None:
    if name == "openvino":
        from bench.runtimes.on_openvino import OpenVinoRunner

        return OpenVinoRunner(network, precision, calibration)
    if name == "onnx":
        from bench.runtimes.on_onnx import OnnxRunner

        return OnnxRunner(network)
    if name == "cuda-graph":
        from bench.runtimes.on_cuda_graph import CudaGraphRunner

        return CudaGraphRunner(network, precision)
    return None


def _network_inputs(adapter: Any, examples: Examples) -> dict[str, list[Tensors]]:
    """What each network is given while the adapter predicts a few images."""
    seen: dict[str, list[Tensors]] = {key: [] for key in adapter.networks}

    def recorder(key: str, network: Network) -> Runner:
        def run(*inputs: torch.Tensor) -> Tensors:
            seen[key].append(tuple(tensor.clone() for tensor in inputs))
            return as_tuple(network.module(*inputs))

        return run

    for key, network in adapter.networks.items():
        network.runner = recorder(key, network)
    pixels = 0
    for image in islice(examples(), CALIBRATION_IMAGES):
        adapter.predict(image)
        pixels += image.shape[0] * image.shape[1]
        if pixels > CALIBRATION_PIXELS:
            break
    return seen
