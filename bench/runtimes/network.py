"""The seam between an adapter and the runtimes."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

Tensors = tuple[Tensor, ...]
Runner = Callable[..., Tensors]


class Network:
    """A sub-network without data-dependent control flow, which a runtime may compile.

    The batch size of its inputs may vary, and so may the height and width of uint8 images.
    `example` is what it is traced on; without one, that is its first input.
    """

    def __init__(self, module: nn.Module, example: Tensors | None = None) -> None:
        self.module = module
        self.example = example
        self.runner: Runner | None = None

    def __call__(self, *inputs: Tensor) -> Tensors:
        if self.example is None:
            self.example = inputs
        with torch.no_grad():
            return self.runner(*inputs) if self.runner else as_tuple(self.module(*inputs))


def as_tuple(outputs: Tensor | Tensors) -> Tensors:
    return (outputs,) if isinstance(outputs, Tensor) else tuple(outputs)
