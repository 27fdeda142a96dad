"""Finding ImageNet weights. Free of torch, so that missing weights stop a run before it trains."""

import os
import re
from pathlib import Path

from bench.core.errors import BadInput

HUB_NAME = re.compile(r"[\w-]+/[\w.-]+")
HUB_FILE = "model.safetensors"
FILE_SUFFIXES = (".safetensors", ".pt", ".pth")


def imagenet_weights(name_or_file: str) -> Path:
    """A local file, or the file of a model on huggingface.co, which is downloaded once."""
    path = Path(name_or_file).expanduser()
    if path.is_file():
        return path
    if path.suffix in FILE_SUFFIXES or not HUB_NAME.fullmatch(name_or_file):
        raise BadInput(f"The weights file {name_or_file} does not exist.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub

    # Asking the hub whether the cached copy is current would open a connection on every run.
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(name_or_file, HUB_FILE), str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(name_or_file, HUB_FILE))
    except Exception as error:  # the hub's client raises its HTTP library's own types
        raise BadInput(
            f"The weights {name_or_file} could not be fetched from huggingface.co ({type(error).__name__}). "
            "Give each model that needs them a file with --set MODEL.weights=FILE, "
            "or ask for a random start with --set weights=random."
        ) from error
