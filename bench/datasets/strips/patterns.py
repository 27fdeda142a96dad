"""Which of a strip's ten tiles hold a mark."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench.core.sequences import PERIODS, TILES, every_pattern, period_of

MOST_MARKS = 8
"""In a periodic pattern: four tiles in every five."""


def periodic(rng: Generator, count: int) -> NDArray[np.bool_]:
    """A run of marks and a gap, repeated. Period, run length and phase are each drawn evenly."""
    period = rng.choice(PERIODS, (count, 1))
    run, phase = rng.integers(1, period), rng.integers(0, period)
    return (np.arange(TILES) + phase) % period < run


def aperiodic_like(rng: Generator, patterns: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each pattern, any one that has as many marks and no period."""
    candidates = every_pattern()
    candidates = candidates[period_of(candidates) == 0]
    counts = patterns.sum(axis=1)
    drawn = np.empty_like(patterns)
    for count in np.unique(counts):
        rows = counts == count
        drawn[rows] = rng.choice(candidates[candidates.sum(axis=1) == count], rows.sum())
    return drawn
