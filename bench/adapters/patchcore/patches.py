"""From an image to a grid of patch features."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

from bench.adapters.common.pixels import GREY_MEAN
from bench.adapters.patchcore.settings import PatchCoreSettings
from bench.core.images import Image

STRIDES = (8, 16)
# Half of what a ResNet's patch sees, so that a tile's patches are those of the uncut frame.
MARGIN = 144
Backbone = Callable[[Tensor], list[Tensor]]


def patch_features(image: Image, trunk: Backbone, settings: PatchCoreSettings, device: str) -> list[Tensor]:
    """For each view, the features as (rows, columns, width). All views have the same rows and columns."""
    pixels = torch.tensor(image, device=device)[None].permute(0, 3, 1, 2).float()
    if settings.level_brightness:
        pixels *= GREY_MEAN[0] / pixels.mean().clamp(min=1)
    height, width = (settings.scale * length for length in image.shape[:2])
    grid = math.ceil(height / settings.cell), math.ceil(width / settings.cell)
    views = []
    for view in settings.views:
        # Stretched to whole strides, since padding would be an edge that differs from image to image.
        rows, columns = (math.ceil(view * length / STRIDES[-1]) * STRIDES[-1] for length in (height, width))
        levels = _in_tiles(_resized(pixels, (rows, columns)).permute(0, 2, 3, 1), trunk, settings.tile)
        views.append(torch.cat([_patches(level, grid) for level in levels], dim=2))
    return views


def _resized(maps: Tensor, size: tuple[int, int]) -> Tensor:
    if maps.shape[2:] == size:
        return maps
    return functional.interpolate(maps, size, mode="bilinear", antialias=size[1] < maps.shape[3])


def _patches(level: Tensor, grid: tuple[int, int]) -> Tensor:
    """Of unit length, so that a patch is judged by its pattern and not by its contrast."""
    level = functional.avg_pool2d(level, 3, 1, 1, count_include_pad=False)
    if (factor := round(level.shape[3] / grid[1])) > 1:
        level = functional.avg_pool2d(level, factor, ceil_mode=True)
    return functional.normalize(_resized(level, grid)[0].permute(1, 2, 0), dim=2)


def _in_tiles(pixels: Tensor, trunk: Backbone, tile: int) -> list[Tensor]:
    """The trunk's maps of a frame of any size, joined from those of its tiles."""

    def maps(down: tuple[slice, slice], across: tuple[slice, slice]) -> list[Tensor]:
        levels = trunk(pixels[:, down[0], across[0]])
        return [
            level[:, :, _at_stride(down[1], stride), _at_stride(across[1], stride)]
            for level, stride in zip(levels, STRIDES, strict=True)
        ]

    def joined(tiles: list[list[Tensor]], axis: int) -> list[Tensor]:
        return [torch.cat(level, axis) for level in zip(*tiles, strict=True)]

    height, width = pixels.shape[1:3]
    bands = [joined([maps(down, one) for one in _spans(width, tile)], 3) for down in _spans(height, tile)]
    return joined(bands, 2)


def _spans(length: int, tile: int) -> Iterator[tuple[slice, slice]]:
    """Each tile with its margins, and the part of that which is its own."""
    count, stride = math.ceil(length / tile), STRIDES[-1]
    for start, end in pairwise(length // stride * place // count * stride for place in range(count + 1)):
        first = max(start - MARGIN, 0)
        yield slice(first, end + MARGIN), slice(start - first, end - first)


def _at_stride(span: slice, stride: int) -> slice:
    return slice(span.start // stride, span.stop // stride)
