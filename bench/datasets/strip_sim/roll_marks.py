"""The five common shapes of roll mark, (a) to (e) in section 4.3 of Luo et al.

A mark is relief under slanting light, so most have a dark side and a bright one.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bench.datasets.strip_sim.fields import Field, bell, blurred, smooth, step
from bench.datasets.strip_sim.stamps import axes


def _either_way(rng: Generator, least: float, most: float) -> float:
    return rng.uniform(least, most) * rng.choice((-1, 1))


def _groove(across: Field, width: float, glint: float) -> Field:
    return glint * bell(across - 1.9 * width, width) - bell(across, width)


def _taper(along: Field, length: float) -> Field:
    return np.sqrt(np.clip(1 - (2 * along / length) ** 4, 0, 1))


def round_bead(rng: Generator) -> Field:
    radius = rng.uniform(5, 8)
    along, across = axes(2 * radius, 2 * radius, rng.uniform(0, 360))
    distance = np.hypot(along * rng.uniform(0.85, 1.15), across)
    return step(radius - distance, 2.5) * np.clip(1.3 * along / radius - 0.4, -1, 0.7)


def narrow_trail(rng: Generator) -> Field:
    length = rng.uniform(30, 42)
    along, across = axes(length, 14, _either_way(rng, 4, 22))
    across = across + _either_way(rng, 0, 2.5) * (2 * along / length) ** 2
    width = rng.uniform(1.5, 2.1)
    flanks = 0.3 * bell(across + 2.1 * width, width)
    return (_groove(across, width, rng.uniform(0.5, 0.8)) + flanks) * _taper(along, length)


def broken_cluster(rng: Generator) -> Field:
    length, width = rng.uniform(20, 32), rng.uniform(8, 14)
    along, across = axes(length, width + 6, rng.uniform(0, 180))
    along, across = (axis + smooth(rng, axis.shape, 4, 4, 1.0) for axis in (along, across))
    relief = np.zeros_like(along)
    for index, centre in enumerate(np.linspace(-0.4, 0.4, rng.integers(3, 6)) * length):
        side = (-1) ** index * rng.uniform(0.15, 0.5) * width
        dent = _groove(along - centre, rng.uniform(1.6, 2.3), 0.6) * bell(across - side, rng.uniform(2, 3))
        relief += rng.uniform(0.75, 1) * dent
    return relief


def concave_line(rng: Generator) -> Field:
    length = rng.uniform(14, 24)
    along, across = axes(length, 12, _either_way(rng, 25, 80))
    across = across + _either_way(rng, 1, 3) * (2 * along / length) ** 2
    return _groove(across, rng.uniform(1.1, 1.5), rng.uniform(0.6, 0.9)) * _taper(along, length)


def inclined_blur(rng: Generator) -> Field:
    length = rng.uniform(32, 44)
    along, across = axes(length, 20, _either_way(rng, 25, 65))
    relief = _groove(across, rng.uniform(2.4, 3.4), rng.uniform(0.45, 0.8)) * _taper(along, length)
    return blurred(relief, 1.5)


# Wide shapes are shallower and thin ones deeper, so that none is far easier to see than the rest.
SHAPES: tuple[tuple[Callable[[Generator], Field], float], ...] = (
    (round_bead, 1.0),
    (narrow_trail, 1.0),
    (broken_cluster, 1.1),
    (concave_line, 1.25),
    (inclined_blur, 0.75),
)


def imprint(rng: Generator, shape: int) -> Field:
    """What one damaged spot prints on every turn of its roll, at a contrast of about 1."""
    draw, depth = SHAPES[shape % len(SHAPES)]
    relief = draw(rng)
    return relief * (depth * rng.uniform(0.85, 1.15) / np.abs(relief).max())


def repeat(rng: Generator, relief: Field, contrast: float, variation: float) -> Field:
    """One turn's print: the same shape, pressed unevenly and with its own strength."""
    # Bounded, so that no labelled mark is invisible and none is glaring.
    strength = contrast * np.exp(variation * np.clip(rng.normal(), -2, 1.5))
    return np.maximum(relief * (1 + smooth(rng, relief.shape, 6, 6, 0.15)) * float(strength), -0.9)
