"""Predicting on an image and its squeezed views. Written in traceable operations, for `bench export`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from bench.adapters.common.settings import DetectorSettings
from bench.training.batches import PADDING, padded_length
from bench.training.views import View, shortest_sides

Scored = tuple[Tensor, ...]
"""The boxes, scores and labels of one image, most confident first."""

# Padding around a squeezed axis, as in training, lets the network see a frame-long defect end.
MARGIN = 16
# Thin boxes of one defect can miss each other by a pixel or two, so they are compared this much wider.
SLACK = 3
# A box is part of another that covers this much of it, and the same defect if it covers this much in turn.
COVERED, SAME = 0.6, 0.7
# A whole box replaces its parts unless it scores less than this share of theirs.
LEAST_WHOLE_SCORE = 0.6


def detect_in_views(frame: Tensor, detect: Callable[[Tensor], Scored], settings: DetectorSettings) -> Scored:
    """The boxes of a (height, width, channels) uint8 frame, with each long defect whole."""
    found = [detect(frame)]
    if not settings.squeezed_views:
        return found[0]
    for view in settings.squeezed_views:
        boxes, scores, labels = detect(squeezed(frame, view, settings.tile))
        boxes = (boxes - torch.tensor(_margins(view) * 2)) / torch.tensor(view * 2)
        shortest = torch.tensor(shortest_sides(view, settings.longest_box))
        kept = _indices(~(boxes[:, 2:] - boxes[:, :2] < shortest).any(1))
        found.append((boxes[kept], scores[kept], labels[kept]))
    boxes, scores, labels = map(torch.cat, zip(*found, strict=True))
    views = torch.cat([torch.full_like(part[2], number) for number, part in enumerate(found)])
    kept = _indices(~_superseded(boxes, scores, labels, views))
    kept = kept[scores[kept].argsort(descending=True)]
    return boxes[kept], scores[kept], labels[kept]


def squeezed(frame: Tensor, view: View, tile: int = 0) -> Tensor:
    """Averages along a squeezed axis, which keeps a thin line's contrast and lowers the noise around it."""
    pixels = frame.permute(2, 0, 1)[None].float()
    columns, rows = (max(1, round(1 / factor)) for factor in view)
    height, width = int(frame.shape[0]), int(frame.shape[1])
    pixels = nn.functional.pad(pixels, (0, -width % columns, 0, -height % rows), value=PADDING)
    pixels = nn.functional.avg_pool2d(pixels, (rows, columns))
    if max(view) > 1:
        stretch = [max(1.0, factor) for factor in reversed(view)]
        pixels = nn.functional.interpolate(pixels, scale_factor=stretch, mode="bilinear")
    padding = []
    for length, margin in zip(map(int, pixels.shape[:1:-1]), _margins(view), strict=True):
        padding += [margin, max(tile, padded_length(length + 2 * margin)) - length - margin]
    pixels = nn.functional.pad(pixels, padding, value=PADDING)
    return (pixels[0] + 0.5).floor().to(torch.uint8).permute(1, 2, 0).contiguous()


def _margins(view: View) -> list[int]:
    return [MARGIN if factor < 1 else 0 for factor in view]


def _indices(chosen: Tensor) -> Tensor:
    return chosen.nonzero()[:, 0]


def _superseded(boxes: Tensor, scores: Tensor, labels: Tensor, views: Tensor) -> Tensor:
    """Which boxes repeat a more confident one, or are part of a long one. Rows are judged against columns."""
    low, high = boxes[:, :2] - SLACK, boxes[:, 2:] + SLACK
    shared = (torch.minimum(high[:, None], high[None]) - torch.maximum(low[:, None], low[None])).clamp(min=0)
    sides = high - low
    area = sides[:, 0] * sides[:, 1]
    covered = shared[..., 0] * shared[..., 1] / area[:, None]
    rivals = (labels[:, None] == labels[None]) & (views[:, None] + views[None] > 0)
    same = (covered > SAME) & (covered.T > SAME)
    part = (covered > COVERED) & ~same & (area[:, None] < area[None])
    beaten = (same & (scores[:, None] < scores[None])) | (
        part & (LEAST_WHOLE_SCORE * scores[:, None] < scores[None])
    )
    return (rivals & beaten).float().sum(1) > 0
