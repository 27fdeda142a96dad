"""The settings of a model of anomalib's. Free of torch."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from bench.adapters.common.anomaly_recipe import AnomalyRecipe
from bench.core.extras import require_extra


class AnomalibSettings(AnomalyRecipe):
    """With `backbone = "native"`, the model builds and downloads whatever it usually does."""

    model: Annotated[str, Field(pattern=r"^\w+$")]
    """A class of `anomalib.models`, such as Padim."""
    second_backbone: Literal["none"] = "none"
    arguments: dict[str, Any] = Field(default_factory=dict)
    """For that class."""
    tile: Annotated[int, Field(ge=32, le=2048)] = 256
    """The model sees squares of this side. A shorter side is stretched to it."""
    tile_overlap: NonNegativeInt = 32
    max_tiles: PositiveInt = 1000
    """Of more training tiles, a random part is taken, since many models keep the features of all."""
    steps: PositiveInt = 1000
    """For a model that learns by gradient descent."""
    batch_size: PositiveInt = 8

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.tile_overlap > self.tile // 2:
            raise ValueError(f"tile_overlap is {self.tile_overlap}, more than half of the tile, {self.tile}")
        if self.trunk.on_trunk and (taken := self.arguments.keys() & {"backbone", "pre_trained"}):
            raise ValueError(f"`arguments` holds {min(taken)}. Use the settings `backbone` and `weights`")
        return self

    def fetch(self) -> None:
        require_extra("anomalib", f"anomalib's {self.model}")
        if self.trunk.on_trunk:
            super().fetch()
