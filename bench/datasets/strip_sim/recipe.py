"""Everything that decides what the simulator draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

NAME = "strip_sim"
CLASSES = ("roll_mark", "elastic_deformation", "wave", "inclusion", "oxide_scale", "scratch", "weld")
"""Luo et al.'s six in their order, then one that CSU_STEEL lacks."""
HEIGHT, WIDTH = 1024, 4096
MM_PER_PIXEL = (1.0, 0.5)


class Difficulty(NamedTuple):
    """How hard one class is. Contrast is the peak change in brightness, as a share of the steel's."""

    faintest: float
    strongest: float
    look_alikes: float
    """The mean number in a scored frame. They share the range of contrast, so that it gives nothing away."""


CALIBRATED = {
    "elastic_deformation": Difficulty(0.09, 0.35, 3.0),
    "wave": Difficulty(0.035, 0.25, 3.0),
    "inclusion": Difficulty(0.1, 0.5, 3.5),
    "oxide_scale": Difficulty(0.075, 0.35, 3.0),
    "scratch": Difficulty(0.09, 0.5, 4.5),
    "weld": Difficulty(0.08, 0.35, 0.6),
}


@dataclass(frozen=True)
class SimulationRecipe:
    """Part of the protocol hash and of the cache key."""

    version: int = 2
    """Raise it with any change to the drawing code: scores before and after are not comparable."""
    seed: int = 0
    mark_contrast: float = 0.08
    """A typical roll mark's peak change in brightness, as a share of the steel's."""
    mark_variation: float = 0.3
    """The standard deviation of the logarithm of that contrast, from one repeat to the next."""
    difficulty: Mapping[str, Difficulty] = field(default_factory=CALIBRATED.copy)
    """Of each class that does not recur."""


FROZEN = SimulationRecipe()


class Size(NamedTuple):
    coils: int
    frames: int
    """In each coil."""


_FULL = {"train": Size(83, 8), "val": Size(6, 16), "test": Size(13, 16)}
SIZES = {
    "smoke": {"train": Size(2, 2), "val": Size(1, 1), "test": Size(1, 2)},
    "quick": {"train": Size(48, 2), "val": Size(3, 7), "test": Size(10, 7)},
    "standard": _FULL,
    "paper": _FULL,
}
