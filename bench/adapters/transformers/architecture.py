"""From a card's settings to a transformers config, and from that to a network."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

from torch import Tensor, nn

from bench.adapters.common.pixels import IMAGENET_DEVIATION, IMAGENET_MEAN
from bench.adapters.transformers.framework import (
    MODEL_TYPES,
    AutoConfig,
    AutoModelForObjectDetection,
    BackboneOutput,
)
from bench.adapters.transformers.settings import TransformersSettings, checkpoint_folder, only_data
from bench.core.errors import BadInput, unknown

COCO_CLASSES = {"person", "fire hydrant", "toothbrush"}
MOST_COCO_LABELS = 92
CLASS_LAYERS = ("class", "score_head")


class GivenFeatures(nn.Module):
    """Stands where the framework's backbone would, and hands on the maps that our trunk has made."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.channels = list(channels)
        self.maps: Any = ()

    def forward(self, pixels: Tensor, **options: Any) -> Any:
        maps, self.maps = self.maps, ()
        return BackboneOutput(feature_maps=maps)


def read_architecture(settings: TransformersSettings) -> dict[str, Any]:
    """All that builds the network, as plain data: its `config`, and how a checkpoint wants its pixels."""
    stored: dict[str, Any] = {"model_type": settings.model}
    about: dict[str, Any] = {"mean": IMAGENET_MEAN, "deviation": IMAGENET_DEVIATION, "trained_on": ""}
    if settings.from_checkpoint:
        stored, pixels = (_read(settings, name) for name in ("config.json", "preprocessor_config.json"))
        about |= _normalisation(pixels)
        labels = set(stored.get("id2label", {}).values())
        about["trained_on"] = "COCO" if labels >= COCO_CLASSES and len(labels) <= MOST_COCO_LABELS else ""
        if (name := stored.pop("backbone", None)) and not stored.get("backbone_config"):
            # Older checkpoints name a timm model, which transformers would look up on the hub at every run.
            options = stored.pop("backbone_kwargs", None) or {}
            stored["backbone_config"] = {"model_type": "timm_backbone", "backbone": name, **options}
    known = _config(only_data(stored)).to_dict()
    for key in settings.config.keys() - known.keys():
        raise BadInput(f"config: {unknown(f'''key of {stored["model_type"]}''', key, known)}")
    config = only_data(_config(only_data(stored) | settings.config).to_dict())
    if "encoder_hidden_dim" in settings.config and "decoder_in_channels" not in settings.config:
        config["decoder_in_channels"] = [config["encoder_hidden_dim"]] * len(feature_strides(config))
    return about | {"config": config}


def feature_strides(config: Mapping[str, Any]) -> tuple[int, ...]:
    """The strides of the maps that the detector takes from its backbone."""
    return tuple(
        config.get("feat_strides") or ((8, 16, 32) if config.get("num_feature_levels", 1) > 1 else (32,))
    )


def build_detector(described: Mapping[str, Any], classes: int, features: GivenFeatures | None) -> Any:
    """The detector at a random start, on `features` or, without them, on the backbone of its config."""
    config = _config(only_data(described) | {"num_labels": classes})
    source = sys.modules[AutoModelForObjectDetection._model_mapping[type(config)].__module__]
    if features and not hasattr(source, "load_backbone"):
        raise BadInput(
            f'{config.model_type} is built around its own backbone. Say backbone = "native" in its card.'
        )
    with patch.object(source, "load_backbone", lambda _: features) if features else nullcontext():
        detector = AutoModelForObjectDetection.from_config(config, trust_remote_code=False).float()
    # RT-DETRv2's port starts these gains near 0, which only suits loading a checkpoint. Its authors take 1.
    for layer in detector.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_parameters()
    return detector


def load_checkpoint(detector: Any, settings: TransformersSettings) -> None:
    """Fills every weight but the class layers', or refuses: a partly random start would go unnoticed."""
    trained, report = type(detector).from_pretrained(
        checkpoint_folder(settings.model),
        config=detector.config,
        use_safetensors=True,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    for name in sorted({*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}):
        if not any(part in name for part in CLASS_LAYERS) and not name.endswith("num_batches_tracked"):
            raise BadInput(f"{settings.model} has no weights that fit {name}. Does `config` change its size?")
    detector.load_state_dict(trained.state_dict())


def _config(values: Mapping[str, Any]) -> Any:
    if (kind := values.get("model_type")) not in MODEL_TYPES:
        raise unknown("transformers detector", str(kind), MODEL_TYPES)
    try:
        return AutoConfig.for_model(**values)
    except Exception as error:  # its validators raise types of their own
        raise BadInput(f"transformers refuses this config of {kind}: {error}") from error


def _read(settings: TransformersSettings, name: str) -> dict[str, Any]:
    path = checkpoint_folder(settings.model) / name
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise BadInput(f"{path} cannot be read: {error}") from error


def _normalisation(processor: Mapping[str, Any]) -> dict[str, Any]:
    if not processor.get("do_normalize", "RTDetr" not in processor.get("image_processor_type", "")):
        return {"mean": (0.0,) * 3, "deviation": (255.0,) * 3}
    names = {"mean": "image_mean", "deviation": "image_std"}
    return {
        ours: [255 * value for value in processor[theirs]]
        for ours, theirs in names.items()
        if theirs in processor
    }
