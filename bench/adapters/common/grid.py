"""The points at which a dense head predicts."""

import math
from functools import lru_cache

import torch
from torch import Tensor


def level_sizes(height: int, width: int, strides: tuple[int, ...]) -> list[tuple[int, int]]:
    return [(math.ceil(height / stride), math.ceil(width / stride)) for stride in strides]


@lru_cache(maxsize=8)
def grid_points(height: int, width: int, strides: tuple[int, ...], device: torch.device) -> Tensor:
    """Rows of x, y and stride, in pixels, in the order of `by_position`."""
    levels = []
    for stride, (rows, columns) in zip(strides, level_sizes(height, width, strides), strict=True):
        y, x = torch.meshgrid(torch.arange(rows) + 0.5, torch.arange(columns) + 0.5, indexing="ij")
        levels.append(stride * torch.stack([x, y, torch.ones_like(x)], -1).flatten(0, 1))
    return torch.cat(levels).to(device)


def boxes_around(points: Tensor, distances: Tensor) -> Tensor:
    """Boxes from the distances to their left, top, right and bottom sides, in strides."""
    centres, reach = points[..., :2], distances * points[..., 2:]
    return torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)


def expected_distances(logits: Tensor) -> Tensor:
    """The mean of each side's distribution over whole strides."""
    bins = int(logits.shape[-1]) // 4
    if bins == 1:
        return logits
    # Softmax over a short last dimension is slow on a CPU, so it is spelt out.
    sides = logits.reshape(*logits.shape[:-1], 4, bins)
    weights = (sides - sides.amax(-1, keepdim=True)).exp()
    return (weights * torch.arange(bins, device=logits.device)).sum(-1) / weights.sum(-1)
