"""A view: one backbone at one size, which takes an image to a grid of patch features."""

import math
from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.adapters.common.folding import fold
from bench.adapters.common.imagenet import load_backbone, read_weights
from bench.adapters.common.settings import TrunkSettings
from bench.adapters.common.trunk import PATCH_STRIDE, Trunk

STRIDES, STAGES = (8, 16), 3
# Half of what a ResNet's patch sees, so that a tile's patches are those of the uncut frame.
MARGIN = 144
# Attention costs the square of a tile's area.
TRANSFORMER_TILE, TRANSFORMER_MARGIN = 512, 32
Grid = tuple[int, int]


class View(nn.Module):
    def __init__(self, settings: TrunkSettings, channels: int, size: float, tile: int) -> None:
        """`size` is a factor on the image's, and `tile` the longest side that the backbone is given."""
        super().__init__()
        self.trunk = Trunk(settings.model_copy(update={"backbone_stages": STAGES}), channels, STRIDES)
        self.size, self.tile, self.margin = size, tile, MARGIN
        self.norm: nn.Module = nn.Identity()
        if self.trunk.patch:
            self.trunk.strides = (PATCH_STRIDE,)
            self.tile, self.margin = min(tile, TRANSFORMER_TILE), TRANSFORMER_MARGIN
            self.norm = nn.LayerNorm(self.trunk.channels[-1], eps=1e-6)

    def start(self) -> None:
        """Loads the pretrained weights. The trunk leaves out a transformer's last normalisation."""
        self.trunk.start()
        settings = self.trunk.settings
        if self.trunk.patch and settings.pretrained:
            weights = {name.removeprefix("norm."): one for name, one in read_weights(settings.source).items()}
            load_backbone(self.norm, weights, settings.source)

    def freeze(self) -> None:
        self.eval()
        if self.trunk.foldable:
            fold(self.trunk)

    def forward(self, pixels: Tensor, grid: Grid) -> Tensor:
        """From (1, channels, height, width) to (rows, columns, features). A transformer keeps its own grid.

        Features have unit length, so that a patch is judged by its pattern and not by its contrast.
        """
        # Stretched to whole strides, since padding would be an edge that differs from image to image.
        height, width = (
            math.ceil(self.size * side / PATCH_STRIDE) * PATCH_STRIDE for side in pixels.shape[2:]
        )
        levels = self._in_tiles(_resized(pixels, (height, width)).permute(0, 2, 3, 1))
        if not self.trunk.patch:
            levels = [_on_grid(_with_neighbours(level), grid) for level in levels]
        return torch.cat(
            [functional.normalize(self.norm(one[0].permute(1, 2, 0)), dim=2) for one in levels], 2
        )

    def heat(self, distances: Tensor, grid: Grid) -> Tensor:
        """A transformer's patches are pooled here, after the search, and a convolution's before it."""
        heat = distances[None, None]
        return _resized(_with_neighbours(heat) if self.trunk.patch else heat, grid)[0, 0]

    def _in_tiles(self, pixels: Tensor) -> list[Tensor]:
        """The trunk's maps of a frame of any size, joined from those of its tiles."""

        def maps(down: tuple[slice, slice], across: tuple[slice, slice]) -> list[Tensor]:
            levels = self.trunk(pixels[:, down[0], across[0]])
            return [
                level[:, :, _at_stride(down[1], stride), _at_stride(across[1], stride)]
                for level, stride in zip(levels, self.trunk.strides, strict=True)
            ]

        def joined(tiles: list[list[Tensor]], axis: int) -> list[Tensor]:
            return [torch.cat(level, axis) for level in zip(*tiles, strict=True)]

        height, width = pixels.shape[1:3]
        bands = [joined([maps(down, one) for one in self._spans(width)], 3) for down in self._spans(height)]
        return joined(bands, 2)

    def _spans(self, length: int) -> Iterator[tuple[slice, slice]]:
        """Each tile with its margins, and the part of that which is its own."""
        count, cells = math.ceil(length / self.tile), length // PATCH_STRIDE
        for start, end in pairwise(cells * place // count * PATCH_STRIDE for place in range(count + 1)):
            first = max(start - self.margin, 0)
            yield slice(first, end + self.margin), slice(start - first, end - first)


def _resized(maps: Tensor, size: Grid) -> Tensor:
    if maps.shape[2:] == size:
        return maps
    return functional.interpolate(maps, size, mode="bilinear", antialias=size[1] < maps.shape[3])


def _with_neighbours(maps: Tensor) -> Tensor:
    return functional.avg_pool2d(maps, 3, 1, 1, count_include_pad=False)


def _on_grid(level: Tensor, grid: Grid) -> Tensor:
    if (factor := round(level.shape[3] / grid[1])) > 1:
        level = functional.avg_pool2d(level, factor, ceil_mode=True)
    return _resized(level, grid)


def _at_stride(span: slice, stride: int) -> slice:
    return slice(span.start // stride, span.stop // stride)
