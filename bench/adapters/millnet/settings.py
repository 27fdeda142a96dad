"""What millnet's card may say. Free of torch."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bench.adapters.common.settings import DetectorSettings


class MillnetSettings(DetectorSettings):
    native_keys = ("blocks", "widths")

    blocks: Annotated[tuple[PositiveInt, ...], Field(min_length=2, max_length=4)] = (2, 2, 2, 2)
    """Residual blocks in each stage of the ResNet: (2, 2, 2, 2) is ResNet-18, and (3, 4, 6, 3) ResNet-34."""
    widths: tuple[PositiveInt, ...] = (64, 128, 256, 512)
    """Channels in each stage. A thinner stage starts from its most used ImageNet filters."""
    strides: Annotated[tuple[Literal[4, 8, 16, 32], ...], Field(min_length=1)] = (8, 16)
    channels: PositiveInt = 96
    head_depth: NonNegativeInt = 2
    top_k: PositiveInt = 10
    """How many points each defect trains."""
    overlap_power: PositiveFloat = 2.0
    box_weight: PositiveFloat = 2.0

    def native_weights(self) -> str:
        return f"timm/resnet{18 if max(self.blocks) <= 2 else 34}.tv_in1k"

    @model_validator(mode="after")
    def _stages_agree(self) -> Self:
        if len(self.widths) < len(self.blocks):
            raise ValueError("widths needs an entry for each stage in blocks")
        if not self.on_trunk and max(self.strides) > 2 ** (len(self.blocks) + 1):
            raise ValueError(f"{len(self.blocks)} stages do not reach stride {max(self.strides)}")
        return self
