"""VGG16 without its dense layers, and the slicing of its output into steps (sections 3.1 and 3.2.2)."""

from torch import Tensor, nn
from torch.nn import functional

from bench.adapters.periodic.settings import StripSettings
from bench.core.sequences import TILES

BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
"""Channels and convolutions."""


def vgg16(blocks: int, width: float) -> nn.Sequential:
    """For grey images. Its layers are numbered as torchvision's, whose weights it takes."""
    layers: list[nn.Module] = []
    inputs = 1
    for channels, convolutions in BLOCKS[:blocks]:
        for _ in range(convolutions):
            convolution = nn.Conv2d(inputs, round(channels * width), 3, padding=1)
            nn.init.kaiming_normal_(convolution.weight)
            layers += [convolution, nn.ReLU(inplace=True)]
            inputs = convolution.out_channels
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers)


class Trunk(nn.Module):
    """From uint8 tiles (tiles, size, size) to a vector for each tile, or for each strip if it is squeezed."""

    def __init__(self, settings: StripSettings) -> None:
        super().__init__()
        self.size, self.slices = settings.tile_size, settings.slices
        self.sees = "squeezed" if settings.squeezed else "tiles" if settings.frozen else "strips"
        self.features = vgg16(settings.blocks, settings.width)
        self.side = self.size >> settings.blocks
        self.channels = round(BLOCKS[settings.blocks - 1][0] * settings.width)
        self.outputs = self.channels * (self.side**2 if self.slices == "flat" else 1)
        self.steps = 1 if self.sees == "squeezed" else TILES

    def extra_repr(self) -> str:
        """Caches are keyed by this text and the weights."""
        return f"size={self.size}, sees={self.sees}, slices={self.slices}"

    def forward(self, tiles: Tensor) -> Tensor:
        maps = self.feature_map(tiles)
        if self.sees == "strips":
            maps = self.sliced(maps)
        return maps.flatten(1) if self.slices == "flat" else maps.amax(dim=(2, 3))

    def feature_map(self, tiles: Tensor) -> Tensor:
        """For strips of 224x2240, the paper's 7x70x512, channels first."""
        images = _standardised(tiles.float())
        if self.sees != "tiles":
            images = images.reshape(-1, TILES, self.size, self.size).transpose(1, 2).flatten(2)
        images = images[:, None]
        if self.sees == "squeezed":
            images = functional.avg_pool2d(images, (1, TILES))
        return self.features(images)

    def sliced(self, maps: Tensor) -> Tensor:
        """Each strip's map, cut into the ten squares that lie over its tiles."""
        columns = maps.reshape(-1, self.channels, self.side, TILES, self.side)
        return columns.permute(0, 3, 1, 2, 4).flatten(0, 1)


def _standardised(tiles: Tensor) -> Tensor:
    """Roll marks are faint, and lighting drifts along a strip. The grey level added spares flat tiles."""
    centred = tiles - tiles.mean(dim=(1, 2), keepdim=True)
    return centred / (centred.square().mean(dim=(1, 2), keepdim=True).sqrt() + 1)
