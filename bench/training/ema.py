"""An exponential moving average (EMA) of the weights."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

# Averaging every fourth step costs a quarter as much, and neighbouring steps hardly differ.
INTERVAL = 4


class WeightAverage:
    """`AveragedModel` would copy and average frozen layers too, and walk the model at every update."""

    def __init__(self, model: nn.Module, decay: float) -> None:
        moving = [parameter.detach() for parameter in model.parameters() if parameter.requires_grad]
        moving += [buffer for buffer in model.buffers() if buffer.is_floating_point()]
        self.decay, self.current = decay, moving if decay else []
        self.average = [tensor.clone() for tensor in self.current]

    def update(self, steps_done: int) -> None:
        if self.current and steps_done % INTERVAL == 0:
            # A short memory at first, so that the random start is forgotten.
            decay = min(self.decay, steps_done / (steps_done + 10))
            get_ema_multi_avg_fn(decay**INTERVAL)(self.average, self.current, steps_done)

    def apply(self, steps_done: int) -> None:
        """Replaces the model's weights by their average, if one was ever taken."""
        if self.current and steps_done >= INTERVAL:
            torch._foreach_copy_(self.current, self.average)

    @contextmanager
    def applied(self, steps_done: int) -> Iterator[None]:
        """The model holds the average for a while, and then its own weights again."""
        own = [tensor.clone() for tensor in self.current]
        self.apply(steps_done)
        try:
            yield
        finally:
            if own:
                torch._foreach_copy_(self.current, own)
