"""Predicting on an image and its squeezed views. Written in traceable operations, for `bench export`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from bench.adapters.common.settings import DetectorSettings
from bench.adapters.common.suppression import clip
from bench.training.batches import PADDING, padded_length
from bench.training.views import View, shortest_sides

Scored = tuple[Tensor, ...]
"""The boxes, scores and labels of one image, most confident first."""

# Padding around a squeezed axis, as in training, lets the network see a frame-long defect end.
MARGIN = 16
# Every box is compared with these, so their number must not grow with the frame.
MOST_PER_VIEW = 500
# Thin boxes of one defect can miss each other by a pixel or two, so they are compared this much wider.
SLACK = 3
# A box is part of another that covers this much of it, and the same defect if it covers this much in turn.
COVERED, SAME = 0.6, 0.7
# A whole box replaces its parts unless it scores less than this share of theirs.
LEAST_WHOLE_SCORE = 0.6


def detect_in_views(frame: Tensor, detect: Callable[[Tensor], Scored], settings: DetectorSettings) -> Scored:
    """The boxes of a (height, width, channels) uint8 frame, with each long defect whole."""
    plain = detect(frame)
    if not settings.squeezed_views:
        return plain
    found = []
    for view in settings.squeezed_views:
        boxes, scores, labels = (
            part[:MOST_PER_VIEW] for part in detect(squeezed(frame, view, settings.tile))
        )
        boxes = (boxes - torch.tensor(_margins(view) * 2)) / torch.tensor(view * 2)
        boxes = clip(boxes, int(frame.shape[0]), int(frame.shape[1]))
        shortest = torch.tensor(shortest_sides(view, settings.longest_box))
        kept = _indices((boxes[:, 2:] - boxes[:, :2] < shortest).float().sum(1) == 0)
        found.append((boxes[kept], scores[kept], labels[kept]))
    return _merged(plain, tuple(map(torch.cat, zip(*found, strict=True))))


def squeezed(frame: Tensor, view: View, tile: int = 0) -> Tensor:
    """Averages along a squeezed axis, which keeps a thin line's contrast and lowers the noise around it."""
    columns, rows = (max(1, round(1 / factor)) for factor in view)
    height, width, channels = map(int, frame.shape)
    pixels = frame.float()
    if width % columns or height % rows:
        pixels = nn.functional.pad(pixels, (0, 0, 0, -width % columns, 0, -height % rows), value=PADDING)
    # Sums along one axis at a time are several times faster than avg_pool2d.
    if rows > 1:
        pixels = pixels.reshape(-1, rows, int(pixels.shape[1]), channels).sum(1)
    if columns > 1:
        pixels = pixels.reshape(int(pixels.shape[0]), -1, columns, channels).sum(2)
    # Rounded before the stretch too. Otherwise many pixels end in a half, which runtimes round differently.
    pixels = (pixels / (rows * columns) + 0.5).floor().permute(2, 0, 1)[None]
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


def _merged(plain: Scored, long: Scored) -> Scored:
    """Drops the less confident of two repeats, and the parts of a long box. Rows are all, columns long."""
    every = tuple(map(torch.cat, zip(plain, long, strict=True)))
    (boxes, scores, labels), (long_boxes, long_scores, long_labels) = (part[:, None] for part in every), long
    own, others = boxes.unbind(-1), long_boxes.unbind(-1)
    starts = map(torch.maximum, own[:2], others[:2], strict=True)
    ends = map(torch.minimum, own[2:], others[2:], strict=True)
    shared = (labels == long_labels) * _area(*starts, *ends)
    area, long_area = _area(*own), _area(*others)
    repeat = shared > SAME * torch.maximum(area, long_area)
    part = (shared > COVERED * area) & (area < long_area) & ~repeat
    losses = (repeat & (scores < long_scores)) | (part & (LEAST_WHOLE_SCORE * scores < long_scores))
    long_losses = (repeat & (long_scores < scores)).float().sum(0)
    kept = _indices(losses.float().sum(1) + torch.cat([torch.zeros_like(plain[1]), long_losses]) == 0)
    kept = kept[every[1][kept].argsort(descending=True)]
    return tuple(part[kept] for part in every)


def _area(left: Tensor, top: Tensor, right: Tensor, bottom: Tensor) -> Tensor:
    """Side by side, since arithmetic on a last axis of two is not vectorised."""
    return (right - left + 2 * SLACK).clamp(min=0) * (bottom - top + 2 * SLACK).clamp(min=0)
