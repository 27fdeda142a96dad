"""Networks as CUDA graphs."""

import copy

import torch
from torch import Tensor, nn

from bench.runtimes.network import Network, Tensors, as_tuple

# Each graph keeps its own activations, so rarer shapes run without one.
MOST_GRAPHS = 3
WARM_UP_CALLS = 2


class CudaGraphRunner:
    def __init__(self, network: Network, precision: str) -> None:
        self.module, self.half = network.module, precision == "fp16"
        if self.half:
            # Left to autocast, every weight would be converted again in every replay.
            self.module = copy.deepcopy(self.module)
            for layer in self.module.modules():
                if isinstance(layer, nn.Conv2d | nn.Linear):
                    layer.half()
        self.graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, Tensors, Tensors]] = {}

    def __call__(self, *inputs: Tensor) -> Tensors:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self.graphs:
            if len(self.graphs) == MOST_GRAPHS:
                return self._forward(inputs)
            self.graphs[shapes] = self._capture(tuple(tensor.clone() for tensor in inputs))
        graph, held, outputs = self.graphs[shapes]
        for target, tensor in zip(held, inputs, strict=True):
            target.copy_(tensor)
        graph.replay()
        return outputs

    def _forward(self, inputs: Tensors) -> Tensors:
        with torch.autocast("cuda", torch.float16, enabled=self.half, cache_enabled=False):
            return as_tuple(self.module(*inputs))

    def _capture(self, held: Tensors) -> tuple[torch.cuda.CUDAGraph, Tensors, Tensors]:
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            with torch.cuda.stream(side):
                for _ in range(WARM_UP_CALLS):
                    self._forward(held)
            torch.cuda.current_stream().wait_stream(side)
            with torch.cuda.graph(graph):
                outputs = self._forward(held)
        return graph, held, outputs
