"""Post-training quantisation to int8, with NNCF."""

import inspect
import logging
from collections.abc import Iterable
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

import openvino
import torch
from torch import Tensor

from bench.core.images import Image
from bench.runtimes.network import Network, Runner, Tensors, as_tuple
from bench.runtimes.onnx_files import cached_onnx

CONVOLUTIONS = {"Convolution", "GroupConvolution", "ConvolutionBackpropData"}
ATTENTION = {"MatMul", "ScaledDotProductAttention", "Softmax", "MVN"}
MOST_FEATURES = 2**18
"""Of a batch that holds no pixels, such as pooled regions, about this many numbers are kept."""


def quantised(adapter: Any, images: Iterable[Image]) -> dict[str, openvino.Model]:
    """The int8 graph of each network that the images reach, by its key in `adapter.networks`."""
    seen = _network_inputs(inspect.unwrap(adapter), images)
    with redirect_stdout(StringIO()):  # NNCF's progress bars
        return {key: _quantised(adapter.networks[key], batches) for key, batches in seen.items()}


def _quantised(network: Network, batches: list[Tensors]) -> openvino.Model:
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    nncf.set_log_level(logging.ERROR)
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # NNCF makes it look for CUDA.
    # Unlike `read_model`, this makes one operation of SiLU or Mish, which then runs inside its convolution.
    model = openvino.convert_model(cached_onnx(network, batches[0]))
    return nncf.quantize(
        model,
        nncf.Dataset([[tensor.numpy() for tensor in batch] for batch in batches]),
        subset_size=len(batches),
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.Scope(names=_left_in_float(model), validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            # Weights get seven bits, or sums would overflow without VNNI. So one graph suits any processor.
            overflow_fix=nncf.OverflowFix.ENABLE,
            # The default, a mean of the images' extremes, cuts off strong defects and bright steel.
            activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
        ),
    )


def _left_in_float(model: openvino.Model) -> list[str]:
    """The first layer, the last ones and all after them (a transformer's decoder), and attention.

    Rounding costs most at both ends. On one channel, the first convolution is also slower in int8.
    """
    operations = model.get_ordered_ops()
    kinds = {operation.get_name(): operation.get_type_name() for operation in operations}
    sources = {
        one.get_name(): {port.get_node().get_name() for port in one.input_values()} for one in operations
    }
    convolutions = {name for name, kind in kinds.items() if kind in CONVOLUTIONS}
    layers = convolutions or {name for name, kind in kinds.items() if kind == "MatMul"}
    before_a_layer: set[str] = set()
    for name in reversed(sources):
        if name in layers or name in before_a_layer:
            before_a_layer |= sources[name]
    after_a_convolution: set[str] = set()
    for name, inputs in sources.items():
        if inputs & convolutions or inputs & after_a_convolution:
            after_a_convolution.add(name)

    def suits(operation: openvino.Node) -> bool:
        name, rank = operation.get_name(), len(operation.get_output_partial_shape(0))
        on_maps = name in after_a_convolution and rank == 4 and kinds[name] not in ATTENTION
        return name in before_a_layer and (on_maps or not convolutions)

    return [
        operation.get_friendly_name()
        for operation in operations
        if operation.get_type_name() not in ("Constant", "Parameter", "Result") and not suits(operation)
    ]


def _network_inputs(adapter: Any, images: Iterable[Image]) -> dict[str, list[Tensors]]:
    """What each network is given while the adapter predicts the images."""
    seen: dict[str, list[Tensors]] = {}

    def recorder(key: str, network: Network) -> Runner:
        def run(*inputs: Tensor) -> Tensors:
            rows = max(map(_rows_kept, inputs)) if len({len(tensor) for tensor in inputs}) == 1 else None
            kept = (tensor[:rows].clone(memory_format=torch.contiguous_format) for tensor in inputs)
            seen.setdefault(key, []).append(tuple(kept))
            return as_tuple(network.module(*inputs))

        return run

    for key, network in adapter.networks.items():
        network.runner = recorder(key, network)
    for image in images:
        adapter.predict(image)
    return seen


def _rows_kept(batch: Tensor) -> int:
    is_features = batch.is_floating_point() and batch.ndim == 2
    return 1 + MOST_FEATURES // batch.shape[1] if is_features else len(batch)
