"""Ranks that show ties."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from bench.leaderboard.statistics import ALPHA, Estimate, SeedNoise, compare

# With this many degrees of freedom, the board's training noise is known well enough to lend to one-seed rows.
FREEDOM_TO_LEND = 4


class Rank(NamedTuple):
    """The places that a row could hold."""

    best: int
    """One more than the rows that beat it beyond noise."""
    worst: int

    @property
    def tied(self) -> bool:
        return self.best != self.worst

    def __str__(self) -> str:
        return f"{self.best}\N{EN DASH}{self.worst}" if self.tied else str(self.best)


def rank(estimates: Sequence[Estimate]) -> list[Rank]:
    """Every pair is compared, and the pairs share one 5% chance of a false claim (Bonferroni)."""
    count = len(estimates)
    if count <= 2:
        beats = np.array(
            [[compare(one, other).verdict == "better" for other in estimates] for one in estimates]
        )
    else:
        tail = ALPHA / (count * (count - 1))
        values = np.array([estimate.value for estimate in estimates])
        beats = values[:, None] - values > np.hypot(_sampling(estimates, tail), _training(estimates, tail))
    return [
        Rank(1 + int(above), count - int(below))
        for above, below in zip(beats.sum(axis=0), beats.sum(axis=1), strict=True)
    ]


def _sampling(estimates: Sequence[Estimate], tail: float) -> NDArray[np.floating]:
    """From the draws' covariance, since these tails lie beyond their percentiles."""
    draws = np.array([estimate.draws for estimate in estimates], np.float64)
    covariance = np.cov(draws[:, np.isfinite(draws).all(axis=0)])
    paired = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
    return estimates[0].sampling_factor(tail) * np.sqrt(np.maximum(paired, estimates[0].least_error ** 2))


def _training(estimates: Sequence[Estimate], tail: float) -> NDArray[np.floating]:
    """Three seeds say too little for tails like these, so a row is at least as noisy as the whole board."""
    trainings = [estimate.training for estimate in estimates]
    spreads, seeds, freedoms, lucks = np.array(trainings).T
    freedom = int(freedoms.sum())
    shares = freedoms / max(freedom, 1)
    board = SeedNoise(shares @ spreads, 1, freedom, shares @ lucks)
    # With little freedom only a few rows have seeds, and the far tail of t would tie them with everything.
    factor = max(stdtrit(max(freedom, FREEDOM_TO_LEND), 1 - tail), stdtrit(max(freedom, 1), 1 - ALPHA / 2))
    excess = np.maximum([one.excess(factor, tail) for one in trainings], board.excess(factor, tail)) / seeds
    known = (seeds[:, None] > 1) | (seeds > 1) | (freedom >= FREEDOM_TO_LEND)
    return np.sqrt(known * (excess[:, None] + excess))
