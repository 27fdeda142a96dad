"""PatchCore's settings. Free of torch."""

from typing import Annotated, Literal

from pydantic import Field

from bench.adapters.common.anomaly_recipe import NONE, AnomalyRecipe
from bench.adapters.common.settings import OWN_WEIGHTS, RANDOM, TrunkSettings
from bench.core.errors import BadInput


class PatchCoreSettings(AnomalyRecipe):
    context: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The weight in the heat map of a second view, at half size and with a memory of its own. 0 has none."""
    second_weights: str = OWN_WEIGHTS
    """As `weights`, for the `second_backbone`, which takes that view."""
    cell: Literal[8, 16, 32] = 16
    """There is one patch for each square of this many pixels."""
    coreset: Annotated[float, Field(gt=0, le=1)] = 0.25
    """The share of the good patches that a memory keeps."""
    max_memory: Annotated[int, Field(ge=1, le=1_000_000)] = 10_000
    """It keeps no more patches than this, which bounds the time for an image."""
    level_brightness: bool = True
    """Brings every image to one mean brightness, so that exposure is no anomaly."""
    tile: Annotated[int, Field(ge=128, le=8192, multiple_of=32)] = 2048
    """A larger frame goes through the backbone in tiles, which bounds the memory that it takes."""

    @property
    def has_second_backbone(self) -> bool:
        return bool(self.context) and self.second_backbone != NONE

    @property
    def context_trunk(self) -> TrunkSettings:
        if not self.has_second_backbone:
            return self.trunk
        weights = self.second_weights if self.trunk.pretrained else RANDOM
        return TrunkSettings(backbone=self.second_backbone, weights=weights)

    def fetch(self) -> None:
        super().fetch()
        try:
            self.context_trunk.fetch()
        except BadInput as error:
            raise BadInput(
                f"{error} These are the second backbone's: give second_weights=FILE, or second_backbone=none."
            ) from error
