"""CUDA graphs for the fixed-shape part of a training step."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from bench.training.loop import mixed_precision
from bench.training.settings import LoopSettings


def graphed(
    network: nn.Module, images: Tensor, settings: LoopSettings
) -> Callable[[Tensor], tuple[Tensor, ...]]:
    """`network`, with its forward and backward passes each replayed as one launch.

    Small images would otherwise leave the card waiting for Python between kernels.
    """
    # Capturing replaces the module's `forward`, so it gets a wrapper to spoil.
    wrapper = nn.Sequential(network)
    with mixed_precision(settings, images.device):
        return torch.cuda.make_graphed_callables(wrapper, (images,), allow_unused_input=True)  # type: ignore[return-value]
