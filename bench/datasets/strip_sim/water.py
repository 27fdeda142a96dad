"""Cooling water, which looks like damage and is none. It is never labelled."""

import numpy as np
from numpy.random import Generator

from bench.datasets.strip_sim.fields import Field, bell, smooth, step
from bench.datasets.strip_sim.stamps import axes, corner, press


def drop(rng: Generator) -> Field:
    """A dark spot, often with the lamp's glint in it."""
    radius = rng.uniform(1.5, 4.5)
    along, across = axes(3 * radius, 2 * radius)
    distance = np.hypot(along / rng.uniform(1, 1.5), across)
    glint = max(rng.uniform(-0.5, 1.6), 0) * bell(distance, 0.3 * radius)
    return rng.uniform(0.08, 0.3) * (glint - step(radius - distance, 2))


def rain_line(rng: Generator) -> Field:
    """The track of a drop that falls past the camera."""
    length = rng.uniform(40, 260)
    along, across = axes(length, 4, rng.normal(0, 5))
    flicker = 1 + smooth(rng, along.shape, 14, 14, 0.3)
    track = bell(across, rng.uniform(0.6, 1.1)) * step(length / 2 - np.abs(along) - 8, 24) * flicker
    return rng.uniform(0.04, 0.11) * float(rng.choice((-1, 1), p=(0.7, 0.3))) * track


def sprinkle(rng: Generator, surface: Field, wetness: float) -> None:
    """Adds water in place. At a wetness of 1 a megapixel gets 10 drops and 3 rain lines."""
    for draw, per_megapixel in ((drop, 10), (rain_line, 3)):
        for _ in range(rng.poisson(wetness * per_megapixel * surface.size / 2**20)):
            stamp = draw(rng)
            press(surface, stamp, *corner(stamp, *rng.uniform(0, surface.shape)))
