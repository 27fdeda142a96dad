"""Finding ImageNet weights. Free of torch, so that missing weights stop a run before it trains."""

import os
import re
from pathlib import Path

import safetensors

from bench.core.errors import BadInput, unknown

HUB_NAME = re.compile(r"(?P<model>[\w-]+/[\w.-]+)(@(?P<revision>[\w.-]+))?")
IMAGENET_ONLY = re.compile(r"timm/[\w-]+\.(?!.*_ft_)\w*in1k(@[\w.-]+)?")
"""timm's tags end in the data of the last training, and `_ft_` says that another came before it."""
HUB_FILE = "model.safetensors"
LONGEST_WAIT_SECONDS = 24 * 3600
FILE_SUFFIXES = (".safetensors", ".pt", ".pth")
HUB_REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "timm/resnet18.tv_in1k": "bbd144b3e5565108aad885f145491d11bc6ce807",
    "timm/resnet34.tv_in1k": "1b7b21cca82ff974d341713f777bf740c2db38c4",
    "timm/resnet50.tv_in1k": "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
    "timm/vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}
"""A name must mean the same weights next year. To move one, raise the `revision` of the cards that use it."""


def timm_repository(backbone: str) -> str:
    """Where a timm backbone's weights are. Only a name without a tag needs timm itself."""
    if "." in backbone:
        return f"timm/{backbone}"
    import timm

    if not (timm.is_model(backbone) and (usual := timm.get_pretrained_cfg(backbone)) and usual.hf_hub_id):
        raise unknown("pretrained timm backbone", backbone, timm.list_models(pretrained=True))
    return usual.hf_hub_id


def imagenet_weights(name_or_file: str) -> Path:
    """A local file, or that of `OWNER/MODEL[@REVISION]` on huggingface.co, which is downloaded once."""
    path = Path(name_or_file).expanduser()
    if path.is_file():
        return path
    if path.suffix in FILE_SUFFIXES or not HUB_NAME.fullmatch(name_or_file):
        raise BadInput(f"The weights file {name_or_file} does not exist.")
    advice = (
        "Give each model that needs them a file with --set MODEL.weights=FILE, "
        "or ask for a random start with --set weights=random."
    )
    return hub_file(name_or_file, HUB_FILE, advice)


def hub_file(name: str, file: str, advice: str) -> Path:
    """A file of `OWNER/MODEL[@REVISION]`, downloaded once. `advice` ends the message if it cannot be had."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub
    from huggingface_hub import constants

    # Set to years, to mean "no limit", this would overflow the timer of the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_SECONDS)
    model, _, named = name.partition("@")
    revision = named or HUB_REVISIONS.get(model)
    # Asking the hub whether the cached copy is current would open a connection on every run.
    cached = huggingface_hub.try_to_load_from_cache(model, file, revision=revision)
    if isinstance(cached, str) and (file != HUB_FILE or _is_whole(cached)):
        return Path(cached)
    cut_short = isinstance(cached, str)
    try:
        return Path(huggingface_hub.hf_hub_download(model, file, revision=revision, force_download=cut_short))
    except Exception as error:  # the hub's client raises its HTTP library's own types
        raise BadInput(
            f"{cached} is damaged. " * cut_short
            + f"The weights {name} could not be fetched from huggingface.co ({type(error).__name__}). "
            + advice
        ) from error


def _is_whole(path: str) -> bool:
    try:
        with safetensors.safe_open(path, "numpy"):
            return True
    except safetensors.SafetensorError:
        return False
