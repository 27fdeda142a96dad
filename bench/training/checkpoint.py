"""Everything that an interrupted run needs to go on as if it had not stopped."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from bench.core.files import atomic
from bench.training.ema import WeightAverage


@dataclass(frozen=True)
class Checkpoint:
    """The schedule and the batches are functions of the step, so they need no state here."""

    path: Path
    model: nn.Module
    optimiser: torch.optim.Optimizer
    average: WeightAverage
    device: torch.device

    def save(self, steps_done: int) -> None:
        state = {
            "steps_done": steps_done,
            "model": self.model.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "average": self.average.average,
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(self.device) if self.device.type == "cuda" else None,
        }
        # Through a Python file, a full disk raises OSError.
        with atomic(self.path) as draft, draft.open("wb") as file:
            torch.save(state, file)

    def restore(self) -> int:
        """Returns the number of steps already done."""
        if not self.path.exists():
            return 0
        state = torch.load(self.path, map_location="cpu", weights_only=True)
        self.model.load_state_dict(state["model"])
        self.optimiser.load_state_dict(state["optimiser"])
        for tensor, stored in zip(self.average.average, state["average"], strict=True):
            tensor.copy_(stored)
        torch.set_rng_state(state["random"])
        if self.device.type == "cuda" and state["cuda_random"] is not None:
            torch.cuda.set_rng_state(state["cuda_random"], self.device)
        return state["steps_done"]
