"""ResNet bottlenecks with cuDNN's fused bias, sum and ReLU, which apart take a third of the time on a GPU."""

from typing import Any

import torch
from torch import Tensor, nn


class FusedBottleneck(nn.Module):
    """For prediction on a GPU, from a block whose normalisation has been folded."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.first, self.second, self.last = block.conv1, block.conv2, block.conv3
        self.shortcut = block.downsample or nn.Identity()

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = inputs
        for conv in (self.first, self.second):
            hidden = torch.cudnn_convolution_relu(hidden, conv.weight, *_options(conv))
        return torch.cudnn_convolution_add_relu(
            hidden, self.last.weight, self.shortcut(inputs), 1, *_options(self.last)
        )


def _options(conv: nn.Conv2d) -> tuple[Any, ...]:
    return conv.bias, conv.stride, conv.padding, conv.dilation, conv.groups


def fuse_bottlenecks(resnet: Any) -> None:
    for stage in map(resnet.get_submodule, resnet.res_layers):
        for index, block in enumerate(stage):
            if hasattr(block, "conv3"):
                stage[index] = FusedBottleneck(block)
