"""Everything that decides what the simulator draws."""

from dataclasses import dataclass
from typing import NamedTuple

NAME = "strip_sim"
CLASSES = ("roll_mark", "elastic_deformation", "wave", "inclusion", "oxide_scale", "scratch")
HEIGHT, WIDTH = 1024, 4096
MM_PER_PIXEL = (1.0, 0.5)


@dataclass(frozen=True)
class Recipe:
    """Part of the protocol hash and of the cache key."""

    version: int = 1
    """Raise it with any change to the drawing code: scores before and after are not comparable."""
    seed: int = 0
    mark_contrast: float = 0.08
    """A typical roll mark's peak change in brightness, as a share of the steel's."""
    mark_variation: float = 0.3
    """The standard deviation of the logarithm of that contrast, from one repeat to the next."""


FROZEN = Recipe()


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
