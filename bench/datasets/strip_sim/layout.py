"""Finding room in a frame, so that nothing hides a defect or lies in its box."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench.datasets.strip_sim.fields import Field
from bench.datasets.strip_sim.recipe import HEIGHT
from bench.datasets.strip_sim.stamps import Placed, place

THINNEST_DEFECT = 12
GAP = 12
TRIES = 50
LONG = 300
"""A box this tall and one this wide may cross, since each covers little of the other."""


class Feature(NamedTuple):
    name: str
    """The class that it is, or that it resembles."""
    placed: Placed


class Layout:
    """What is added lies wholly in the frame. If there is no room, it is neither drawn nor labelled."""

    def __init__(self, features: list[Feature], left: float, right: float) -> None:
        self.features = list(features)
        self._columns = left, right

    def add(self, rng: Generator, name: str, stamp: Field) -> None:
        self._add(rng, name, stamp, self._columns)

    def add_across(self, rng: Generator, name: str, stamp: Field, centre: float) -> None:
        self._add(rng, name, stamp, (centre, centre))

    def _add(self, rng: Generator, name: str, stamp: Field, columns: tuple[float, float]) -> None:
        centred = place(stamp, 0, 0, THINNEST_DEFECT)
        taken = np.array([other.placed.box for other in self.features], np.int64).reshape(-1, 4)
        for _ in range(TRIES):
            row = rng.integers(-centred.top, HEIGHT - len(stamp) - centred.top, endpoint=True)
            placed = centred.moved(int(row), round(rng.uniform(*columns)))
            if not _collides(placed.box, taken):
                self.features.append(Feature(name, placed))
                return


def _collides(box: NDArray[np.int64], others: NDArray[np.int64]) -> bool:
    touching = (box[:2] < others[:, 2:] + GAP) & (others[:, :2] < box[2:] + GAP)
    crossing = (box[2:] - box[:2] >= LONG) | (others[:, 2:] - others[:, :2] >= LONG)
    return bool((touching.all(axis=1) & ~crossing.all(axis=1)).any())
