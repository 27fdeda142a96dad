"""What the cards of MMDetection models may say. Free of torch."""

import re
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from bench.adapters.common.settings import OWN_WEIGHTS, RANDOM, DetectorSettings
from bench.core.errors import BadInput, unknown
from bench.core.folders import package_folder
from bench.training.settings import Fraction

SSD_TILE = 320
"""The published 300 px, in whole strides."""


class TwoStageSettings(DetectorSettings):
    native_keys = ("depth", "width")

    depth: Literal[18, 34, 50, 101, 152] = 101
    width: PositiveInt = 64
    """Channels of the ResNet's first stage. ImageNet weights need 64."""
    frozen_stages: Annotated[int, Field(ge=-1, le=4)] = 1
    """Of a pretrained backbone, whose normalisation statistics never move: -1 is nothing, 0 the stem."""
    pyramid: bool = True
    channels: PositiveInt = 256
    hidden: PositiveInt = 1024
    anchor_scale: PositiveFloat = 8
    """An anchor's side in strides: 8 gives the paper's 32 to 512 px."""
    proposals: PositiveInt = 1000
    proposals_per_level: PositiveInt = 2000
    """How many of a level's best anchors go into the proposals' NMS in training."""
    rois: Annotated[int, Field(ge=4)] = 512
    box_loss: Literal["iou", "ciou", "mmdet_ciou", "l1"] = "iou"
    box_loss_weight: PositiveFloat = 10.0
    box_loss_in_rpn: bool = True
    """Otherwise the RPN keeps MMDetection's L1 loss."""
    label_smoothing: Fraction = 0.0

    def native_weights(self) -> str:
        return f"timm/resnet{self.depth}.tv_in1k"


class SSDSettings(DetectorSettings):
    native_keys = ("width",)

    width: Annotated[float, Field(ge=1 / 16, le=1)] = 1.0
    """Below 1, a thinner VGG16 with batch normalisation, for which there are no ImageNet weights."""

    def native_weights(self) -> str:
        return "timm/vgg16.tv_in1k"

    @model_validator(mode="after")
    def _input_is_fixed(self) -> Self:
        if self.on_trunk:
            return self
        if "tile" not in self.model_fields_set:
            self.tile = SSD_TILE
        if self.tile < 64:
            raise ValueError("SSD has a fixed input: it trains and predicts on a tile of at least 64 px")
        if self.width < 1 and self.pretrained:
            raise ValueError("a thinner VGG16 has no ImageNet weights: set weights to random")
        return self


class ConfigSettings(DetectorSettings):
    config: str
    """A config that MMDetection ships, such as retinanet/retinanet_r18_fpn_1x_coco.py, or a file."""
    overrides: dict[str, Any] = Field(default_factory=dict)
    """Changes to the config's `model`, by dotted key."""

    @classmethod
    def keeps_backbone(cls, given: Mapping[str, Any]) -> bool:
        """A card that changes the config's backbone, or names its weights, means to keep it."""
        names_weights = given.get("weights", RANDOM) not in (RANDOM, OWN_WEIGHTS)
        return names_weights or _changes_backbone(given.get("overrides"))

    @model_validator(mode="after")
    def _has_one_backbone(self) -> Self:
        if self.on_trunk and _changes_backbone(self.overrides):
            raise ValueError(f"`overrides` changes the config's backbone, which {self.backbone} replaces")
        return self

    @model_validator(mode="after")
    def _overrides_are_data(self) -> Self:
        """They come back from records. MMDetection imports, evaluates or opens some of its text values."""
        for key, text in _texts("", self.overrides):
            is_word = re.fullmatch(r"(mmdet\.)?[\w+-]*", text)
            names_module = is_word and key == "type" and text.isidentifier() and find_spec(text)
            if names_module or not is_word:
                raise BadInput(
                    f"overrides takes numbers and plain names, not {key} = {text!r}. Put that in a config."
                )
        return self

    def fetch(self) -> None:
        config_file(self.config)
        super().fetch()


def _changes_backbone(overrides: object) -> bool:
    return isinstance(overrides, dict) and any(key.partition(".")[0] == "backbone" for key in overrides)


def _texts(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key.rpartition(".")[2], value
    elif isinstance(value, dict):
        for inner_key, inner in value.items():
            # A checkpoint in an `init_cfg` is dropped unread.
            if not f"{key}.{inner_key}".endswith("init_cfg.checkpoint"):
                yield from _texts(inner_key, inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(key, inner)


def config_file(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    shipped = package_folder("mmdet") / ".mim" / "configs"
    name = name.removeprefix("mmdet::")
    if not (shipped / name).resolve().is_relative_to(shipped.resolve()) or not (shipped / name).is_file():
        names = (path.relative_to(shipped).as_posix() for path in shipped.rglob("*.py"))
        raise unknown("MMDetection config", name, names)
    return shipped / name
