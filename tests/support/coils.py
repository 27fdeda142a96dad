"""Marks along made-up coils, for the period finder's tests and benchmark."""

import numpy as np

WIDTH_MM = 1500


def series(
    rng, period, turns, lane=700.0, start=0.0, missed=0.3, jitter=0.01, slips=False, scatter=2.0, drift=20.0
):
    """Rows of (along, across). With `slips`, each turn's error adds to those before it."""
    errors = rng.normal(0, jitter * period, turns)
    along = start + period * (rng.random() + np.arange(turns)) + (errors.cumsum() if slips else errors)
    sway = drift * np.sin(2 * np.pi * (along / (100 * period) + rng.random()))
    return np.column_stack([along, lane + sway + rng.normal(0, scatter, turns)])[rng.random(turns) >= missed]


def clutter(rng, count, length, lanes=(0, WIDTH_MM)):
    return np.column_stack([rng.uniform(0, length, count), rng.uniform(*lanes, count)])


def bursts(rng, count, length):
    """Clutter in patches of about ten marks, as one long scratch or a patch of scale gives."""
    centres = clutter(rng, count // 10 + 1, length)
    sizes = np.column_stack([10 ** rng.uniform(0.5, 3.3, len(centres)), rng.uniform(1, 15, len(centres))])
    patch = rng.integers(len(centres), size=count)
    return centres[patch] + sizes[patch] * rng.normal(size=(count, 2))
