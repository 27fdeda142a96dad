"""Compares a compiled network's outputs with PyTorch's, which costs far less than scoring both."""

import torch
from torch import Tensor

from bench.runtimes.network import Network, Runner, Tensors, as_tuple

MOST_SHAPES = 3
LARGEST_ERROR = 0.01


class ComparingRunner:
    """Stands in for a network's runner. The first input of each of a few shapes goes through PyTorch too."""

    def __init__(self, network: Network, runner: Runner) -> None:
        self.module, self.runner = network.module, runner
        self.errors: dict[tuple[torch.Size, ...], float] = {}

    def __call__(self, *inputs: Tensor) -> Tensors:
        outputs, shapes = self.runner(*inputs), tuple(tensor.shape for tensor in inputs)
        if shapes not in self.errors and len(self.errors) < MOST_SHAPES:
            self.errors[shapes] = relative_error(outputs, as_tuple(self.module(*inputs)))
        return outputs

    @property
    def agrees(self) -> bool:
        return all(error <= LARGEST_ERROR for error in self.errors.values())


def relative_error(outputs: Tensors, expected: Tensors) -> float:
    """The root mean square error of the worst output, as a share of that output's standard deviation."""
    if [one.shape for one in outputs] != [one.shape for one in expected]:
        return float("inf")
    errors = [
        (ours.float() - theirs).square().mean().sqrt() / (theirs.float().std(correction=0) + 1e-3)
        for ours, theirs in zip(outputs, expected, strict=True)
        if theirs.numel()
    ]
    return float(torch.stack(errors).max()) if errors else 0.0
