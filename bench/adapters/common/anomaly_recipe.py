"""The settings that the built-in anomaly models share. Free of torch."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, field_validator

from bench.adapters.common.settings import OWN_WEIGHTS, TimmName, TrunkSettings
from bench.adapters.protocol import Description
from bench.core.detection import Sample

NONE = "none"


class AnomalyRecipe(BaseModel):
    """What the anomaly models of a closed board share."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    backbone: TimmName = "resnet18.tv_in1k"
    """A timm name."""
    weights: str = OWN_WEIGHTS
    """`pretrained` for the backbone's usual weights, a hub name, a file, or `random`."""
    second_backbone: TimmName = NONE
    """A further pretrained network, for a model that can use one."""
    scale: Annotated[float, Field(ge=0.05, le=4)] = 1
    """Images are resized by this factor. At 1, none is shrunk, however wide."""
    megapixels: NonNegativeFloat = 0
    """The budget: of more good images than this, a random part is learnt from. 0 takes them all."""

    @field_validator("second_backbone", mode="before")
    @classmethod
    def _none_by_name(cls, name: object) -> object:
        """`--set` reads the word as no value."""
        return NONE if name is None else name

    def left_to_card(self) -> set[str]:
        return set()

    @property
    def trunk(self) -> TrunkSettings:
        return TrunkSettings(backbone=self.backbone, weights=self.weights)

    def fetch(self) -> None:
        self.trunk.fetch()

    def within_budget(self, samples: Sequence[Sample], seed: int) -> list[Sample]:
        """The samples to learn from, in a random order. With one seed, every model gets the same."""
        shuffled = [samples[place] for place in np.random.default_rng(seed).permutation(len(samples))]
        pixels = np.cumsum([sample.width * sample.height * self.scale**2 for sample in shuffled])
        fitting = int((pixels <= 1e6 * self.megapixels).sum())
        return shuffled[: max(1, fitting)] if self.megapixels else shuffled

    def description(self, **details: int) -> Description:
        trunk = self.trunk
        return Description(
            trunk.trunk_name(), trunk.pretrained, details=details, pretrained_on=trunk.pretrained_on
        )
