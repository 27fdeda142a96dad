"""Loading ImageNet weights into a backbone."""

from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor, nn

from bench.adapters.weights import imagenet_weights
from bench.core.errors import BadInput


def read_weights(name_or_file: str) -> dict[str, Tensor]:
    path = imagenet_weights(name_or_file)
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # both readers raise many types
        raise BadInput(f"{name_or_file} is not a file of weights by name: {error}") from error


def load_backbone(backbone: nn.Module, weights: Mapping[str, Tensor], source: str) -> None:
    """Fills every weight of `backbone`, or refuses: a partly random start would go unnoticed."""
    for name, tensor in backbone.state_dict().items():
        if not tensor.is_floating_point():
            continue
        stored = weights.get(name)
        if stored is not None and stored.ndim == 4 and (stored.shape[1], tensor.shape[1]) == (3, 1):
            # A grey image is the same in all three channels.
            stored = stored.float().sum(1, keepdim=True)
        if stored is None or stored.shape != tensor.shape:
            found = "is missing" if stored is None else f"is {tuple(stored.shape)}, not {tuple(tensor.shape)}"
            raise BadInput(f"The weights {source} are for another backbone: {name} {found}.")
        tensor.copy_(stored)
