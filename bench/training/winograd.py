"""3x3 convolutions by Winograd's F(4x4, 3x3) (Lavin and Gray, 2016), for training on a CPU in fp32.

Each 4x4 tile of the output takes 36 products where a direct convolution takes 144. oneDNN has no such
kernel for AVX2. Written as matrix products, its gradients save as much.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

# With fewer channels or tiles, the transforms cost more than the products save.
LEAST_TILES, LEAST_CHANNELS, LEAST_FROZEN_CHANNELS = 24, 64, 128


def _on_both_axes(rows: list[list[float]]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float64)
    return torch.kron(matrix, matrix).float()


# Interpolation at 0, 1, -1, 2, -2 and infinity.
_POINTS = (1, -1, 2, -2)
INPUT = _on_both_axes(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
FILTER = _on_both_axes(
    [[1 / 4, 0, 0], *([p**k / (-6 if abs(p) == 1 else 24) for k in range(3)] for p in _POINTS), [0, 0, 1]]
)
OUTPUT = _on_both_axes([[k == 0, *(p**k for p in _POINTS), k == 3] for k in range(4)])


def _spectra(maps: Tensor) -> Tensor:
    """Maps, cut into overlapping 6x6 tiles and transformed: (36, tiles, channels)."""
    height, width = maps.shape[2:]
    padded = nn.functional.pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 1 + -width % 4, 1, 1 + -height % 4))
    tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
    return (INPUT @ tiles.reshape(36, -1)).view(36, -1, maps.shape[1])


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor) -> Tensor:
        count, inputs, height, width = maps.shape
        rows, columns = -(-height // 4), -(-width // 4)
        spectra = _spectra(maps)
        filters = (FILTER @ weight.permute(2, 3, 0, 1).reshape(9, -1)).view(36, -1, inputs)
        context.save_for_backward(spectra, filters)
        tiles = (OUTPUT @ (spectra @ filters.mT).view(36, -1)).view(4, 4, count, rows, columns, -1)
        whole = tiles.permute(2, 3, 0, 4, 1, 5).reshape(count, 4 * rows, 4 * columns, -1)
        return whole[:, :height, :width].permute(0, 3, 1, 2).clone(memory_format=torch.channels_last)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        spectra, filters = context.saved_tensors
        count, outputs, height, width = gradient.shape
        rows, columns = -(-height // 4), -(-width // 4)
        whole = nn.functional.pad(gradient.permute(0, 2, 3, 1), (0, 0, 0, -width % 4, 0, -height % 4))
        tiles = whole.reshape(count, rows, 4, columns, 4, outputs).permute(2, 4, 0, 1, 3, 5)
        products = (OUTPUT.T @ tiles.reshape(16, -1)).view(36, -1, outputs)
        of_maps = of_weight = None
        if context.needs_input_grad[0]:
            parts = (INPUT.T @ (products @ filters).view(36, -1)).view(6, 6, count, rows, columns, -1)
            of_maps = _overlapped(parts)[:, 1 : height + 1, 1 : width + 1].permute(0, 3, 1, 2)
        if context.needs_input_grad[1]:
            of_weight = FILTER.T @ (products.mT @ spectra).view(36, -1)
            of_weight = of_weight.view(3, 3, outputs, -1).permute(2, 3, 0, 1)
        return of_maps, of_weight


def _overlapped(parts: Tensor) -> Tensor:
    """The sum of 6x6 tiles that lie 4 apart, as (count, height, width, channels)."""
    count, rows, columns, channels = parts.shape[2:]
    tiles = parts.permute(2, 3, 0, 4, 1, 5)
    total = parts.new_zeros(count, rows + 1, 4, columns + 1, 4, channels)
    total[:, :-1, :, :-1] = tiles[:, :, :4, :, :4]
    total[:, 1:, :2, :-1] += tiles[:, :, 4:, :, :4]
    total[:, :-1, :, 1:, :2] += tiles[:, :, :4, :, 4:]
    total[:, 1:, :2, 1:, :2] += tiles[:, :, 4:, :, 4:]
    return total.view(count, 4 * rows + 4, 4 * columns + 4, channels)


def _convolve(layer: nn.Conv2d, maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    count, _, height, width = maps.shape
    if count * height * width < 16 * LEAST_TILES or torch.is_autocast_enabled("cpu") or not maps.is_cpu:
        return nn.Conv2d._conv_forward(layer, maps, weight, bias)
    result = _Convolution.apply(maps, weight)
    return result if bias is None else result + bias[:, None, None]


def _suits(layer: nn.Module) -> bool:
    if type(layer) is not nn.Conv2d:
        return False
    least = LEAST_CHANNELS if layer.weight.requires_grad else LEAST_FROZEN_CHANNELS
    return (
        (layer.kernel_size, layer.stride, layer.padding, layer.dilation) == ((3, 3), *[(1, 1)] * 3)
        and (layer.groups, layer.padding_mode) == (1, "zeros")
        and min(layer.in_channels, layer.out_channels) >= least
    )


@contextmanager
def winograd_convolutions(model: nn.Module) -> Iterator[None]:
    """Inside it, the layers of `model` that gain from Winograd's method use it."""
    layers: list[Any] = list(filter(_suits, model.modules()))
    for layer in layers:
        layer._conv_forward = partial(_convolve, layer)
    try:
        yield
    finally:
        for layer in layers:
            del layer._conv_forward
