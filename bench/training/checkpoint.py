"""Everything that an interrupted run needs to go on as if it had not stopped."""

import sys
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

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
        try:
            state = self._read()
        except Exception as error:  # both readers raise many types
            print(f"{self.path} is damaged, so training starts again: {error}", file=sys.stderr)
            return 0
        self.model.load_state_dict(state["model"])
        self.optimiser.load_state_dict(state["optimiser"])
        for tensor, stored in zip(self.average.average, state["average"], strict=True):
            tensor.copy_(stored)
        torch.set_rng_state(state["random"])
        if self.device.type == "cuda" and state["cuda_random"] is not None:
            torch.cuda.set_rng_state(state["cuda_random"], self.device)
        return state["steps_done"]

    def _read(self) -> dict[str, Any]:
        # PyTorch writes checksums, but does not read them.
        with zipfile.ZipFile(self.path) as archive:
            if member := archive.testzip():
                raise ValueError(f"{member} fails its checksum")
        state = torch.load(self.path, map_location="cpu", weights_only=True)
        if misfit := first_misfit(self.model, state["model"]):
            raise ValueError(f"its {misfit} does not fit this model")
        return state


def first_misfit(model: nn.Module, weights: Mapping[str, Tensor]) -> str | None:
    """A tensor that only one side has, or has in another shape. `load_state_dict` would load the rest."""
    ours, theirs = (
        {(name, tensor.shape) for name, tensor in state.items()} for state in (model.state_dict(), weights)
    )
    return min((name for name, _ in ours ^ theirs), default=None)
