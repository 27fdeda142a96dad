import pytest
import torch
import torchvision

from bench.adapters.common.pixels import by_position
from bench.adapters.mmdetection.roi_align import roi_align

HEIGHT, WIDTH, CHANNELS = 512, 640, 3
AWKWARD = [
    [0, 0, WIDTH, HEIGHT],
    [30, 30, 30, 30],
    [30, 10, 30, 90],
    [0, 0, 0, 0],
    [-50, -50, 40, 40],
    [600, 480, 700, 600],
    [900, 900, 950, 950],
]


@pytest.mark.parametrize("strides", [(4, 8, 16, 32), (16,)])
def test_equals_torchvision_in_value_and_gradient(strides):
    torch.manual_seed(0)
    levels = [torch.randn(2, CHANNELS, HEIGHT // s, WIDTH // s, requires_grad=True) for s in strides]
    drawn = (torch.rand(2, 60, 2, 2) * torch.tensor([WIDTH, HEIGHT])).sort(2).values.flatten(2)
    rois = torch.cat([drawn, torch.tensor([AWKWARD, AWKWARD]).float()], 1)

    ours = roi_align(by_position(levels, CHANNELS), rois, HEIGHT, WIDTH, strides)

    side = (rois[..., 2:] - rois[..., :2]).prod(-1).sqrt().flatten()
    # Eq. 1, counted from P2.
    level = (4 + (side / 224).log2()).floor().sub(2).clamp(0, len(strides) - 1).long()
    assert len(level.unique()) == len(strides)
    everywhere = [
        torchvision.ops.roi_align(features, list(rois), 7, 1 / stride, sampling_ratio=2, aligned=True)
        for features, stride in zip(levels, strides, strict=True)
    ]
    theirs = torch.stack(everywhere)[level, torch.arange(len(level))].permute(0, 2, 3, 1).flatten(1)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    upstream = torch.randn_like(ours)
    gradients = [torch.autograd.grad(pooled, levels, upstream) for pooled in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=2e-4, rtol=1e-4)


def test_boxes_that_are_not_numbers_give_features_that_are_not():
    rois = torch.tensor([[[0, 0, 9, 9], [0, float("nan"), 9, 9]]])
    pooled = roi_align(torch.ones(1, 80, CHANNELS), rois, 32, 32, (4, 8))
    assert pooled[0].isfinite().all() and pooled[1].isnan().all()
