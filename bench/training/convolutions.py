"""Chooses how each 3x3 convolution is computed while a model trains in fp32 on a CPU.

Only the rounding differs. With bf16 or on a GPU, PyTorch's own kernels are used.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from bench.training import winograd
from bench.training.sparse_gradient import Convolve, with_sparse_gradient

# With fewer channels, Winograd's transforms cost more than its products save.
LEAST_CHANNELS, LEAST_FROZEN_CHANNELS = 32, 128


@contextmanager
def faster_convolutions(model: nn.Module, sampled: Collection[nn.Module] = ()) -> Iterator[None]:
    """Inside it, the layers of `model` use the cheapest method for their input.

    `sampled` are 3x3 convolutions whose output reaches the loss at only a few positions.
    """
    layers: list[Any] = list(filter(_is_plain, model.modules()))
    for layer in layers:
        method: Convolve = partial(with_sparse_gradient, _cheapest) if layer in sampled else _cheapest
        layer._conv_forward = partial(_convolve, layer, method)
    try:
        yield
    finally:
        for layer in layers:
            del layer._conv_forward


def _is_plain(layer: nn.Module) -> bool:
    return (
        type(layer) is nn.Conv2d
        and (layer.kernel_size, layer.padding) == ((3, 3), (1, 1))
        and (layer.stride, layer.dilation, layer.groups, layer.padding_mode) == ((1, 1), (1, 1), 1, "zeros")
    )


def _convolve(
    layer: nn.Conv2d, method: Convolve, maps: Tensor, weight: Tensor, bias: Tensor | None
) -> Tensor:
    in_fp32 = maps.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if maps.is_cpu and in_fp32 and maps.ndim == 4:
        return method(maps, weight, bias)
    return nn.Conv2d._conv_forward(layer, maps, weight, bias)


def _cheapest(maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    count, _, height, width = maps.shape
    channels = min(weight.shape[:2])
    least = LEAST_CHANNELS if weight.requires_grad else LEAST_FROZEN_CHANNELS
    if channels >= least and (side := winograd.best_tile(count, height, width, channels)):
        return winograd.convolve(maps, weight, bias, side)
    return nn.functional.conv2d(maps, weight, bias, padding=1)
