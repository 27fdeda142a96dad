"""What a card may say about a strip classifier. Free of torch."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from bench.adapters.common.settings import BackboneWeights
from bench.training.settings import Fraction, LoopSettings


class StripSettings(BackboneWeights, LoopSettings):
    head: Literal["squeezed", "lstm", "attention", "period_scan"]
    weights: str = "timm/vgg16.tv_in1k"
    """A model on huggingface.co, a file with torchvision's keys, or `random`."""
    tile_size: Annotated[int, Field(ge=32, le=512, multiple_of=32)] = 224
    blocks: Annotated[int, Field(ge=1, le=5)] = 5
    """How many of VGG16's blocks are kept."""
    width: Annotated[float, Field(ge=1 / 32, le=1)] = 1.0
    frozen: bool = False
    """A frozen trunk sees each tile alone, so its features can be computed once and kept."""
    slices: Literal["flat", "max"] = "flat"
    """A step's vector: its whole slice of the feature map, or each channel's maximum over the slice."""
    projection: Annotated[int, Field(ge=0, le=4096)] = 0
    """The width of a layer before the LSTM. 0 leaves it out."""
    hidden: Annotated[int, Field(ge=1, le=4096)] = 256
    dropout: Fraction = 0.0
    steps: NonNegativeInt = 0
    epochs: NonNegativeInt = 0
    """Training ends with the steps or the epochs, whichever are spent first. 0 sets no limit."""

    @model_validator(mode="after")
    def _is_trainable(self) -> Self:
        if self.width != 1 and self.pretrained:
            raise ValueError("a narrowed VGG16 has no ImageNet weights: set width=1 or weights=random")
        if not (self.steps or self.epochs):
            raise ValueError("give a number of steps or of epochs")
        return self

    def steps_for(self, strips: int) -> int:
        of_epochs = math.ceil(self.epochs * strips / self.batch_size)
        return min(filter(None, (self.steps, of_epochs)))
