"""Things on sound steel that resemble a class of defect. None is labelled.

Each lacks something that its defect always has, or has something that it never has. Roll marks have their
look-alikes in `water`.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bench.datasets.strip_sim.fields import Field, bell, blurred, smooth, step
from bench.datasets.strip_sim.long_defects import grooves
from bench.datasets.strip_sim.stamps import axes, oval

LONG_TRICKLE_SHARE = 0.25


def steam(rng: Generator) -> Field:
    """Like a buckle, but a bright, billowing puff, whose shadow falls to one side."""
    length = rng.uniform(48, 110)
    width = length * rng.uniform(0.6, 1.0)
    along, across = axes(length, 1.5 * width, rng.uniform(-30, 30) + rng.choice((0, 180)))
    billows = smooth(rng, along.shape, 14, 14, 0.08)
    puff, shadow = (
        step(oval(along, across - side * width, length, width) + billows - 0.25, 0.5) for side in (-0.2, 0.2)
    )
    return blurred(puff * (1 + 2 * billows) - rng.uniform(0.5, 0.9) * shadow, 2)


def puddle(rng: Generator) -> Field:
    """Like a wave, but the ripples on a film of water are arcs around the place where a drop fell."""
    length = rng.uniform(60, 130)
    width = np.clip(length * rng.uniform(0.7, 1.2), 60, 140)
    along, across = axes(length, width, rng.uniform(-25, 25) + rng.choice((0, 180)))
    radius = np.hypot(along + length * rng.uniform(0.4, 0.75), across)
    ripples = np.sin(2 * np.pi * radius / rng.uniform(11, 20) + rng.uniform(0, 2 * np.pi))
    inside = oval(along, across, length, width, 3) + smooth(rng, along.shape, 20, 20, 0.05)
    return ripples * (1 + smooth(rng, along.shape, 20, 20, 0.2)) * step(inside - 0.1, 0.3)


def oil(rng: Generator) -> Field:
    """Like an inclusion, but with a smooth outline, and one soft glint in place of specks of metal."""
    length = rng.uniform(48, 140)
    width = max(length / rng.uniform(3, 4.6), 15)
    along, across = axes(length, 1.3 * width, rng.uniform(-2, 2) + rng.choice((0, 180)))
    across = across + smooth(rng, along.shape, 22, 30, 0.05 * width)
    widening = 1 + rng.uniform(0.1, 0.3) * np.clip(2 * along / length, -1, 1)
    inside = oval(along, across / widening, length, width)
    glint = bell(along - rng.uniform(0, 0.2) * length, 0.07 * length) * bell(across, rng.uniform(1, 1.6))
    return step(inside, 0.2) * (smooth(rng, along.shape, 14, 2, 0.16) - 1 + rng.uniform(1.0, 1.7) * glint)


def spray(rng: Generator) -> Field:
    """Like scale, but its spots are smooth ovals that never join."""
    length = rng.uniform(50, 140)
    width = np.clip(length * rng.uniform(0.5, 1.0), 36, 120)
    along, across = axes(length, width)
    pitch = rng.uniform(6.5, 9)
    # One drop somewhere in each cell of a turned grid.
    turned = (along / rng.uniform(1.3, 1.9) + 1j * across) * np.complex64(
        np.exp(1j * rng.uniform(0, np.pi)) / pitch
    )
    cells = np.floor(turned.real).astype(int) % 32, np.floor(turned.imag).astype(int) % 32
    radius = rng.uniform(0.24, 0.46, (32, 32))
    centre = 0.5 + (0.5 - radius) * rng.uniform(-1, 1, (2, 32, 32))
    distance = np.hypot(turned.real % 1 - centre[0][cells], turned.imag % 1 - centre[1][cells])
    drops = step(pitch * (radius[cells] - distance), 1.5) * (rng.random((32, 32)) < 0.85)[cells]
    inside = oval(along, across, length, width, 3) + smooth(rng, along.shape, 18, 10, 0.08)
    return -(0.18 + drops) * step(inside, 0.1)


def trickle(rng: Generator) -> Field:
    """Like a scratch, short or long, but running water winds from side to side, and a groove never does."""
    long = rng.random() < LONG_TRICKLE_SHARE
    length = rng.uniform(320, 1000) if long else rng.uniform(70, 150)
    width = rng.uniform(12, 22) if long else max(length / rng.uniform(6, 9), 10)
    along, across = axes(length, width + 8, 0 if long else rng.uniform(4, 9) * rng.choice((-1, 1)))
    turns = 2 * np.pi * along / rng.uniform(36, 56) + smooth(rng, (len(along), 1), 70, 1, 0.5)
    across = across + rng.uniform(1.2, 2.0) * np.sin(turns + rng.uniform(0, 2 * np.pi))
    # The threads of water all wind alike, so one profile serves every row.
    profile = np.arange(-20, 20, 0.5)
    threads = np.tanh(rng.uniform(0.6, 1, 4) @ grooves(rng, profile, width, 4))
    return np.interp(across, profile, threads) * step(length / 2 - np.abs(along) - 4, 12)


def flicker(rng: Generator, width: int) -> Field:
    """Like a weld, but the lamps dip for whole rows: the band is level, and its middle has no ripples."""
    half = rng.uniform(11, 22)
    along = np.arange(-32, 33, dtype=np.float32)[:, None]
    recovery = rng.uniform(0.7, 1.3) * bell(
        along - half * rng.uniform(-0.2, 0.2), half * rng.uniform(0.2, 0.35)
    )
    lamps = 1 + smooth(rng, (1, width), 1, 150, 0.15).clip(-0.3, 0.3)
    return recovery - 0.7 * step(half - np.abs(along), 5) * lamps


LOOK_ALIKES: dict[str, Callable[[Generator], Field]] = {
    "scratch": trickle,
    "elastic_deformation": steam,
    "wave": puddle,
    "inclusion": oil,
    "oxide_scale": spray,
}
"""For each class of short defect. The longest comes first, while there is room."""
