"""Networks on ONNX Runtime."""

from pathlib import Path

import onnxruntime
import torch
from torch import Tensor

from bench.runtimes.machine import threads
from bench.runtimes.network import Network, Tensors
from bench.runtimes.onnx_files import cached_onnx


def open_session(path: Path) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads()
    # Its threads would otherwise spin while PyTorch's decode the boxes.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class OnnxRunner:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.session: onnxruntime.InferenceSession | None = None

    def __call__(self, *inputs: Tensor) -> Tensors:
        self.session = self.session or open_session(cached_onnx(self.network, inputs))
        feeds = {
            port.name: tensor.contiguous().numpy()
            for port, tensor in zip(self.session.get_inputs(), inputs, strict=True)
        }
        return tuple(map(torch.from_numpy, self.session.run(None, feeds)))
