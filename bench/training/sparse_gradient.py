"""A 3x3 convolution whose backward pass visits only the positions that have a gradient.

A region proposal network scores every anchor, and learns from the 256 of each image that are sampled.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Convolve = Callable[[Tensor, Tensor, Tensor | None], Tensor]


def with_sparse_gradient(convolve: Convolve, maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`convolve(maps, weight, bias)`, which must have a stride and a padding of 1."""
    return _SampledConvolution.apply(convolve, maps, weight, bias)


class _SampledConvolution(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, convolve: Convolve, maps: Tensor, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        context.save_for_backward(maps, weight)
        return convolve(maps, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        maps, weight = context.saved_tensors
        count, inputs, height, width = maps.shape
        by_position = gradient.permute(0, 2, 3, 1)
        image, y, x = by_position.abs().sum(-1).nonzero(as_tuple=True)
        rows = by_position[image, y, x]
        # Each position's nine neighbours, as rows of the padded maps.
        window = (torch.arange(3)[:, None] * (width + 2) + torch.arange(3)).flatten()
        neighbours = (((image * (height + 2) + y) * (width + 2) + x)[:, None] + window).flatten()
        padded = nn.functional.pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1)).reshape(-1, inputs)
        patches = padded.index_select(0, neighbours).view(-1, 9 * inputs)
        of_weight = (rows.T @ patches).view(-1, 3, 3, inputs).permute(0, 3, 1, 2)
        of_patches = (rows @ weight.permute(0, 2, 3, 1).flatten(1)).view(-1, inputs)
        of_padded = torch.zeros_like(padded).index_add_(0, neighbours, of_patches)
        of_maps = of_padded.view(count, height + 2, width + 2, inputs)[:, 1:-1, 1:-1].permute(0, 3, 1, 2)
        return None, of_maps, of_weight, rows.sum(0) if context.needs_input_grad[3] else None
