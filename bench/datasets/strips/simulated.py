"""Tiles from the strip simulator."""

import numpy as np
from numpy.random import Generator

from bench.core.detection import SPLITS
from bench.datasets.strip_sim import tiles
from bench.datasets.strips.pool import FAMILY, Pixels

SIDE = 64
"""In the simulator's pixels, at every profile. Marks are 10 to 44 long."""
SCALE = (0.0, 0.5)
STRONG_SCALE = (0.75, 1.0)
LANE = 10.0
"""How far across from a tile's centre a batch's marks may lie."""
WANDER = (10.0, 1.5)
"""How far one print may lie from the centre of the lane, along and across."""
BATCHES_OF_A_SPLIT = 1_000_000


class SimulatedTiles:
    """Each family is a batch of its own, and each tile is new steel."""

    def batch(self, split: str, family: int) -> str:
        return f"batch {_number(split, family)}"

    def family(self, rng: Generator, split: str, family: int, strong_scale: bool) -> list[Pixels]:
        strengths = rng.uniform(*(STRONG_SCALE if strong_scale else SCALE), 2 * FAMILY)
        steel = [tiles.background(rng, SIDE, SIDE, strength) for strength in strengths]
        lane = SIDE / 2 + np.array([0, rng.uniform(-LANE, LANE)])
        for member in range(FAMILY):
            row, column = lane + rng.uniform(-1, 1, 2) * WANDER
            mark = tiles.mark(rng, _number(split, family))
            steel[member] = tiles.with_mark(steel[member], mark, row, column)
        # The simulator rolls down the rows, and a strip runs to the right.
        return [tile[:, :, 0].T.astype(np.float32) for tile in steel]


def _number(split: str, family: int) -> int:
    return SPLITS.index(split) * BATCHES_OF_A_SPLIT + family
