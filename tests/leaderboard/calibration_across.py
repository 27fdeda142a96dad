"""How often the statistics across data sets are wrong, on simulated scores whose true means are known.

python -m tests.leaderboard.calibration_across [TRIALS]

A score is the model's skill, plus how well the data set suits the model, plus the noise of one test set and
one seed, all in points. The true mean rank is the model's mean over 200,000 such data sets.
"""

import sys
from typing import NamedTuple

import numpy as np

from bench.leaderboard.across import mean_gain, win_rates
from bench.leaderboard.statistics import Comparison

SUITS, NOISE = 2.0, 1.5


class Field(NamedTuple):
    skills: tuple[float, ...]
    datasets: int = 5
    missing: float = 0.0
    """The share of the runs that were not made."""

    def scores(self, rng, count):
        """Some data sets spread the models out twice as far as others."""
        shape = len(self.skills), count
        luck = rng.normal(0, SUITS, shape) + rng.normal(0, NOISE, shape)
        return (np.array(self.skills)[:, None] + luck) * rng.uniform(0.7, 1.4, count)


SPREAD = tuple(np.linspace(0, 12, 12))
FIELDS = {
    "12 models over 12 points, 5 data sets": Field(SPREAD),
    "the same, a fifth of the runs missing": Field(SPREAD, missing=0.2),
    "the same, 3 data sets": Field(SPREAD, 3),
    "the same, 10 data sets": Field(SPREAD, 10),
    "12 models over 30 points": Field(tuple(np.linspace(0, 30, 12))),
    "12 equal models": Field((0,) * 12),
    "4 models over 6 points": Field((0, 2, 4, 6)),
    "2 models 2 points apart": Field((0, 2)),
}


def rank_coverage(field, trials):
    """For each model, the share of its intervals that hold its true mean rank; and their mean width."""
    rng, models = np.random.default_rng(0), len(field.skills)
    truth = 1 + (-field.scores(rng, 200_000)).argsort(axis=0).argsort(axis=0).mean(axis=1)
    bounds = []
    while len(bounds) < trials:
        scores = field.scores(rng, field.datasets)
        scores[rng.random(scores.shape) < field.missing] = np.nan
        if np.isfinite(scores).any(axis=1).all():
            bounds.append([rate.mean_rank(models)[1:] for rate in win_rates(scores)])
    low, high = np.array(bounds, float).T
    covered = (low <= truth[:, None]) & (truth[:, None] <= high)
    return covered.sum(axis=1) / np.isfinite(low).sum(axis=1), np.nanmean(high - low)


def false_claims(trials, datasets):
    """The share of claims across data sets that get a verdict between equal models, with one seed each."""
    rng, own = np.random.default_rng(1), 1.96 * np.sqrt(2)  # The test set's noise is one point a side.
    verdicts = [
        mean_gain([Comparison(gain, gain - own, gain + own, None, None, "") for gain in gains]).verdict
        for _ in range(trials)
        for gains in np.diff(Field((0, 0)).scores(rng, datasets), axis=0)
    ]
    return np.mean([verdict != "tie" for verdict in verdicts])


def main(trials=1000):
    print("Coverage of the 95% interval of a mean rank: all models (the least, the most); width in places")
    for name, field in FIELDS.items():
        covered, width = rank_coverage(field, trials)
        print(f"  {name}: {covered.mean():.1%} ({covered.min():.1%}, {covered.max():.1%}); {width:.1f}")
    for datasets in 3, 5:
        print(
            f"False verdicts on a claim across {datasets} data sets: {false_claims(5 * trials, datasets):.1%}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
