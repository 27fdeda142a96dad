"""3x3 convolutions by Winograd's method (Lavin and Gray, 2016), for training on a CPU in fp32.

A 4x4 tile of the output takes 36 products where a direct convolution takes 144. oneDNN has no such
kernel for AVX2. Written as matrix products, its gradients save as much.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

# Larger tiles round more coarsely, and their transforms cost what their products save.
TILE_SIDES = (3, 4, 5)
POINTS = (0, 1, -1, 2, -1 / 2, -2)
# Measured: transforming a layer's filters takes as long as the products of this many tiles.
FILTERS_AS_TILES = 36


def best_tile(count: int, height: int, width: int, channels: int) -> int | None:
    """The side of the cheapest tile for `count` maps of this size, or None where direct is cheaper."""

    def cost(side: int | None) -> float:
        if side is None:
            return 9 * count * height * width
        products, tiles = (side + 2) ** 2, count * math.ceil(height / side) * math.ceil(width / side)
        transforms = 2 * products / channels
        return products * (tiles * (1 + transforms) + FILTERS_AS_TILES)

    return min((None, *TILE_SIDES), key=cost)


def convolve(maps: Tensor, weight: Tensor, bias: Tensor | None, side: int) -> Tensor:
    """As `conv2d` with a padding of 1, by tiles of `side`. The result is channels-last."""
    return _Convolution.apply(maps, weight, bias, side)


class _Transforms(NamedTuple):
    input: Tensor
    filter: Tensor
    output: Tensor


@cache
def _transforms(side: int) -> _Transforms:
    """Toom-Cook interpolation at the first of `POINTS` and at infinity, on both axes at once."""
    points = torch.tensor(POINTS[: side + 1], dtype=torch.float64)

    def evaluation(terms: int) -> Tensor:
        return torch.cat([torch.linalg.vander(points, N=terms), torch.eye(terms)[-1:]])

    matrices = evaluation(side + 2).inverse().T, evaluation(3), evaluation(side).T
    return _Transforms(*(torch.kron(matrix.contiguous(), matrix.contiguous()).float() for matrix in matrices))


class _Convolution(torch.autograd.Function):
    """Spectra are (products, tiles, channels), and those of filters (products, outputs, inputs)."""

    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, bias: Tensor | None, side: int) -> Tensor:
        count, inputs, height, width = maps.shape
        transforms, span = _transforms(side), side + 2
        margins = (0, 0, 1, 1 + -width % side, 1, 1 + -height % side)
        tiles = (
            nn.functional.pad(maps.permute(0, 2, 3, 1), margins).unfold(1, span, side).unfold(2, span, side)
        )
        rows, columns = tiles.shape[1:3]
        spectra = (transforms.input @ tiles.permute(4, 5, 0, 1, 2, 3).reshape(span**2, -1)).view(
            span**2, -1, inputs
        )
        # Output by output, since channels-last weights then need no copy.
        taps = weight.permute(0, 2, 3, 1).flatten(1, 2)
        filters = torch.bmm(transforms.filter.expand(len(weight), -1, -1), taps).transpose(0, 1)
        context.save_for_backward(spectra, filters)
        context.side = side
        products = spectra @ filters.mT
        if bias is not None:
            # The product at the point (1, 1) goes into every pixel of its tile once.
            products[span + 1] += bias
        tiles = (transforms.output @ products.flatten(1)).view(side, side, count, rows, columns, -1)
        # Not a view of another tensor, so that an activation may work in place.
        result = torch.empty(
            count, len(weight), rows * side, columns * side, memory_format=torch.channels_last
        )
        _tiled(result, side).copy_(tiles)
        if result.shape[2:] == (height, width):
            return result
        return result[..., :height, :width].clone(memory_format=torch.channels_last)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (spectra, filters), side = context.saved_tensors, context.side
        outputs, height, width = gradient.shape[1:]
        transforms, span = _transforms(side), side + 2
        if height % side or width % side:
            gradient = nn.functional.pad(gradient, (0, -width % side, 0, -height % side))
        tiles = _tiled(gradient, side)
        products = (transforms.output.T @ tiles.reshape(side**2, -1)).view(span**2, -1, outputs)
        of_maps = of_weight = of_bias = None
        if context.needs_input_grad[0]:
            parts = (transforms.input.T @ (products @ filters).flatten(1)).view(
                span, span, *tiles.shape[2:5], -1
            )
            of_maps = _overlapped(parts, side)[..., 1 : height + 1, 1 : width + 1]
        if context.needs_input_grad[1]:
            of_filters = (products.mT @ spectra).transpose(0, 1)
            of_taps = torch.bmm(transforms.filter.T.expand(outputs, -1, -1), of_filters)
            of_weight = of_taps.unflatten(1, (3, 3)).permute(0, 3, 1, 2)
        if context.needs_input_grad[2]:
            of_bias = products[span + 1].sum(0)
        return of_maps, of_weight, of_bias, None


def _tiled(maps: Tensor, side: int) -> Tensor:
    """A view of whole tiles: (side, side, count, rows, columns, channels)."""
    return maps.unflatten(3, (-1, side)).unflatten(2, (-1, side)).permute(3, 5, 0, 2, 4, 1)


def _overlapped(parts: Tensor, side: int) -> Tensor:
    """The maps that are the sum of tiles which lie `side` apart, and so overlap by two."""
    count, rows, columns, channels = parts.shape[2:]
    maps = parts.new_zeros(count, (rows + 1) * side, (columns + 1) * side, channels).permute(0, 3, 1, 2)
    tiles = _tiled(maps, side)
    tiles[:, :, :, :-1, :-1] = parts[:side, :side]
    tiles[:2, :, :, 1:, :-1].add_(parts[side:, :side])
    tiles[:, :2, :, :-1, 1:].add_(parts[:side, side:])
    tiles[:2, :2, :, 1:, 1:].add_(parts[side:, side:])
    return maps
