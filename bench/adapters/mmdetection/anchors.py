"""MMDetection's anchor rules for a whole batch at once: decoding, assignment and sampling.

Its own classes work image by image and read sizes back from the device, which costs more than
the arithmetic. The tests hold these functions equal to them.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bench.adapters.common.grid import level_sizes
from bench.training.overlap import iou

NEGATIVE, IGNORED = -1, -2
LARGEST_LOG_RATIO = math.log(1000 / 16)


def decode(anchors: Tensor, deltas: Tensor, coder: Any) -> Tensor:
    """As `DeltaXYWHBBoxCoder`, whose means are 0 here."""
    size = anchors[..., 2:] - anchors[..., :2]
    centre = anchors[..., :2] + size * (0.5 + deltas[..., :2] * coder.stds[0])
    half = size / 2 * (deltas[..., 2:] * coder.stds[2]).clamp(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO).exp()
    return torch.cat([centre - half, centre + half], -1)


def assign(anchors: Tensor, boxes: Tensor, labels: Tensor, assigner: Any) -> Tensor:
    """As `MaxIoUAssigner`: for (batch or 1, count, 4) anchors, a box's index, NEGATIVE or IGNORED."""
    overlaps = iou(boxes[:, :, None], anchors[:, None]) * (labels >= 0)[..., None]
    best, owner = overlaps.max(1)
    owner = torch.where(best >= assigner.pos_iou_thr, owner, IGNORED)
    owner = torch.where(best < assigner.neg_iou_thr, NEGATIVE, owner)
    if assigner.match_low_quality:
        # Each box claims its best anchors, and a later box overrides an earlier one.
        peak = overlaps.amax(2, keepdim=True)
        claims = (overlaps == peak) & (peak >= assigner.min_pos_iou)
        numbers = torch.arange(1, boxes.shape[1] + 1, device=boxes.device, dtype=torch.int16)
        claimant = (claims * numbers[:, None]).amax(1).long() - 1
        owner = torch.where(claimant >= 0, claimant, owner)
    return owner


class SampledAnchors(NamedTuple):
    """(batch, count) each. Positives come first, so they all lie within the first `most_positives`."""

    places: Tensor
    owner: Tensor
    used: Tensor
    most_positives: int


def sample(owner: Tensor, sampler: Any) -> SampledAnchors:
    """As `RandomSampler`: positives up to their share, then negatives."""
    count = min(sampler.num, owner.shape[1])
    most_positives = min(int(sampler.num * sampler.pos_fraction), count)
    chance = torch.rand(owner.shape, device=owner.device)
    sampled, positives = torch.where(owner >= 0, chance + 2, -1).topk(most_positives)
    priority = torch.where(owner == NEGATIVE, chance, -1).scatter_reduce(1, positives, sampled, "amax")
    sampled, index = priority.topk(count)
    used = sampled >= 0
    return SampledAnchors(index, torch.where(used, owner.gather(1, index), IGNORED), used, most_positives)


@lru_cache(maxsize=8)
def anchors_by_level(generator: Any, height: int, width: int, device: torch.device) -> list[Tensor]:
    sizes = level_sizes(height, width, tuple(stride for stride, _ in generator.strides))
    return generator.grid_priors(sizes, device=device)
