"""This machine's NVIDIA GPUs, and why PyTorch cannot use those that it cannot."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

# It opens no context on a card, so it works while another job holds all of the card's memory.
ASK_PYTORCH = """
import json, torch
torch.cuda.init()
cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
cards = [(card.name, str(card.uuid), 10 * card.major + card.minor) for card in cards]
print(json.dumps([cards, torch.cuda.get_arch_list()]))
"""
OTHER_BUILD = "Install a build of PyTorch that suits the card and its driver: see pytorch.org."


@dataclass(frozen=True)
class Gpu:
    index: int
    model: str
    uuid: str = ""
    fault: str | None = None

    @property
    def title(self) -> str:
        return f"cuda:{self.index} ({self.model})"

    @property
    def visible_as(self) -> str:
        visible = [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name]
        return visible[self.index] if visible else str(self.index)


def gpus() -> list[Gpu]:
    """Another process asks PyTorch, and only where there is an NVIDIA driver and the user hides not all."""
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    asked = subprocess.run([sys.executable, "-P", "-c", ASK_PYTORCH], capture_output=True, text=True)
    if asked.returncode:
        return _unreachable(asked.stderr.strip().rpartition("\n")[2] or "PyTorch crashed")
    cards, builds = json.loads(asked.stdout.splitlines()[-1])
    return [
        Gpu(index, model, uuid, _missing_kernels(capability, builds))
        for index, (model, uuid, capability) in enumerate(cards)
    ]


def _unreachable(error: str) -> list[Gpu]:
    """The cards that the driver lists, when PyTorch cannot start CUDA at all."""
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    if models := re.findall(r"^GPU \d+: (.+?) \(UUID", listing, re.MULTILINE):
        fault = f"{error.split('Error: ', 1)[-1].rstrip('.')}. {OTHER_BUILD}"
        return [Gpu(index, model, fault=fault) for index, model in enumerate(models)]
    complaint = listing.strip().partition("\n")[0].rstrip(".")
    absent = not complaint or complaint.startswith("No devices")
    return [] if absent else [Gpu(0, "an NVIDIA GPU", fault=f'nvidia-smi says "{complaint}".')]


def _missing_kernels(capability: int, builds: Sequence[str]) -> str | None:
    """Code for `sm_80` runs on later cards of its generation, and code for `compute_80` on all later ones."""
    for kind, level in re.findall(r"(sm|compute)_(\d+)", " ".join(builds)):
        if int(level) <= capability and (kind == "compute" or int(level) // 10 == capability // 10):
            return None
    return f"it is sm_{capability}, and this PyTorch is built for {', '.join(builds)}. {OTHER_BUILD}"
