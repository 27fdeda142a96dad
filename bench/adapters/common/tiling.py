"""Cutting a frame into overlapping tiles, and joining the boxes that seams cut apart."""

import math

import numpy as np
import torch
from torch import Tensor

from bench.adapters.common.suppression import BatchDetections
from bench.training.overlap import iou

# A box that ends within this share of a tile's side from a seam may go on beyond it.
SEAM_MARGIN = 0.03
AGREEMENT = 0.5


def tile_boxes(height: int, width: int, tile: int, overlap: int) -> Tensor:
    """Evenly spread xyxy tiles that cover a frame at least as large as one of them."""

    def starts(length: int) -> list[int]:
        count = 1 + math.ceil((length - tile) / (tile - overlap))
        return np.linspace(0, length - tile, count).round().astype(int).tolist()

    return torch.tensor([(x, y, x + tile, y + tile) for y in starts(height) for x in starts(width)])


def merge(found: BatchDetections, tiles: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Boxes, scores and labels in the frame, one box for each defect.

    Two tiles see the same defect if their boxes agree where the tiles overlap. The most confident
    box gathers at most one partner from each tile, and its partners gather theirs.
    """
    own = tiles[found.images].float()
    boxes = found.boxes + own[:, [0, 1, 0, 1]]
    frame = torch.cat([tiles[:, :2].amin(0), tiles[:, 2:].amax(0)])
    near_seam = ((boxes - own).abs() < SEAM_MARGIN * (tiles[0, 2] - tiles[0, 0])) & (own != frame)
    cut, sources = near_seam.any(1).tolist(), found.images.tolist()
    partners = _partners(boxes, own, found)

    corners = boxes.numpy()
    taken: set[int] = set()
    leaders = []
    for leader in range(len(corners)):
        if leader in taken:
            continue
        members, seen = [leader], {sources[leader]}
        for member in members:
            for partner in partners[member]:
                if partner > leader and partner not in taken and sources[partner] not in seen:
                    members.append(partner)
                    seen.add(sources[partner])
        taken.update(members)
        leaders.append(leader)
        if whole := [member for member in members if not cut[member]]:
            corners[leader] = corners[min(whole)]
        else:
            corners[leader] = (*corners[members, :2].min(0), *corners[members, 2:].max(0))
    return boxes[leaders], found.scores[leaders], found.labels[leaders]


def _partners(boxes: Tensor, own: Tensor, found: BatchDetections) -> list[list[int]]:
    """For each box, those of its class in other tiles that agree with it, most confident first."""
    touching = (boxes[:, None, :2] < boxes[None, :, 2:]).all(2)
    rivals = (found.labels[:, None] == found.labels) & (found.images[:, None] != found.images)
    first, second = (touching & touching.T & rivals).nonzero().unbind(1)

    def within(box: Tensor, tile: Tensor) -> Tensor:
        return box.clamp(tile[:, [0, 1, 0, 1]], tile[:, [2, 3, 2, 3]])

    agree = iou(within(boxes[first], own[second]), within(boxes[second], own[first])) > AGREEMENT
    partners: list[list[int]] = [[] for _ in boxes]
    for box, partner in zip(first[agree].tolist(), second[agree].tolist(), strict=True):
        partners[box].append(partner)
    return partners
