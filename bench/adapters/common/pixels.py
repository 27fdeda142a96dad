"""The first layer of every built-in detector."""

import torch
from torch import Tensor, nn

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)
GREY_MEAN, GREY_DEVIATION = (114.5,), (57.6,)


class Pixels(nn.Module):
    """Takes uint8 (batch, height, width, channels) to normalised floats, channels-last without a copy."""

    mean: Tensor
    gain: Tensor

    def __init__(self, mean: tuple[float, ...], deviation: tuple[float, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean), persistent=False)
        self.register_buffer("gain", 1 / torch.tensor(deviation), persistent=False)

    @classmethod
    def imagenet(cls, channels: int) -> Pixels:
        return cls(GREY_MEAN, GREY_DEVIATION) if channels == 1 else cls(IMAGENET_MEAN, IMAGENET_DEVIATION)

    @classmethod
    def of(cls, mean: tuple[float, ...], deviation: tuple[float, ...], channels: int) -> Pixels:
        """From statistics of RGB values between 0 and 1."""
        mean, deviation = (
            tuple(255 * value for value in (rgb if channels == len(rgb) else [sum(rgb) / len(rgb)]))
            for rgb in (mean, deviation)
        )
        return cls(mean, deviation)

    def forward(self, images: Tensor) -> Tensor:
        pixels = ((images.float() - self.mean) * self.gain).permute(0, 3, 1, 2)
        # With one channel the strides are ambiguous, and a convolution would pick the slow layout.
        return pixels.to(memory_format=torch.channels_last)


def by_position(maps: list[Tensor], width: int) -> Tensor:
    """Feature maps of several levels as (batch, positions, width), row by row and level by level."""
    return torch.cat([level.permute(0, 2, 3, 1).reshape(level.shape[0], -1, width) for level in maps], dim=1)
