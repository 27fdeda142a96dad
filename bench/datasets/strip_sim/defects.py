"""The five classes of short defect that do not recur. Each is drawn at any strength, and scaled when placed.

Inclusion, oxide scale and scratch follow crops of X-SDD and NEU-DET. Neither set holds the two defects of
flatness, which are drawn as the shading that such a shape would give.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bench.datasets.strip_sim.fields import Field, bell, blurred, smooth, step
from bench.datasets.strip_sim.stamps import axes, oval


def elastic_deformation(rng: Generator) -> Field:
    """A smooth buckle: one slope faces the lamp and the other is in shade."""
    length = rng.uniform(48, 120)
    width = length * rng.uniform(0.7, 1.3)
    along, across = axes(length, width, rng.uniform(-15, 15) + rng.choice((0, 180)))
    inside = oval(along, across, length, width) + smooth(rng, along.shape, 22, 22, 0.06)
    slope = np.tanh(5 * along / length + smooth(rng, along.shape, 30, 24, 0.35))
    sheen = 1 + smooth(rng, along.shape, 30, 4, 0.1)
    return slope * sheen * blurred(step(inside - 0.1, 0.3), 2)


def wave(rng: Generator) -> Field:
    """Ripples whose crests lie nearly straight across the strip."""
    length = rng.uniform(64, 150)
    width = float(np.clip(length * rng.uniform(0.55, 1.2), 48, 150))
    along, across = axes(length, width, rng.uniform(-5, 5))
    bowed = along + across**2 * rng.uniform(-1, 1) / 800 + smooth(rng, along.shape, 20, 28, 1.5)
    ripples = np.sin(2 * np.pi * bowed / rng.uniform(14, 24) + rng.uniform(0, 2 * np.pi))
    height = 1 + smooth(rng, along.shape, 14, 24, 0.25)
    inside = oval(along, across, length, width, 4) + smooth(rng, along.shape, 10, 30, 0.05)
    return height * ripples * step(inside - 0.08, 0.25)


def inclusion(rng: Generator) -> Field:
    """A dark sliver drawn out by rolling, torn open to bright metal here and there."""
    length = rng.uniform(48, 140)
    width = max(length / rng.uniform(2.8, 4.6), 15)
    along, across = axes(length, width * 1.2, rng.uniform(-2, 2))
    across = across + smooth(rng, along.shape, 22, 30, 0.05 * width)
    inside = oval(along, across, length, width) + smooth(rng, along.shape, 9, 2, 0.06)
    fibres = smooth(rng, along.shape, 14, 2, 0.08)
    # A fixed share of the core is torn, since that is what tells an inclusion from oil.
    weakness = smooth(rng, along.shape, 3, 3)
    torn = step(weakness - np.quantile(weakness[inside > 0.45], 0.9), 0.7) * step(inside - 0.4, 0.2)
    return step(inside, 0.2) * (fibres - 0.5 + rng.uniform(0.65, 0.9) * torn)


def oxide_scale(rng: Generator) -> Field:
    """A patch of dark flakes."""
    length = rng.uniform(50, 150)
    width = np.clip(length * rng.uniform(0.45, 1.0), 36, 120)
    along, across = axes(length, width)
    inside = oval(along, across, length, width, 3) + smooth(rng, along.shape, 18, 10, 0.08)
    size = rng.uniform(2.5, 4.5)
    cover = smooth(rng, along.shape, size * rng.uniform(1.4, 3), size) + smooth(rng, along.shape, 26, 10, 0.6)
    flakes = step(cover + 0.8 * inside - rng.uniform(0, 0.5), 0.6)
    return -step(inside, 0.1) * (
        0.06 + flakes * (rng.uniform(0.28, 0.42) + smooth(rng, along.shape, 9, 9, 0.04))
    )


def scratch(rng: Generator) -> Field:
    """A few parallel grooves of bare, bright metal, nearly along the strip."""
    length = rng.uniform(56, 150)
    width = max(length / rng.uniform(6, 9), 10)
    along, across = axes(length, width + 6, rng.uniform(4, 9) * rng.choice((-1, 1)))
    grooves = np.zeros_like(along)
    for offset in np.r_[-0.5, 0.5, rng.uniform(-0.4, 0.4, rng.integers(1, 5))] * width:
        reach = step(length * rng.uniform(0.4, 0.5) - np.abs(along), 12)
        side = across - offset
        groove = bell(side, rng.uniform(0.8, 1.8)) - 0.4 * bell(side - 3, 1.0)
        grooves += rng.uniform(0.5, 1) * reach * groove * (1 + smooth(rng, along.shape, 12, 3, 0.25))
    return np.tanh(grooves)


DEFECTS: dict[str, Callable[[Generator], Field]] = {
    draw.__name__: draw for draw in (elastic_deformation, wave, inclusion, oxide_scale, scratch)
}
