"""Chooses how each convolution is computed while a model trains on a CPU. Its results stay the same."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from bench.training import winograd
from bench.training.sparse_gradient import with_sparse_gradient

# With fewer channels, Winograd's transforms cost more than its products save.
LEAST_CHANNELS, LEAST_FROZEN_CHANNELS = 64, 128
# Below this batch size, PyTorch on one thread computes a 1x1 convolution image by image, without oneDNN.
ONEDNN_BATCH = 16


@contextmanager
def faster_convolutions(model: nn.Module, sampled: Collection[nn.Module] = ()) -> Iterator[None]:
    """Inside it, the layers of `model` use the cheapest method for their input.

    `sampled` are 3x3 convolutions whose output reaches the loss at only a few positions.
    """
    methods: dict[Any, Any] = {
        layer: partial(_pointwise, layer) for layer in model.modules() if _is_plain(layer, 1)
    }
    for layer in model.modules():
        if _is_plain(layer, 3):
            dense = partial(_three_by_three, layer)
            methods[layer] = partial(with_sparse_gradient, dense) if layer in sampled else dense
    for layer, method in methods.items():
        layer._conv_forward = method
    try:
        yield
    finally:
        for layer in methods:
            del layer._conv_forward


def _is_plain(layer: nn.Module, size: int) -> bool:
    return (
        type(layer) is nn.Conv2d
        and (layer.kernel_size, layer.padding) == ((size, size), (size // 2, size // 2))
        and (layer.stride, layer.dilation, layer.groups, layer.padding_mode) == ((1, 1), (1, 1), 1, "zeros")
    )


def _in_fp32_on_cpu(maps: Tensor) -> bool:
    return (
        maps.is_cpu
        and maps.ndim == 4
        and maps.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
    )


def _pointwise(layer: Any, maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if _in_fp32_on_cpu(maps) and len(maps) < ONEDNN_BATCH and torch.get_num_threads() == 1:
        return nn.functional.linear(maps.permute(0, 2, 3, 1), weight.flatten(1), bias).permute(0, 3, 1, 2)
    return nn.Conv2d._conv_forward(layer, maps, weight, bias)


def _three_by_three(layer: Any, maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    channels = min(weight.shape[:2])
    least = LEAST_CHANNELS if weight.requires_grad else LEAST_FROZEN_CHANNELS
    if _in_fp32_on_cpu(maps) and channels >= least:
        count, _, height, width = maps.shape
        if side := winograd.best_tile(count, height, width, channels):
            return winograd.convolve(maps, weight, bias, side)
    return nn.Conv2d._conv_forward(layer, maps, weight, bias)
