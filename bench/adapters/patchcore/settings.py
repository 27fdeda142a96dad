"""PatchCore's settings. Free of torch."""

from typing import Annotated, Literal

from pydantic import Field

from bench.adapters.common.anomaly_recipe import AnomalyRecipe


class PatchCoreSettings(AnomalyRecipe):
    views: Annotated[tuple[Annotated[float, Field(ge=0.125, le=1)], ...], Field(min_length=1)] = (1, 0.5)
    """Sizes at which an image is seen. Each has a memory of its own, and their heat maps are averaged."""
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
