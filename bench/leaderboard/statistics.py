"""Intervals and paired comparisons that allow for the choice of test images and for training noise."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from bench.scoring.bootstrap import Bootstrapped, Floats

ALPHA = 0.05
POWER = 0.8
FEWEST_GROUPS = 6
TEST_SET_ONLY = "Test set only: with one seed, and no repeated seeds on the board, training noise is unknown."
BORROWED = "One seed: its training noise is taken from the rows with repeated seeds."
Z = ndtri(1 - ALPHA / 2)
Verdict = Literal["better", "worse", "tie"]


class SeedNoise(NamedTuple):
    """How much a score differs from seed to seed, as variances."""

    spread: float
    seeds: int
    freedom: int
    """The degrees of freedom behind the spread. With none, the noise is unknown."""
    luck: float = 0.0
    """The part of it that is each seed's luck on the test images, which the draws already show."""
    borrowed: bool = False
    """Taken from other rows, for a row of one seed."""

    @property
    def known(self) -> bool:
        return self.freedom > 0

    @property
    def variance(self) -> float:
        """The part that only more seeds can show."""
        return max(0.0, self.spread - self.luck)

    def lent(self) -> SeedNoise:
        """What a lone seed on the other side of a comparison is taken to have."""
        return self if self.borrowed else pooled_noise([self])

    def excess(self, factor: float, tail: float) -> float:
        """What one seed's noise adds to a squared margin, beyond the draws.

        The whole spread takes the t quantile `factor`. With the luck taken out first, seeds that agree by
        chance would leave nothing to widen, and three seeds against one would be wrong one time in eleven.
        """
        return max(0.0, factor**2 * self.spread - ndtri(tail) ** 2 * self.luck)

    def margin(self, tail: float) -> float:
        return np.sqrt(self.excess(stdtrit(max(self.freedom, 1), 1 - tail), tail) / self.seeds)

    def margin_against(self, other: SeedNoise, tail: float) -> float:
        """For a difference, by Welch's rule."""
        sides = [one for one in (self, other) if one.spread]
        if not sides:
            return 0.0
        spread = sum(one.spread / one.seeds for one in sides)
        welch = spread**2 / sum((one.spread / one.seeds) ** 2 / one.freedom for one in sides)
        # Borrowed noise may rest on the other side's very seeds, which must not count twice.
        freedom = min([welch, *(one.freedom for one in sides if one.borrowed)])
        return np.sqrt(sum(one.excess(stdtrit(freedom, 1 - tail), tail) / one.seeds for one in sides))


UNKNOWN_NOISE = SeedNoise(0.0, 1, 0)
NO_TRAINING = SeedNoise(0.0, 1, 1)
"""Of a model that came trained, and is the same under every seed."""


def pooled_noise(noises: Iterable[SeedNoise]) -> SeedNoise:
    """The pooled variance of rows with repeated seeds, for a row of one seed to borrow.

    A row whose seeds all gave the same result, as a fixed rule's do, says nothing of training.
    """
    lenders = [one for one in noises if one.seeds > 1 and (one.spread or one.luck)]
    if not lenders:
        return UNKNOWN_NOISE
    freedoms = [one.freedom for one in lenders]
    spread, luck = np.average([(one.spread, one.luck) for one in lenders], axis=0, weights=freedoms).tolist()
    return SeedNoise(spread, 1, sum(freedoms), luck, borrowed=True)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, averaged over seeds."""

    seeds: Sequence[Bootstrapped]
    pooled: SeedNoise | None = None
    """Stands in for what the seeds say of this score alone."""

    @cached_property
    def value(self) -> float:
        return float(np.mean([seed.value for seed in self.seeds]))

    @cached_property
    def draws(self) -> Floats:
        return np.mean([seed.draws for seed in self.seeds], axis=0)

    @cached_property
    def folds(self) -> list[Estimate]:
        """In a row of `--folds`: the score on each, averaged over seeds."""
        return [Estimate(seeds) for seeds in zip(*(seed.folds for seed in self.seeds), strict=True)]

    @cached_property
    def training(self) -> SeedNoise:
        if self.folds and not self.pooled:
            return between_folds([self], [1]) if len(self.seeds) == 1 else within_folds(self.folds)
        if self.pooled or len(self.seeds) == 1:
            return self.pooled or UNKNOWN_NOISE
        apart = np.array([seed.draws for seed in self.seeds]) - self.draws
        luck = apart[:, np.isfinite(self.draws)].var(axis=1).sum() / (len(self.seeds) - 1)
        spread = np.var([seed.value for seed in self.seeds], ddof=1)
        return SeedNoise(float(spread), len(self.seeds), len(self.seeds) - 1, float(luck))

    @property
    def groups(self) -> int:
        return self.seeds[0].groups

    @property
    def too_few_groups(self) -> str:
        """Why there is no interval, or nothing."""
        if self.groups >= FEWEST_GROUPS:
            return ""
        return f"Too few groups to bootstrap: this score rests on {self.groups}, and needs {FEWEST_GROUPS}."

    @property
    def least_error(self) -> float:
        return self.seeds[0].least_error

    def sampling_factor(self, tail: float) -> float:
        """Standard errors of the draws to a margin. Few groups make the draws too narrow, and unsteady."""
        groups = max(self.seeds[0].effective_groups, 2)
        return float(stdtrit(groups - 1, 1 - tail) * np.sqrt(groups / (groups - 1)))


def between_folds(estimates: Sequence[Estimate], factors: Sequence[float]) -> SeedNoise:
    """The noise of a weighted sum of rows, such as a difference, from how that sum varies between folds.

    Each fold has its own model, so K folds are K trainings. They also have different test images, whose
    luck cancels in a difference and is otherwise what the folds' own draws show.

    Half of that luck is taken out before the spread gets its t quantile. With none taken out, a 95% interval
    of a steady model covers 98% of the time, and with all, that of an unsteady one covers 91 to 93%.
    """
    count, shares = len(estimates[0].folds), _shares(estimates[0].folds)
    if count < 2:
        return UNKNOWN_NOISE
    values = np.array(factors) @ [[fold.value for fold in one.folds] for one in estimates]
    draws = np.tensordot(factors, [[fold.draws for fold in one.folds] for one in estimates], 1)
    spread = shares**2 @ (values - shares @ values) ** 2 * count / (count - 1)
    half_luck = float(shares**2 @ np.nanvar(draws, axis=1)) / 2
    return SeedNoise(max(0.0, float(spread) - half_luck), 1, count - 1, half_luck)


def within_folds(folds: Sequence[Estimate]) -> SeedNoise:
    """From repeated seeds: the pooled score is about the mean of the folds', whose noises are independent."""
    noises = [fold.training for fold in folds]
    spread, luck = (_shares(folds) ** 2 @ [(one.spread, one.luck) for one in noises]).tolist()
    return SeedNoise(spread, noises[0].seeds, sum(one.freedom for one in noises), luck)


def rest_on_folds(estimates: Sequence[Estimate]) -> bool:
    """Whether a comparison of these takes its training noise from `between_folds`, for lack of seeds."""
    return bool(estimates[0].folds) and any(len(one.seeds) == 1 for one in estimates)


def _shares(folds: Sequence[Estimate]) -> NDArray[np.floating]:
    items = np.array([fold.seeds[0].items for fold in folds])
    return items / items.sum()


class Interval(NamedTuple):
    value: float
    low: float | None
    high: float | None
    note: str
    """Why there are no bounds, or what they leave out. Else empty."""


class Comparison(NamedTuple):
    delta: float
    """The first minus the second."""
    low: float | None
    high: float | None
    verdict: Verdict | None
    """None if training noise is unknown, or the test set has too few groups."""
    smallest_difference: float | None
    """A true difference of this size would get a verdict four times in five."""
    note: str


def interval(estimate: Estimate) -> Interval:
    if estimate.too_few_groups:
        return Interval(estimate.value, None, None, estimate.too_few_groups)
    tail = ALPHA / 2
    centre, errors = _spread(estimate.draws, 0)
    sampling = wilson_margins(centre, errors, estimate.sampling_factor(tail), estimate.seeds[0].items)
    below, above = np.hypot(sampling, estimate.training.margin(tail))
    low, high = np.clip([centre - below, centre + above], 0, 1).tolist()
    note = _caveat(estimate.training)
    return Interval(estimate.value, min(low, estimate.value), max(high, estimate.value), note)


def compare(first: Estimate, second: Estimate, alpha: float = ALPHA) -> Comparison:
    """Paired: both are scored on the same draws, so the noise that they share cancels."""
    delta = first.value - second.value
    if first.too_few_groups:
        return Comparison(delta, None, None, None, None, first.too_few_groups)
    draws = first.draws - second.draws
    centre, errors = _spread(draws, first.least_error if np.nan_to_num(draws).any() else 0)
    one, two = (
        own.training if own.training.known else other.training.lent()
        for own, other in ((first, second), (second, first))
    )
    if rest_on_folds([first, second]):
        one, two = between_folds([first, second], [1, -1]), NO_TRAINING

    def margins(tail: float) -> NDArray[np.floating]:
        """Each source of noise keeps its own t quantile (Banerjee), which is safe with two or three seeds."""
        return np.hypot(first.sampling_factor(tail) * errors, one.margin_against(two, tail))

    below, above = margins(alpha / 2)
    low, high = min(centre - float(below), delta), max(centre + float(above), delta)
    smallest = float((below + above) / 2 + margins(1 - POWER).mean())
    verdict = verdict_of(low, high) if one.known and two.known else None
    return Comparison(delta, low, high, verdict, smallest, _caveat(one, two))


def verdict_of(low: float, high: float) -> Verdict:
    """Of a difference with this confidence interval."""
    return "better" if low > 0 else "worse" if high < 0 else "tie"


def _caveat(*noises: SeedNoise) -> str:
    if not all(noise.known for noise in noises):
        return TEST_SET_ONLY
    return BORROWED if any(noise.borrowed for noise in noises) else ""


def wilson_margins(
    centre: float, errors: NDArray[np.floating], factor: float, items: float
) -> NDArray[np.floating]:
    """Margins below and above, for as many independent trials as give these errors, and at most `items`.

    A lucky score has narrow draws, and a perfect one has none: Wilson's interval allows for both.
    """
    variance = centre * (1 - centre)
    reach = factor**2 * np.maximum(errors**2 / variance if variance > 0 else 0, 1 / items)
    half_width = np.sqrt(reach * variance + reach**2 / 4)
    return (half_width + np.array([-1, 1]) * reach * (0.5 - centre)) / (1 + reach)


def _spread(draws: Floats, least: float) -> tuple[float, NDArray[np.floating]]:
    """The draws' median, and the standard errors below and above it that give their 95% percentiles."""
    low, centre, high = np.quantile(draws[np.isfinite(draws)], [ALPHA / 2, 0.5, 1 - ALPHA / 2])
    return float(centre), np.maximum(np.array([centre - low, high - centre], float) / Z, least)
