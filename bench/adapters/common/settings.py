"""Settings that the built-in models share. Free of torch."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from bench.adapters.weights import imagenet_weights
from bench.training.settings import BatchSettings, Fraction, Share

RANDOM = "random"


class DetectorSettings(BatchSettings):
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


class BackboneWeights(BaseModel):
    weights: str
    """The backbone's ImageNet weights: a name on huggingface.co, a file, or `random`."""

    @property
    def pretrained(self) -> bool:
        return self.weights != RANDOM

    def fetch(self) -> None:
        if self.pretrained:
            imagenet_weights(self.weights)


class PretrainedSettings(BackboneWeights, DetectorSettings):
    """Of a detector on an ImageNet backbone."""
