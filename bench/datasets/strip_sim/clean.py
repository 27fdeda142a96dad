"""Sound strip of any length, with all of the test split's water and look-alikes, and no defect."""

from collections.abc import Iterator
from dataclasses import replace

from numpy.random import Generator

from bench.datasets.strip_sim.coil import Coil, Spot
from bench.datasets.strip_sim.layout import Feature
from bench.datasets.strip_sim.recipe import FROZEN

FRAMES_IN_A_COIL = 32


class CleanCoil(Coil):
    """From another seed than the suite's coils, so that no model has seen it."""

    def __init__(self, index: int) -> None:
        super().__init__(replace(FROZEN, seed=FROZEN.seed + 1), "test", index, FRAMES_IN_A_COIL)

    def defects(self, number: int) -> list[Feature]:
        return []

    def _damage(self, rng: Generator, count: int, first_shape: int) -> Iterator[Spot]:
        return iter(())
