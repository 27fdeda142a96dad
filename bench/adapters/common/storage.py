"""The weights in a run's `model` folder."""

from pathlib import Path

import safetensors.torch
from torch import nn

WEIGHTS = "weights.safetensors"


def save_weights(model: nn.Module, folder: Path) -> None:
    state = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    # Through Python, a full disk raises OSError.
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(state))


def load_weights(model: nn.Module, folder: Path) -> None:
    model.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    model.eval()
