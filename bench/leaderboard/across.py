"""Statistics across data sets.

The data set is the unit here. Each has a test set and a training of its own, so the spread between them holds
both kinds of noise, even where every row has one seed. Tables have a row for each model and a column for
each data set, and NaN where the model was not run.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from bench.leaderboard.statistics import ALPHA, POWER, Comparison, verdict_of, wilson_margins

FEWEST_DATASETS = 3
TOO_FEW_DATASETS = f"A confidence interval across data sets needs {FEWEST_DATASETS} of them."
DRAWS = 1000
Table = NDArray[np.float64]


class WinRate(NamedTuple):
    """The share of its duels that a model wins. A duel is one rival on one data set, and a draw is half."""

    value: float
    low: float | None
    high: float | None

    def mean_rank(self, models: int) -> tuple[float, float | None, float | None]:
        """With its bounds. Where every model ran on every data set, it is the plain mean of the ranks."""

        def rank(rate: float) -> float:
            return models - (models - 1) * rate

        if self.low is None or self.high is None:
            return rank(self.value), None, None
        return rank(self.value), rank(self.high), rank(self.low)


def win_rates(scores: Table) -> list[WinRate]:
    """For each model, which must have met a rival. The intervals come from a bootstrap over data sets.

    Two models are compared only on the data sets that both ran on, and every rival weighs the same. So a
    model gains nothing by skipping a hard data set, or by running where the field is weak.
    """
    generator, rates = np.random.default_rng(0), []
    for place, own in enumerate(scores):
        gaps = own - np.delete(scores, place, axis=0)
        met = np.isfinite(gaps)
        duels = np.ix_(met.any(axis=1), met.any(axis=0))
        won, met = np.nan_to_num((np.sign(gaps[duels]) + 1) / 2), met[duels]
        rate, count = float(np.mean(won.sum(axis=1) / met.sum(axis=1))), met.shape[1]
        if count < FEWEST_DATASETS:
            rates.append(WinRate(rate, None, None))
            continue
        weights = generator.multinomial(count, np.full(count, 1 / count), DRAWS).T
        with np.errstate(invalid="ignore"):
            error = np.nanmean((won @ weights) / (met @ weights), axis=0).std()
        margins = wilson_margins(rate, np.full(2, error), stdtrit(count - 1, 1 - ALPHA / 2), np.inf)
        # Where every data set gave the same place, this share of further ones could still give the next.
        below, above = np.maximum(margins, (1 - (ALPHA / 2) ** (1 / count)) / len(met))
        rates.append(WinRate(rate, *np.clip([rate - below, rate + above], 0, 1).tolist()))
    return rates


def mean_gain(gains: Sequence[Comparison]) -> Comparison:
    """Of one comparison on each data set: a paired t interval, no narrower than their own intervals allow."""
    deltas, count = [gain.delta for gain in gains], len(gains)
    mean = float(np.mean(deltas))
    if count < FEWEST_DATASETS:
        return Comparison(mean, None, None, None, None, TOO_FEW_DATASETS)
    own = [(gain.high - gain.low) / 2 for gain in gains if gain.low is not None and gain.high is not None]
    error = np.std(deltas, ddof=1) / np.sqrt(count)
    margin = float(max(stdtrit(count - 1, 1 - ALPHA / 2) * error, np.linalg.norm(own) / count))
    smallest = margin * (1 + stdtrit(count - 1, POWER) / stdtrit(count - 1, 1 - ALPHA / 2))
    low, high = mean - margin, mean + margin
    return Comparison(mean, low, high, verdict_of(low, high), float(smallest), "")


def fair_means(values: Table) -> NDArray[np.floating]:
    """Each model's mean over all data sets, with its gaps filled from an additive fit of model and data set.

    A plain mean would flatter a model that skipped the hard data sets. NaN for a model without any value.
    """
    present = np.isfinite(values)
    models, datasets = np.nonzero(present)
    design = np.hstack([np.eye(values.shape[0])[models], np.eye(values.shape[1])[datasets]])
    effects = np.linalg.lstsq(design, values[present])[0]
    own, shared = np.split(effects, [len(values)])
    return np.where(present.any(axis=1), own + shared.sum() / max(int(present.any(axis=0).sum()), 1), np.nan)
