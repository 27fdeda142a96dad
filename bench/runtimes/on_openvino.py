"""Networks on OpenVINO."""

import json
from pathlib import Path
from typing import Any

import openvino
import torch
from torch import Tensor

from bench.runtimes.machine import threads
from bench.runtimes.network import Network, Tensors
from bench.runtimes.onnx_files import cached_onnx

HINTS = {"fp32": "f32", "bf16": "bf16", "int8": "f32"}
USUAL_SHAPES = "steel_bench_usual_shapes"


def compile_model(model: Any, precision: str) -> Any:
    options = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": HINTS[precision],
        "INFERENCE_NUM_THREADS": threads(),
        # Pinning would put every job of a shared machine on the same cores.
        "ENABLE_CPU_PINNING": False,
    }
    return openvino.Core().compile_model(model, "CPU", options)


class OpenVinoRunner:
    """Compiles for the first shape it meets, which is fastest, and once more for all other shapes.

    `model` is the network's graph, if that is not simply its conversion.
    """

    def __init__(self, network: Network, precision: str, model: Any = None) -> None:
        self.network, self.precision, self.model = network, precision, model
        self.usual_shapes: list[list[int]] = []
        if model is not None and model.has_rt_info(USUAL_SHAPES):
            self.usual_shapes = json.loads(model.get_rt_info(USUAL_SHAPES).astype(str))
        self.requests: dict[bool, Any] = {}

    def __call__(self, *inputs: Tensor) -> Tensors:
        shapes = [list(tensor.shape) for tensor in inputs]
        if self.model is None:
            self.model = openvino.Core().read_model(cached_onnx(self.network, inputs))
        self.usual_shapes = self.usual_shapes or shapes
        usual = shapes == self.usual_shapes
        if usual not in self.requests:
            model = self.model.clone()
            if usual:
                model.reshape(dict(enumerate(shapes)))
            self.requests[usual] = compile_model(model, self.precision).create_infer_request()
        arrays = [tensor.contiguous().numpy() for tensor in inputs]
        # The outputs are the request's own buffers, good until the next call.
        outputs = self.requests[usual].infer(arrays, share_inputs=True, share_outputs=True)
        return tuple(map(torch.from_numpy, outputs.to_tuple()))

    def save(self, path: Path) -> None:
        """With the shape that it met first, since the two compilations round a little differently in int8."""
        self.model.set_rt_info(json.dumps(self.usual_shapes), USUAL_SHAPES)
        openvino.save_model(self.model, path, compress_to_fp16=False)
