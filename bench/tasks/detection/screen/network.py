"""The screening network, and the view of an image that it gets."""

import copy
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.adapters.common.folding import fold
from bench.core.images import Image
from bench.runtimes.network import Network
from bench.tasks.detection.screen.kinds import Kind

STRIDE = 8
LEVEL, GAIN, SURROUNDINGS = 128, 2, 49
"""A view shows each pixel's difference from the mean of a square around it, amplified, about mid-grey."""
THINNEST_HALVED = 8
PRIOR_LOGIT = -5.0
LAYERS = ((16, 6, 2), (24, 3, 2), (32, 3, 2), (32, 3, 1), (32, 3, 1))
"""Channels, kernel size and stride."""

Maps = NDArray[np.float32]
"""(kinds, rows, columns): from 0 to 1, how much each cell of an image looks like each kind of defect."""


def shrink_for(kinds: Sequence[Kind]) -> int:
    """Images are halved, unless that would blur the thinnest defects away."""
    return 2 if min(min(kind.small) for kind in kinds) >= THINNEST_HALVED else 1


def cell_for(kinds: Sequence[Kind]) -> int:
    """The side of a map's cell, in the image's pixels."""
    return STRIDE * shrink_for(kinds)


def view_of(image: Image, shrink: int) -> Image:
    """Local contrast, so that neither the lamps nor a coil's brightness hide a faint mark. In whole cells."""
    below, beside = (-length % (STRIDE * shrink) for length in image.shape[:2])
    view = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REFLECT) if below or beside else image
    if shrink > 1:
        view = cv2.resize(view, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    around = cv2.blur(view, (SURROUNDINGS, SURROUNDINGS))
    return np.atleast_3d(cv2.addWeighted(view, GAIN, around, -GAIN, LEVEL))


class ScreenNetwork(nn.Module):
    """From a batch of views to logits of the shape (batch, kinds, rows, columns)."""

    def __init__(self, channels: int, kinds: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for width, size, stride in LAYERS:
            convolution = nn.Conv2d(channels, width, size, stride, (size - stride + 1) // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
            channels = width
        last = nn.Conv2d(channels, kinds, 1)
        last.bias = nn.Parameter(torch.full((kinds,), PRIOR_LOGIT))
        self.layers = nn.Sequential(*layers, last)

    def forward(self, views: Tensor) -> Tensor:
        pixels = (views.float() - LEVEL).permute(0, 3, 1, 2)
        return self.layers(pixels.to(memory_format=torch.channels_last))


class Scorer:
    """Runs a network as it stands. Always in fp32, since its thresholds would not hold in less."""

    def __init__(self, network: ScreenNetwork, kinds: Sequence[Kind], device: str, compiled: bool) -> None:
        self._shrink, self._device = shrink_for(kinds), device
        # Averaged over half a small defect, the score of a faint one stands out from the noise.
        self._spans = [
            tuple(int(side / (4 * cell_for(kinds))) * 2 + 1 for side in kind.small) for kind in kinds
        ]
        folded = copy.deepcopy(network).eval().requires_grad_(False)
        fold(folded)
        self._network = Network(nn.Sequential(folded, nn.Sigmoid()).to(device))
        if compiled and device == "cpu":
            from bench.runtimes.on_openvino import OpenVinoRunner

            self._network.runner = OpenVinoRunner(self._network, "fp32")

    def __call__(self, image: Image) -> Maps:
        return self.of_view(view_of(image, self._shrink))

    def of_view(self, view: Image) -> Maps:
        (scores,) = self._network(torch.from_numpy(view)[None].to(self._device))
        maps = scores[0].contiguous().cpu().numpy()
        return np.stack([cv2.blur(one, span) for one, span in zip(maps, self._spans, strict=True)])
