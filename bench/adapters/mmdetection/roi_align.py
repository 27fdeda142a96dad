"""RoIAlign over a whole pyramid as one weighted gather.

It equals torchvision's with `aligned=True` and `sampling_ratio=2`. That one reads channel by channel,
and on a CPU its backward pass takes half of a training step.
"""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from bench.adapters.common.grid import level_sizes

BINS = 7
SAMPLES = 2
# Eq. 1 with k0 = 4: a box below twice this side is read from the finest level.
FINEST_SIDE = 56


def roi_align(features: Tensor, rois: Tensor, height: int, width: int, strides: tuple[int, ...]) -> Tensor:
    """Pools (batch, count, 4) boxes from (batch, positions, channels) features, laid out by `by_position`.

    Returns a row for each box, ordered by bin row, bin column and channel.
    """
    batch_size, positions, channels = map(int, features.shape)
    side = (rois[..., 2:] - rois[..., :2]).clamp(min=0).prod(-1).sqrt()
    level = (side / FINEST_SIDE + 1e-6).log2().floor().long().clamp(0, len(strides) - 1)
    stride, rows, columns, first = _levels(height, width, strides, rois.device)[level].unbind(-1)
    first = first + positions * torch.arange(batch_size, device=rois.device)[:, None]
    left, top, right, bottom = (rois / stride[..., None] - 0.5).unbind(-1)
    y, y_weight = _taps(top, bottom, rows)
    x, x_weight = _taps(left, right, columns)

    row_start = first[..., None, None] + y * columns[..., None, None]
    index = (row_start[..., :, None, :, None] + x[..., None, :, None, :]).reshape(-1, (2 * SAMPLES) ** 2)
    weight = (y_weight[..., :, None, :, None] * x_weight[..., None, :, None, :]).reshape(index.shape)
    table = features.reshape(-1, channels)
    if torch.onnx.is_in_onnx_export():
        # ONNX would spell the bag as a loop.
        pooled = sum(table[tap] * share[:, None] for tap, share in zip(index.T, weight.T, strict=True))
    else:
        # Gradients add up over thousands of samples, which half precision would lose.
        table = table.float() if table.requires_grad else table
        gather = _Gather.apply if table.requires_grad and table.is_cpu else _gather
        pooled = gather(table, index, weight.to(table))
    return pooled.reshape(-1, BINS * BINS * channels)  # type: ignore[union-attr]


def _gather(table: Tensor, index: Tensor, weight: Tensor, starts: Tensor | None = None) -> Tensor:
    return nn.functional.embedding_bag(index, table, starts, per_sample_weights=weight, mode="sum")


class _Gather(torch.autograd.Function):
    """Its gradient is a gather too, of the bins that read each cell: a quarter of PyTorch's time on a CPU."""

    @staticmethod
    def forward(context: Any, table: Tensor, index: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(index, weight)
        context.cells = len(table)
        return _gather(table, index, weight)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        index, weight = context.saved_tensors
        cells = index.flatten().int()
        order, counts = cells.argsort(stable=True), cells.bincount(minlength=context.cells)
        bins, starts = order // index.shape[1], counts.cumsum(0) - counts
        return _gather(gradient.contiguous(), bins, weight.take(order), starts), None, None


def _taps(start: Tensor, end: Tensor, length: Tensor) -> tuple[Tensor, Tensor]:
    """Along one axis, the cells that each bin reads and their weights: (..., BINS, 2 * SAMPLES)."""
    shares = (torch.arange(BINS * SAMPLES, device=start.device) + 0.5) / (BINS * SAMPLES)
    place = start[..., None] + (end - start)[..., None] * shares
    last = length[..., None] - 1
    inside = ((place >= -1) & (place <= last + 1)) / SAMPLES
    place = torch.minimum(place.clamp(min=0), last.to(place))
    # Clamped as an integer, even the NaN of a diverged run is a cell. `nan_to_num` would not do:
    # OpenVINO fuses it into a kernel that gives zeros on AVX2.
    below = torch.minimum(place.long().clamp(min=0), last)
    beyond = place - below
    cells = torch.stack([below, torch.minimum(below + 1, last)], -1)
    weights = torch.stack([(1 - beyond) * inside, beyond * inside], -1)
    shape = (*start.shape, BINS, 2 * SAMPLES)
    return cells.reshape(shape), weights.reshape(shape)


@lru_cache(maxsize=8)
def _levels(height: int, width: int, strides: tuple[int, ...], device: torch.device) -> Tensor:
    """Rows of stride, height, width and first position."""
    table, first = [], 0
    for stride, (rows, columns) in zip(strides, level_sizes(height, width, strides), strict=True):
        table.append((stride, rows, columns, first))
        first += rows * columns
    return torch.tensor(table, device=device)
