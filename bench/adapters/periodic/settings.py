"""What a card may say about a strip classifier. Free of torch."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from bench.adapters.common.settings import BackboneWeights
from bench.training.settings import Fraction, LoopSettings

IMAGENET = "timm/vgg16.tv_in1k"


class StripRecipeSettings(BackboneWeights, LoopSettings):
    """What the classifiers of a closed board share: the pixels, the trunk and the budget."""

    weights: str = IMAGENET
    """A model on huggingface.co, a file with torchvision's keys, or `random`."""
    tile_size: Annotated[int, Field(ge=32, le=512, multiple_of=32)] = 224
    squeezed: bool = False
    """The trunk sees the strip squeezed to one square, as the paper's plain VGG16 does."""
    blocks: Annotated[int, Field(ge=1, le=5)] = 5
    """How many of VGG16's blocks are kept."""
    width: Annotated[float, Field(ge=1 / 32, le=1)] = 1.0
    frozen: bool = False
    """A frozen trunk sees each tile alone, so its features can be computed once and kept."""
    slices: Literal["flat", "max"] = "flat"
    """A step's vector: its whole slice of the feature map, or each channel's maximum over the slice."""
    dropout: Fraction = 0.0
    steps: NonNegativeInt = 0
    epochs: NonNegativeInt = 0
    """Training ends with the steps or the epochs, whichever are spent first. 0 sets no limit."""

    def left_to_card(self) -> set[str]:
        return {"checkpoint_seconds"}


class StripSettings(StripRecipeSettings):
    head: Literal["dense", "lstm", "attention", "period_scan"]
    projection: Annotated[int, Field(ge=0, le=4096)] = 0
    """The width of a layer on each slice, before the LSTM or the dense layers. 0 leaves it out."""
    hidden: Annotated[int, Field(ge=1, le=4096)] = 256

    @model_validator(mode="before")
    @classmethod
    def _as_in_version_1(cls, given: Any) -> Any:
        """Its records name the dense head on a squeezed strip as one thing."""
        if isinstance(given, Mapping) and given.get("head") == "squeezed":
            return {**given, "head": "dense", "squeezed": True}
        return given

    @model_validator(mode="after")
    def _is_trainable(self) -> Self:
        if self.squeezed and self.head != "dense":
            raise ValueError(
                f"a squeezed strip has no tiles for the {self.head} head: set vgg16.squeezed alone"
            )
        if self.width != 1 and self.pretrained:
            raise ValueError("a narrowed VGG16 has no ImageNet weights: set width=1 or weights=random")
        if not (self.steps or self.epochs):
            raise ValueError("give a number of steps or of epochs")
        return self

    def steps_for(self, strips: int) -> int:
        of_epochs = math.ceil(self.epochs * strips / self.batch_size)
        return min(filter(None, (self.steps, of_epochs)))
