"""Small pieces of the simulated strip, from which the periodic suite composes its samples."""

import numpy as np
from numpy.random import Generator

from bench.core.images import Image
from bench.datasets.strip_sim import roll_marks
from bench.datasets.strip_sim.fields import Field, smooth
from bench.datasets.strip_sim.stamps import corner, press
from bench.datasets.strip_sim.surface import Finish, photograph, scale_cover, steel
from bench.datasets.strip_sim.water import sprinkle

VERSION = 1
"""Of the tiles alone, for the content hash of whatever is made from them. Raise it if their pixels change."""

# The periodic suite's own, so that calibrating the frames leaves its data as it is.
SEED = 0
MARK_CONTRAST = 0.35
MARK_VARIATION = 0.15


def background(rng: Generator, height: int, width: int, scale: float = 0.0) -> Image:
    """Steel without a mark, under scale from none (0) to heavy (1). Draw a strip whole to have no seams."""
    finish, shape = Finish.draw(rng), (height, width)
    surface = steel(rng, shape, finish)
    if scale > 0:
        surface *= scale_cover(rng, shape, scale)
    sprinkle(rng, surface, wetness=2.0)
    surface *= finish.brightness * (1 + smooth(rng, shape, 600, 300, 0.03))
    return photograph(rng, surface, finish)


def mark(rng: Generator, batch: int, contrast: float = MARK_CONTRAST) -> Field:
    """One print of a batch's mark, up to 70 pixels a side, as a share of brightness to add.

    The batch fixes the shape. `rng` gives each print its own strength and unevenness, so no two are equal.
    """
    relief = roll_marks.imprint(np.random.default_rng((SEED, batch)), batch)
    return roll_marks.repeat(rng, relief, contrast, MARK_VARIATION)


def with_mark(image: Image, stamp: Field, row: float, column: float) -> Image:
    """A copy of a grey image with a `mark` centred on a point."""
    surface = image[:, :, 0].astype(np.float32)
    press(surface, stamp, *corner(stamp, row, column))
    return surface.round().clip(0, 255).astype(np.uint8)[:, :, None]
