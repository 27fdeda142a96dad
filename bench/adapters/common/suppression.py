"""From a network's scored boxes to final ones. Written in traceable operations, for `bench export`."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from bench.adapters.common.settings import DetectorSettings

# Suppression looks at this many candidates for each box that may be reported.
CANDIDATES_PER_DETECTION = 6


class Candidates(NamedTuple):
    """Equally many for each image of a batch: (batch, count, 4), (batch, count) and (batch, count)."""

    boxes: Tensor
    scores: Tensor
    labels: Tensor


class BatchDetections(NamedTuple):
    """The boxes of a batch, most confident first."""

    boxes: Tensor
    scores: Tensor
    labels: Tensor
    images: Tensor


def most_confident(scores: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The best of (batch, positions, classes) scores: their values, positions and labels."""
    classes = int(scores.shape[2])
    best, index = scores.flatten(1).topk(min(count, int(scores.shape[1]) * classes), sorted=False)
    return best.float(), index // classes, index % classes


def at(rows: Tensor, positions: Tensor) -> Tensor:
    """(batch, positions, width) values at (batch, count) positions."""
    return rows.gather(1, positions[..., None].expand(-1, -1, rows.shape[2]))


def clip(boxes: Tensor, height: int, width: int) -> Tensor:
    left, top, right, bottom = boxes.clamp(min=0).unbind(-1)
    return torch.stack(
        [left.clamp(max=width), top.clamp(max=height), right.clamp(max=width), bottom.clamp(max=height)], -1
    )


def suppress(candidates: Candidates, classes: int, most: int, settings: DetectorSettings) -> BatchDetections:
    """Non-maximum suppression within each image and class. An `nms_iou` of 1 turns it off."""
    # Written so that a score that is not a number passes, and fails the run, instead of vanishing.
    index = (~(candidates.scores <= settings.min_score)).flatten().nonzero()[:, 0]
    boxes, scores, labels = (part.flatten(0, 1).index_select(0, index) for part in candidates)
    images = index // candidates.scores.shape[1]
    if settings.nms_iou < 1:
        kept = batched_nms(boxes, scores, images * classes + labels, settings.nms_iou)[:most]
    else:
        kept = scores.argsort(descending=True)[:most]
    return BatchDetections(boxes[kept], scores[kept], labels[kept], images[kept])
