"""Ranks that show ties."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, ndtr

from bench.leaderboard.statistics import (
    ALPHA,
    NO_TRAINING,
    Estimate,
    SeedNoise,
    between_folds,
    compare,
    pooled_noise,
    rest_on_folds,
)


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
    """Every pair is compared, and the pairs share one 5% chance of a false claim.

    A row whose training noise is unknown beats no row, and no row beats it.
    """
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
    noises = [estimate.training for estimate in estimates]
    board = max([pooled_noise(noises), *(one for one in noises if one.borrowed)], key=lambda one: one.freedom)
    if rest_on_folds(estimates):
        noises, board = _apart_from_board(estimates)
    factor = tukey_factor(len(noises), max(board.freedom, 1))

    def excess(noise: SeedNoise) -> float:
        if noise == NO_TRAINING:
            return 0.0
        if not (noise.known or board.known):
            return np.inf
        return max(noise.excess(factor, tail), board.excess(factor, tail)) / noise.seeds

    excesses = np.array(list(map(excess, noises)))
    return np.sqrt(excesses[:, None] + excesses)


def _apart_from_board(estimates: Sequence[Estimate]) -> tuple[list[SeedNoise], SeedNoise]:
    """Each row's noise between folds, less what a fold does to all rows, and their mean: a two-way ANOVA."""
    count = len(estimates)
    contrasts = (np.eye(count) - 1 / count) * np.sqrt(count / (count - 1))
    noises = [between_folds(estimates, contrast.tolist()) for contrast in contrasts]
    spread, luck = np.mean([(one.spread, one.luck) for one in noises], axis=0).tolist()
    return noises, SeedNoise(spread, 1, (count - 1) * noises[0].freedom, luck)


@cache
def tukey_factor(rows: int, freedom: int) -> float:
    """The standard errors that the widest gap among equal rows stays within, 19 times in 20.

    That is the studentized range over the root of 2. scipy.stats has it too, but costs a report two seconds.
    """
    levels = (np.arange(1000) + 0.5) / 1000
    lowest, widths = np.linspace(-7, 7, 281), np.linspace(0, 12, 241)
    within = np.exp(-(lowest**2) / 2) * (ndtr(lowest + widths[:, None]) - ndtr(lowest)) ** (rows - 1)
    range_below = within.sum(axis=1) / within[-1].sum()
    factors, deviations = np.geomspace(1, 200, 400), np.sqrt(chdtri(freedom, levels) / freedom)
    covered = np.interp(np.sqrt(2) * np.outer(factors, deviations), widths, range_below).mean(axis=1)
    return float(np.interp(1 - ALPHA, covered, factors))
