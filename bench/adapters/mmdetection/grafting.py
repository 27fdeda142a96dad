"""Puts the neck and heads of an MMDetection config on the shared trunk."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from bench.adapters.common.settings import TrunkSettings
from bench.adapters.common.trunk import Trunk
from bench.adapters.mmdetection.framework import MODELS, init_default_scope
from bench.core.errors import BadInput

# What detectors are published on. Any other backbone is taken to be the point of its config.
USUAL_BACKBONES = ("CSPDarknet", "CSPNeXt", "Darknet", "ResNet")
PROBE_SIDE = 128


class Grafted(nn.Module):
    """The trunk's maps, at the depths that the neck was built for."""

    def __init__(self, trunk: Trunk, depths: Sequence[int]) -> None:
        super().__init__()
        self.trunk = trunk
        self.projections = nn.ModuleList(
            nn.Identity() if given == wanted else nn.Conv2d(given, wanted, 1)
            for given, wanted in zip(trunk.channels, depths, strict=True)
        )

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return tuple(layer(level) for layer, level in zip(self.projections, self.trunk(images), strict=True))


def on_trunk(model: dict[str, Any], settings: TrunkSettings, channels: int) -> dict[str, Any]:
    """The config's `model`, with the trunk as its backbone, which takes uint8 images."""
    backbone, neck = model.get("backbone", {}), model.get("neck")
    kind = str(backbone.get("type")).removeprefix("mmdet.")
    additions = [key for key in ("plugins", "dcn") if backbone.get(key)]
    if kind not in USUAL_BACKBONES or additions:
        raise BadInput(
            f"The shared trunk would replace this config's backbone, {' with '.join([kind, *additions])}. "
            'Keep it with backbone = "native" (the open division).'
        )
    init_default_scope("mmdet")
    with torch.no_grad():
        maps = MODELS.build(backbone)(torch.zeros(1, 3, PROBE_SIDE, PROBE_SIDE))
    trunk = Trunk(settings, channels, [PROBE_SIDE // level.shape[2] for level in maps])
    depths = [level.shape[1] for level in maps]
    first_neck = neck[0] if isinstance(neck, list) else neck or {}
    if first_neck.get("in_channels") in (depths, tuple(depths)):
        first_neck["in_channels"] = depths = list(trunk.channels)
    return model | {"backbone": {"type": lambda: Grafted(trunk, depths)}}
