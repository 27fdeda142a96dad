"""The weights in a run's `model` folder: tensors by name, and nothing that is run or unpickled."""

from pathlib import Path

import safetensors.torch
from torch import Tensor, nn

from bench.core.errors import BadInput
from bench.training.checkpoint import first_misfit

WEIGHTS = "weights.safetensors"
ARCHITECTURE = "architecture.json"


class UnreadableModel(BadInput):
    """A model file that is cut short, or is not of the kind that its name says."""


def save_weights(model: nn.Module, folder: Path) -> None:
    # Copies, since the format refuses two names for one tensor, as tied layers have.
    state = {name: tensor.cpu().contiguous().clone() for name, tensor in model.state_dict().items()}
    # Through Python, a full disk raises OSError.
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(state))


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load_file(path)
    except (safetensors.SafetensorError, FileNotFoundError) as error:
        raise damaged(path, str(error)) from error


def load_weights(model: nn.Module, folder: Path) -> None:
    stored = read_tensors(path := folder / WEIGHTS)
    if misfit := first_misfit(model, stored):
        raise damaged(path, f"its {misfit} does not fit this model")
    model.load_state_dict(stored)
    model.eval()


def damaged(path: Path, reason: str) -> BadInput:
    return BadInput(f"{path} is not what the run stored ({reason}). Restore it, or train the model again.")
