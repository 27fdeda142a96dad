"""Defects as long as a frame or longer. Each is drawn at any strength, and scaled when placed."""

import numpy as np
from numpy.random import Generator

from bench.datasets.strip_sim.fields import Field, bell, displaced, smooth, step

SCRATCH_PATCH = 64
WELD_PATCH = 72


def grooves(rng: Generator, across: Field, width: float, count: int) -> Field:
    """A row for each of some bright lines that fill `width`, with a dark side: its brightness at `across`."""
    side = across - width * np.r_[-0.5, 0.5, rng.uniform(-0.35, 0.35, count - 2)][:, None]
    return bell(side, rng.uniform(0.9, 1.8, (count, 1))) - 0.4 * bell(side - 3, 1.0)


def long_scratch(rng: Generator, length: int) -> Field:
    """Straight, bright grooves that a stuck guide cuts, side by side, until the strip frees itself."""
    count = int(rng.integers(3, 6))
    profiles = grooves(rng, np.arange(SCRATCH_PATCH) - SCRATCH_PATCH / 2, rng.uniform(12, 24), count)
    # Bounded, so that no stretch of a labelled scratch fades from sight.
    depths = np.hstack([smooth(rng, (length, 1), 120, 1, 0.2) for _ in range(count)]).clip(-0.25, 0.3) + 1
    depths *= rng.uniform(0.8, 1, count) * (1 + smooth(rng, (length, 1), 12, 1, 0.12))
    rows = np.arange(length, dtype=np.float32)[:, None]
    depths *= step(np.minimum(rows, length - rows) - 10, 20)
    drift = rng.uniform(-8, 8) * (2 * rows / length - 1) + smooth(rng, (length, 1), 700, 1, 1.5).clip(-3, 3)
    return displaced(np.tanh(depths @ profiles.astype(np.float32)), 0, drift)


def weld(rng: Generator, width: int) -> Field:
    """The seam that joins two strips: a rippled bead between dark, heat-tinted bands, from edge to edge."""
    half = rng.uniform(11, 22)
    along = np.arange(WELD_PATCH, dtype=np.float32)[:, None] - WELD_PATCH / 2
    tint = step(half - np.abs(along), 5) * (1 + smooth(rng, (1, width), 1, 150, 0.15).clip(-0.3, 0.3))
    bead = bell(along, half * rng.uniform(0.2, 0.35))
    ripples = smooth(rng, (WELD_PATCH, width), 10, 5, 0.5).clip(-0.6, 0.6)
    seam = bead * (rng.uniform(0.7, 1.3) + ripples) - 0.7 * tint
    skew = rng.uniform(-2, 2) * np.linspace(-1, 1, width, dtype=np.float32)
    return displaced(seam, skew + smooth(rng, (1, width), 1, 60, 0.4), 0)
