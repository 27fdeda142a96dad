"""Settings that the built-in models share. Free of torch."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from bench.adapters.weights import IMAGENET_ONLY, imagenet_weights, timm_repository
from bench.core.errors import BadInput
from bench.training.settings import BatchSettings, Fraction, Share

RANDOM, OWN_WEIGHTS, NATIVE = "random", "pretrained", "native"
TimmName = Annotated[str, Field(pattern=r"^\w+(\.[\w.-]+)?$")]


class TrunkSettings(BaseModel):
    native_keys: ClassVar[tuple[str, ...]] = ()
    """The settings that shape the model's own backbone. A card that gives one keeps that backbone."""

    backbone: TimmName = NATIVE
    """A timm name, such as resnet18.tv_in1k, or `native` for the model's own backbone."""
    backbone_stages: Annotated[int, Field(ge=2, le=4)] = 4
    """How many stages of a timm backbone are kept. They end at strides 4, 8, 16 and 32."""
    weights: str = OWN_WEIGHTS
    """The backbone's start: `pretrained` for its usual weights, a hub name, a file, or `random`."""
    frozen_stages: Annotated[int, Field(ge=-1, le=4)] = -1
    """Of a pretrained backbone: -1 freezes nothing, 0 the stem."""

    @classmethod
    def declines(cls, given: Mapping[str, Any]) -> set[str]:
        """The suite's settings that do not apply to a model with these settings of its own."""
        native = given["backbone"] == NATIVE if "backbone" in given else cls.keeps_backbone(given)
        return BACKBONE_KEYS if native else set()

    @classmethod
    def keeps_backbone(cls, given: Mapping[str, Any]) -> bool:
        return any(key in given for key in cls.native_keys)

    @property
    def on_trunk(self) -> bool:
        return self.backbone != NATIVE

    @property
    def pretrained(self) -> bool:
        return self.weights != RANDOM

    @property
    def source(self) -> str:
        """The hub name or the file of the weights."""
        if self.weights != OWN_WEIGHTS:
            return self.weights
        return timm_repository(self.backbone) if self.on_trunk else self.native_weights()

    def refuse_unused(self) -> None:
        """For a model that can neither load nor freeze its own backbone apart from the rest."""
        if not self.on_trunk and (self.weights not in (OWN_WEIGHTS, RANDOM) or self.frozen_stages >= 0):
            raise ValueError("`weights` and `frozen_stages` are for a timm `backbone`, and none is named")

    def native_weights(self) -> str:
        raise BadInput("This backbone has no usual weights. Give `weights`: a hub name, a file or `random`.")

    def fetch(self) -> None:
        if self.pretrained:
            imagenet_weights(self.source)

    @property
    def pretrained_on(self) -> str:
        return "ImageNet" if IMAGENET_ONLY.fullmatch(self.source) else ""

    def trunk_name(self) -> str:
        name = re.sub(r"^resnet(\d+)(\.tv_in1k)?$", r"ResNet-\1", self.backbone)
        return name + (f" ({self.backbone_stages} stages)" if self.backbone_stages < 4 else "")


BACKBONE_KEYS = {*TrunkSettings.model_fields, "backbone_rate"}


class DetectorRecipe(TrunkSettings, BatchSettings):
    """What the detectors of a closed board share."""

    tta: bool = False
    """Test-time augmentation, which the harness applies."""

    def left_to_card(self) -> set[str]:
        """`epochs` counts through the steps that it gives."""
        return {"checkpoint_seconds", "epochs"} | (set() if self.on_trunk else BACKBONE_KEYS)


class DetectorSettings(DetectorRecipe):
    tile: Annotated[int, Field(ge=0, le=8192, multiple_of=32)] = 0
    """Predict on square tiles of this side, merged across seams. 0 predicts on the uncut image."""
    tile_overlap: NonNegativeInt = 32
    min_score: Fraction = 0.003
    nms_iou: Share = 0.5

    @model_validator(mode="after")
    def _tiles_advance(self) -> Self:
        if self.tile and self.tile_overlap > self.tile // 2:
            raise ValueError(f"tile_overlap is {self.tile_overlap}, more than half of the tile, {self.tile}")
        return self


class TorchSettings(DetectorSettings):
    """The schema of a `TorchDetector`'s card. Subclass it to add settings."""

    def native_weights(self) -> str:
        return ""  # A backbone of its own is the model's to load.

    def fetch(self) -> None:
        if self.on_trunk:
            super().fetch()


class BackboneWeights(BaseModel):
    weights: str
    """The backbone's ImageNet weights: a name on huggingface.co, a file, or `random`."""

    @property
    def pretrained(self) -> bool:
        return self.weights != RANDOM

    def fetch(self) -> None:
        if self.pretrained:
            imagenet_weights(self.weights)
