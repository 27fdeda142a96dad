"""A ResNet, a top-down path, and a small head at each chosen stride."""

import math

import torch
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

from bench.adapters.common.pixels import Pixels, by_position
from bench.adapters.common.trunk import STAGE_STRIDES, Trunk
from bench.adapters.millnet.settings import MillnetSettings
from bench.runtimes.network import Tensors

PRIOR = 0.01
# Each side of a box is a distribution over this many whole strides, which starts out favouring near ones.
BINS = 16
NEARNESS = 0.22


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)]


class Backbone(nn.Module):
    """Its weights carry torchvision's names."""

    def __init__(self, settings: MillnetSettings, channels: int) -> None:
        super().__init__()
        inputs = settings.widths[0]
        self.conv1, self.bn1 = convolution(channels, inputs, 7, 2)
        self.stages = []
        for stage, (count, width) in enumerate(zip(settings.blocks, settings.widths, strict=False)):
            shortcut = nn.Sequential(*convolution(inputs, width, 1, 2)) if stage else None
            first = BasicBlock(inputs, width, 2 if stage else 1, shortcut)
            self.stages.append(nn.Sequential(first, *(BasicBlock(width, width) for _ in range(count - 1))))
            self.add_module(f"layer{stage + 1}", self.stages[-1])
            inputs = width
        parts = [nn.ModuleList([self.conv1, self.bn1]), *self.stages]
        self.frozen = parts[: settings.frozen_stages + 1] if settings.pretrained else []
        for part in self.frozen:
            part.requires_grad_(False)

    def train(self, mode: bool = True) -> Backbone:
        super().train(mode)
        for part in self.frozen:
            part.eval()
        return self

    def forward(self, pixels: Tensor) -> list[Tensor]:
        levels = [nn.functional.max_pool2d(self.bn1(self.conv1(pixels)).relu_(), 3, 2, 1)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[1:]


class Millnet(nn.Module):
    """Class logits, and box sides, by position."""

    def __init__(self, settings: MillnetSettings, classes: int, channels: int) -> None:
        super().__init__()
        self.classes = classes
        self.levels = [stride.bit_length() - 3 for stride in sorted(settings.strides)]
        self.pixels: nn.Module
        self.backbone: nn.Module
        if settings.on_trunk:
            strides = STAGE_STRIDES[self.levels[0] : max(self.levels[-1] + 1, settings.backbone_stages)]
            self.pixels, self.backbone = nn.Identity(), Trunk(settings, channels, strides)
            widths = self.backbone.channels
        else:
            self.pixels, self.backbone = Pixels.imagenet(channels), Backbone(settings, channels)
            widths = settings.widths[self.levels[0] : len(settings.blocks)]
        self.laterals = nn.ModuleList(
            nn.Sequential(*convolution(width, settings.channels, 1)) for width in widths
        )
        self.heads = nn.ModuleList(self._head(settings) for _ in self.levels)

    def _head(self, settings: MillnetSettings) -> nn.Module:
        layers: list[nn.Module] = []
        for _ in range(settings.head_depth):
            layers += [*convolution(settings.channels, settings.channels, 3), nn.ReLU(inplace=True)]
        last = nn.Conv2d(settings.channels, self.classes + 4 * BINS, 1)
        nn.init.normal_(last.weight, std=0.01)
        last.bias = nn.Parameter(
            torch.tensor([math.log(PRIOR)] * self.classes + [-NEARNESS * step for step in range(BINS)] * 4)
        )
        return nn.Sequential(*layers, last)

    def forward(self, images: Tensor) -> Tensors:
        rows = by_position(self._maps(images), self.classes + 4 * BINS)
        return rows[..., : self.classes], rows[..., self.classes :]

    def _maps(self, images: Tensor) -> list[Tensor]:
        stages = self.backbone(self.pixels(images))[-len(self.laterals) :]
        merged = [lateral(stage) for lateral, stage in zip(self.laterals, stages, strict=True)]
        for level in reversed(range(len(merged) - 1)):
            merged[level] = merged[level] + nn.functional.interpolate(merged[level + 1], scale_factor=2)
        return [
            head(merged[level - self.levels[0]]) for head, level in zip(self.heads, self.levels, strict=True)
        ]
