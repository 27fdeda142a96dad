"""Ranks that show ties."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.leaderboard.statistics import ALPHA, Estimate, Training, compare, paired_margin

# The draws' skew and bias never carry an interval across zero from this far beyond its plain margin.
CLEAR_LEAD = 1.5
MOST_CLOSE_CALLS = 5000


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
    if count == 1:
        return [Rank(1, 1)]
    alpha = ALPHA / (count * (count - 1) / 2)
    draws = np.array([estimate.draws for estimate in estimates], np.float64)
    covariance = np.cov(draws[:, np.isfinite(draws).all(axis=0)])
    variance = covariance.diagonal()
    errors = np.sqrt(np.maximum(variance[:, None] + variance - 2 * covariance, estimates[0].least_error ** 2))
    noise = np.array([estimate.training for estimate in estimates]).T
    margin = paired_margin(estimates[0], errors, Training(*noise[:, :, None]), Training(*noise), alpha / 2)
    values = np.array([estimate.value for estimate in estimates])
    lead = (values[:, None] - values) / margin
    beats = lead > 1
    # Close calls get the full comparison, so that a board of two agrees with `bench compare`.
    close = np.argwhere((lead > 1 / CLEAR_LEAD) & (lead < CLEAR_LEAD))
    if len(close) <= MOST_CLOSE_CALLS:
        for first, second in close:
            beats[first, second] = compare(estimates[first], estimates[second], alpha).verdict == "better"
    return [
        Rank(1 + int(above), count - int(below))
        for above, below in zip(beats.sum(axis=0), beats.sum(axis=1), strict=True)
    ]
