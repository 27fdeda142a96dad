"""Task-aligned assignment (Feng et al., TOOD, 2021), with fixed shapes so that a GPU never waits."""

from typing import NamedTuple

import torch
from torch import Tensor

from bench.adapters.millnet.settings import MillnetSettings
from bench.training.batches import Batch
from bench.training.overlap import iou

# A defect thinner than a stride may hold no point, so it may also claim those this near its centre line.
LEAST_REACH = 0.75


class Targets(NamedTuple):
    """For each point, (batch, points): its defect's index, and the score that it should give. 0 is clean."""

    owner: Tensor
    quality: Tensor


@torch.no_grad()
def assign(logits: Tensor, boxes: Tensor, points: Tensor, batch: Batch, settings: MillnetSettings) -> Targets:
    true = batch.boxes[:, :, None]
    centre, half = (true[..., :2] + true[..., 2:]) / 2, (true[..., 2:] - true[..., :2]) / 2
    near = (points[:, :2] - centre).abs() < torch.maximum(half, LEAST_REACH * points[:, 2:])
    eligible = near[..., 0] & near[..., 1] & (batch.labels >= 0)[..., None]

    overlap = iou(true, boxes[:, None]) * eligible
    classes = batch.labels.clamp(min=0)[..., None].expand_as(overlap)
    score = logits.transpose(1, 2).gather(1, classes).sigmoid()
    alignment = score.sqrt() * overlap.clamp(min=1e-3) ** settings.overlap_power * eligible

    best = alignment.topk(min(settings.top_k, alignment.shape[2]), sorted=False).indices
    chosen = torch.zeros_like(eligible).scatter_(2, best, True) & eligible
    owner = torch.where(chosen, overlap, -1).max(1, keepdim=True).indices
    chosen &= torch.zeros_like(chosen).scatter_(1, owner, True)

    alignment = alignment * chosen
    peak = alignment.amax(2, keepdim=True).clamp(min=1e-30)
    quality = alignment / peak * (overlap * chosen).amax(2, keepdim=True)
    return Targets(owner[:, 0], quality.amax(1))
