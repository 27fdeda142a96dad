"""Overlap between xyxy boxes, and the losses built on it (Luo et al., eq. 2 to 5)."""

import math

import torch
from torch import Tensor

# In square pixels: keeps boxes without area finite, and is far below any real box.
EPSILON = 1e-7
# In pixels: the gradient of the aspect angle is its inverse at most, which half precision can hold.
LEAST_HEIGHT = 1e-3


def iou(first: Tensor, second: Tensor) -> Tensor:
    """Eq. 2, broadcast over all but the last dimension."""
    left, top, right, bottom = first.unbind(-1)
    other_left, other_top, other_right, other_bottom = second.unbind(-1)
    width = (torch.minimum(right, other_right) - torch.maximum(left, other_left)).clamp(min=0)
    height = (torch.minimum(bottom, other_bottom) - torch.maximum(top, other_top)).clamp(min=0)
    shared = width * height
    areas = (right - left) * (bottom - top) + (other_right - other_left) * (other_bottom - other_top)
    return shared / (areas - shared).clamp(min=EPSILON)


def ciou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """Eq. 3. Alpha is a weight, as in the original CIoU, so no gradient flows through it."""
    miss = 1 - iou(predicted, true)
    hull = torch.maximum(predicted[..., 2:], true[..., 2:]) - torch.minimum(predicted[..., :2], true[..., :2])
    offset = (predicted[..., :2] + predicted[..., 2:] - true[..., :2] - true[..., 2:]) / 2
    distance = offset.square().sum(-1) / hull.square().sum(-1).clamp(min=EPSILON)
    v = 4 / math.pi**2 * (_aspect_angle(true) - _aspect_angle(predicted)).square()  # eq. 5
    alpha = (v / (miss + v).clamp(min=EPSILON)).detach()  # eq. 4
    return miss + distance + alpha * v


def _aspect_angle(boxes: Tensor) -> Tensor:
    width, height = (boxes[..., 2:] - boxes[..., :2]).unbind(-1)
    return torch.atan2(width, height.clamp(min=LEAST_HEIGHT))
