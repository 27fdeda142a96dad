"""Joining tiles into strips. Each positive has a negative that is built in the same way."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench.core.sequences import TILES, Strips
from bench.datasets.strips import patterns
from bench.datasets.strips.pool import FAMILY, Pool


def compose(rng: Generator, pool: Pool, count: int, marked_negatives: float) -> Strips:
    """Positives and negatives take turns.

    The share `marked_negatives` of the negatives hold as many marks as their positive, without a period.
    The others hold none: the family's backgrounds take the marks' places, so that tiles that look
    alike recur in them just as they do in a positive.
    """
    pairs = count // 2
    places = np.repeat(patterns.periodic(rng, pairs), 2, axis=0)
    labels = np.arange(2 * pairs) % 2 == 0
    scattered = ~labels & (rng.random(2 * pairs) < marked_negatives)
    places[scattered] = patterns.aperiodic_like(rng, places[scattered])
    has_marks = labels | scattered

    families = np.repeat(np.arange(pairs) % len(pool.batches), 2)
    members = rng.permuted(np.tile(np.arange(FAMILY), (2 * pairs, 1)), axis=1)
    in_turn = np.take_along_axis(members, places.cumsum(axis=1) - 1, axis=1)
    recurring = _tile_index(families[:, None], in_turn, has_marks[:, None])
    layout = np.where(places, recurring, _fillers(rng, families, len(pool.batches)))
    return Strips(pool.tiles, layout, labels, pool.batches[families], places & has_marks[:, None])


def _fillers(rng: Generator, families: NDArray[np.int64], available: int) -> NDArray[np.int64]:
    """For each strip, backgrounds of ten different families, none of them its own."""
    offsets = np.array([rng.choice(available - 1, TILES, replace=False) for _ in families]) + 1
    others = (families[:, None] + offsets) % available
    return _tile_index(others, rng.integers(0, FAMILY, others.shape), np.array(False))


def _tile_index(
    family: NDArray[np.int64], member: NDArray[np.int64], marked: NDArray[np.bool_]
) -> NDArray[np.int64]:
    return 2 * FAMILY * family + np.where(marked, 0, FAMILY) + member
