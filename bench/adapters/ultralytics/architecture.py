"""From a card's settings to an Ultralytics network."""

import copy
import shutil
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

from torch import nn

from bench.adapters.common.storage import UnreadableModel
from bench.adapters.ultralytics.framework import (
    Conv,
    DetectionModel,
    guess_model_scale,
    load_checkpoint,
    tasks,
)
from bench.adapters.ultralytics.mish import Mish
from bench.adapters.ultralytics.own_layers import OwnLayers, parsing_with
from bench.adapters.ultralytics.settings import YoloSettings, model_file
from bench.adapters.ultralytics.yamls import read_yaml
from bench.core.errors import BadInput, unknown

HEADS = ("Detect", "v10Detect")
ACTIVATIONS: dict[str, Any] = {"Mish": Mish, "LeakyReLU": lambda: nn.LeakyReLU(0.1)}


def read_checkpoint(path: Path) -> Any:
    # Ultralytics rewrites a name that holds `yolov5` or an apostrophe, and downloads the result.
    # And a stored model is filled in, never constructed: some constructors open the file that they are told.
    with tempfile.TemporaryDirectory() as folder, patch.object(nn.Module, "__init__", _refuse_construction):
        plainly_named = shutil.copyfile(path, Path(folder) / "model.pt")
        try:
            return load_checkpoint(str(plainly_named))[0]
        except Exception as error:  # unpickling raises many types
            reason = str(error).replace(str(plainly_named), "It").removeprefix("ERROR ❌️ ").partition("\n")[0]
            raise UnreadableModel(f"{path} is not an Ultralytics model: {reason}") from error


def _refuse_construction(module: nn.Module, *arguments: Any, **options: Any) -> None:
    raise TypeError(f"It calls {type(module).__name__}, where it should only hold weights.")


def without_outside_weights(architecture: dict[str, Any]) -> dict[str, Any]:
    """For a model whose weights are all stored: its torchvision layers download none."""
    plain = copy.deepcopy(architecture)
    for _, _, layer, arguments in plain["backbone"] + plain["head"]:
        if layer == "TorchVision":
            arguments[2:3] = [None]
    return plain


def read_architecture(settings: YoloSettings, channels: int) -> dict[str, Any]:
    """The YAML as it is built. Runs stored without `nms_free` were trained through the one-to-many head."""
    architecture = _described(settings, channels)
    has_one_to_one = bool(architecture.get("end2end")) or architecture["head"][-1][2] == "v10Detect"
    return architecture | {"nms_free": settings.nms_free and has_one_to_one}


def _described(settings: YoloSettings, channels: int) -> dict[str, Any]:
    path = model_file(settings.model)
    if settings.from_checkpoint:
        network = read_checkpoint(path)
        check_detector(network)
        return {"channels": 3} | network.yaml | {"trained_classes": network.model[-1].nc}
    architecture = read_yaml(path)
    if scales := architecture.get("scales"):
        scale = guess_model_scale(settings.model) or next(iter(scales))
        depth, width, widest = scales[scale]
        architecture |= {
            "scale": scale,
            "scales": {scale: [depth * settings.depth, width * settings.width, widest]},
        }
    else:
        architecture["depth_multiple"] = architecture.get("depth_multiple", 1.0) * settings.depth
        architecture["width_multiple"] = architecture.get("width_multiple", 1.0) * settings.width
    return architecture | {"channels": channels}


def check_detector(network: Any) -> None:
    _check_head(type(network.model[-1]).__name__)


def _check_head(name: str) -> None:
    if name == "RTDETRDecoder":
        raise BadInput(
            "This is Ultralytics' RT-DETR, whose decoder and loss this adapter does not have. "
            "To train an RT-DETR, use the model `rtdetr`, which is transformers' own."
        )
    if name not in HEADS:
        raise BadInput(f"This Ultralytics model ends in {name}. Only {' and '.join(HEADS)} can be used.")


def _check_layers(architecture: dict[str, Any], own: OwnLayers) -> None:
    rows = architecture["backbone"] + architecture["head"]
    _check_head(rows[-1][2])
    theirs = {
        name: kind
        for name, kind in vars(tasks).items()
        if isinstance(kind, type) and issubclass(kind, nn.Module)
    }
    for _, _, name, _ in rows:
        if name in own and name in theirs:
            raise BadInput(f"Both Ultralytics and your `modules` file have a {name}. Rename yours.")
        if name not in {*own, *theirs} and not name.startswith(("nn.", "torchvision.ops.")):
            error = unknown("layer", name, {*own, *theirs})
            raise BadInput(f"{error} A module of your own needs its file named in the setting `modules`.")
        # These are whole models, which would read the file or address that they are given.
        if name in theirs and theirs[name].__module__ == tasks.__name__:
            raise BadInput(f"An Ultralytics model is made of layers, and {name} is none.")


def build_network(architecture: dict[str, Any], classes: int, own: OwnLayers) -> Any:
    _check_layers(architecture, own)
    described = copy.deepcopy(architecture) | {"end2end": architecture.get("nms_free", False)}
    # The class branch's width follows the class count, so trained weights only fit one built for theirs.
    built_for = architecture.get("trained_classes", classes)
    with parsing_with(own):
        network: Any = DetectionModel(described, ch=architecture["channels"], nc=built_for, verbose=False)
    network.end2end = described["end2end"]
    if built_for != classes:
        _set_classes(network.model[-1], classes)
    split = len(architecture["backbone"])
    parts = {"backbone": network.model[:split], "head": network.model[split:]}
    for part, name in architecture.get("activations", {}).items():
        for layer in parts[part].modules():
            if isinstance(layer, Conv):
                layer.act = ACTIVATIONS[name]()
    return network


def _set_classes(head: Any, classes: int) -> None:
    for branch in (*head.cv3, *(getattr(head, "one2one_cv3", None) or ())):
        branch[-1] = nn.Conv2d(branch[-1].in_channels, classes, 1)
    head.nc, head.no = classes, classes + 4 * head.reg_max
    head.bias_init()
