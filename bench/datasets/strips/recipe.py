"""How many strips each profile holds, and how large their tiles are."""

from dataclasses import dataclass

VERSION = 2
"""Raise it with any change to the strips: it is part of the protocol hash and of every cache key."""


@dataclass(frozen=True)
class StripRecipe:
    """Strips come in pairs, a positive and its negative, so Liu's 1,615 and 323 are raised by one."""

    tile_size: int
    original: int = 1_616
    amplified: int = 15_000
    val: int = 324
    test: int = 324
    train_families: int = 1_000
    """A family is eight tiles with marks of one batch, and eight backgrounds."""
    held_out_families: int = 162


RECIPES = {
    "smoke": StripRecipe(
        32, original=32, amplified=128, val=16, test=24, train_families=16, held_out_families=12
    ),
    "quick": StripRecipe(64, val=128, train_families=500),
    "standard": StripRecipe(128),
    "paper": StripRecipe(224),
}
