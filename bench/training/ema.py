"""A running average of the weights."""

import torch
from torch import Tensor, nn

# Averaging every fourth step costs a quarter as much, and neighbouring steps hardly differ.
INTERVAL = 4


class WeightAverage:
    def __init__(self, model: nn.Module, decay: float) -> None:
        self.decay = decay
        moving: list[Tensor] = [parameter for parameter in model.parameters() if parameter.requires_grad]
        moving += [buffer for buffer in model.buffers() if buffer.is_floating_point()]
        self.current: list[Tensor] = [tensor.detach() for tensor in moving] if decay else []
        self.average = [tensor.clone() for tensor in self.current]

    def update(self, steps_done: int) -> None:
        if self.current and steps_done % INTERVAL == 0:
            # A short memory at first, so that the random start is forgotten.
            decay = min(self.decay, steps_done / (steps_done + 10))
            torch._foreach_lerp_(self.average, self.current, 1 - decay**INTERVAL)

    def apply(self, steps_done: int) -> None:
        """Replaces the model's weights by their average, if one was ever taken."""
        if self.current and steps_done >= INTERVAL:
            torch._foreach_copy_(self.current, self.average)
