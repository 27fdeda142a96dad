"""ImageNet weights for a thinner ResNet, by channel pruning."""

import torch
from torch import Tensor

from bench.adapters.millnet.settings import MillnetSettings

NORM_TENSORS = ("weight", "bias", "running_mean", "running_var")


def pruned(weights: dict[str, Tensor], settings: MillnetSettings) -> dict[str, Tensor]:
    """Keeps, in each layer, the channels on which the layer that reads them puts most weight."""
    kept: dict[str, Tensor] = {}

    def most_used(reader: str, count: int) -> Tensor:
        use = weights[f"{reader}.weight"].float().abs().sum((0, 2, 3))
        return use.argsort(descending=True, stable=True)[:count].sort().values

    def keep(conv: str, norm: str, inputs: Tensor, outputs: Tensor) -> None:
        kept[f"{conv}.weight"] = weights[f"{conv}.weight"][outputs][:, inputs]
        kept.update({f"{norm}.{name}": weights[f"{norm}.{name}"][outputs] for name in NORM_TENSORS})

    # The blocks of a stage add into one stream, so they share its channels.
    stream = most_used("layer1.0.conv1", settings.widths[0])
    keep("conv1", "bn1", torch.arange(3), stream)
    for stage, (count, width) in enumerate(zip(settings.blocks, settings.widths, strict=False), start=1):
        inputs = stream
        if stage > 1:
            stream = most_used(f"layer{stage}.1.conv1", width)
            keep(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", inputs, stream)
        for block in (f"layer{stage}.{number}" for number in range(count)):
            inner = most_used(f"{block}.conv2", width)
            keep(f"{block}.conv1", f"{block}.bn1", inputs, inner)
            keep(f"{block}.conv2", f"{block}.bn2", inner, stream)
            inputs = stream
    return kept
