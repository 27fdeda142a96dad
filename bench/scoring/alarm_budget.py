"""Holding a detector to a budget of false alarms: thresholds from one part of the strip, checked on another.

Alarms are counted as a Poisson process, and intervals are widened where alarms cluster by coil
(quasi-Poisson). Lengths are in any one unit, such as kilometres or images, and budgets are per that unit.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, betaincinv, expit, gammaincinv, logit, ndtri, stdtrit

from bench.scoring.overlap import Indices

Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]

TAIL = 0.025
"""On each side of a 95% confidence interval."""
POWER = 0.9
"""Thresholds leave so much room below the budget that the check passes with this chance."""
FEWEST_COILS, STRETCHES = 4, 10
"""With fewer coils, clustering is measured between so many stretches of equal length."""
LEAST_SHARE = 1 / 3
SURE = 1e-7


class Estimate(NamedTuple):
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float

    def named(self, key: str) -> dict[str, float]:
        return {key: self.value, f"{key}_low": self.low, f"{key}_high": self.high}


class Strip(NamedTuple):
    """Frames in order, and the boxes on them that are no defect."""

    lengths: Floats
    coils: np.ndarray
    """These two are by frame, and the rest by box."""
    frame: Indices
    label: Indices
    score: Floats

    @property
    def length(self) -> float:
        return float(self.lengths.sum())

    def part(self, frames: Mask) -> Strip:
        rows, place = frames[self.frame], np.cumsum(frames) - 1
        boxes = place[self.frame[rows]], self.label[rows], self.score[rows]
        return Strip(self.lengths[frames], self.coils[frames], *boxes)

    def alarms(self, thresholds: Floats) -> Mask:
        return self.score >= thresholds[self.label]

    def rate(self, alarms: Mask) -> Estimate:
        """Of the chosen boxes, for each unit of length. Garwood's interval, on the effective count."""
        count, dispersion = int(alarms.sum()), self.dispersion(alarms)
        low = gammaincinv(count / dispersion, TAIL) if count else 0.0
        high = gammaincinv(count / dispersion + 1, 1 - TAIL)
        return Estimate(count / self.length, *(float(end * dispersion / self.length) for end in (low, high)))

    def dispersion(self, alarms: Mask | Indices) -> float:
        """How many times the variance of their count exceeds that of independent alarms."""
        _, cluster = np.unique(self.coils, return_inverse=True)
        if cluster.max() + 1 < FEWEST_COILS:
            cluster = np.arange(len(cluster)) * min(STRETCHES, len(cluster)) // len(cluster)
        lengths = np.bincount(cluster, self.lengths)
        counts = np.bincount(cluster[self.frame[alarms]], minlength=len(lengths))
        return _design_effect(counts, lengths, int(counts.sum()))


class Calibration(NamedTuple):
    thresholds: Floats
    """By label."""
    enough: bool
    """Whether both parts were long enough to leave the room that `POWER` asks for."""
    length_needed: float
    """Of both parts together, if these turn out too short."""


def setting_part(strip: Strip) -> Mask:
    """The frames that set the thresholds: whole coils where they divide evenly, else the first half."""
    _, coil = np.unique(strip.coils, return_inverse=True)
    lengths = np.bincount(coil, strip.lengths)
    sets, totals = np.zeros(len(lengths), bool), [0.0, 0.0]
    for index in np.argsort(-lengths, kind="stable").tolist():
        sets[index] = totals[1] < totals[0]
        totals[int(sets[index])] += lengths[index]
    if min(totals) >= LEAST_SHARE * strip.length:
        return sets[coil]
    return np.arange(len(coil)) < len(coil) // 2


def calibrate(start: Floats, setting: Strip, check_length: float, budget: float) -> Calibration:
    """Moves every class's threshold from `start` by one step in log-odds.

    One step for all keeps the classes in balance, and spends the few alarms that a budget allows on one
    unknown. A strip that is too short can only raise the thresholds.
    """
    margins, order, dispersion = _ranked(start, setting, budget)
    allowed = _allowed_alarms(setting.length / dispersion, check_length / dispersion, budget)
    silenced = order[int(max(allowed, 0) * dispersion) :]
    step = float(margins[silenced[0]] if len(silenced) else margins.min(initial=0))
    thresholds = _moved(start, max(step, 0) if allowed < 0 else step, setting, silenced)
    needed = length_needed(budget / dispersion, setting.length + check_length)
    return Calibration(thresholds, allowed >= 0, needed)


def loosest(start: Floats, strip: Strip, budget: float) -> Floats:
    """The lowest thresholds of that kind whose alarms the strip does not show to exceed the budget.

    `calibrate` leaves room that more strip would not need. What even these miss, no more strip would find.
    """
    margins, order, dispersion = _ranked(start, strip, budget)
    most = _last(
        lambda count: not count or gammaincinv(count / dispersion, TAIL) * dispersion <= budget * strip.length
    )
    return _moved(start, margins[order[most]] if most < len(order) else -math.inf, strip, order[most:])


def length_needed(budget: float, tried: float = 0) -> float:
    """The least strip, in two equal parts, that can set thresholds for the budget and show that they hold.

    If as much was `tried` in vain, it is twice that.
    """
    if not budget:
        return math.inf
    # The highest score of one part is exceeded m times or fewer in the other with the chance 1 - 2^-(m+1).
    tolerated = math.ceil(-math.log2(1 - POWER)) - 1
    least = _rounded_up(2 * float(gammaincinv(tolerated + 1, 1 - TAIL)) / budget)
    return least if least > tried else _rounded_up(2 * tried)


def within(rate: Estimate, budget: float, enough: bool = True) -> bool | None:
    """None if the interval holds the budget, or if there was not `enough` strip to set the thresholds."""
    if rate.high <= budget:
        return True
    return False if enough and rate.low > budget else None


def share(found: Mask, groups: np.ndarray) -> Estimate | None:
    """Clopper and Pearson's interval, on the effective count. None without any item."""
    if not len(found):
        return None
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    value = float(found.mean())
    effect = _design_effect(np.bincount(group, found), sizes, len(found) * value * (1 - value))
    hits, misses = found.sum() / effect, (~found).sum() / effect
    low = betaincinv(hits, misses + 1, TAIL) if hits else 0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses else 1
    return Estimate(value, float(low), float(high))


def _ranked(start: Floats, strip: Strip, budget: float) -> tuple[Floats, Indices, float]:
    """Each box's log-odds above its threshold, the boxes by those, and the dispersion of the highest."""
    margins = _log_odds(strip.score) - _log_odds(start)[strip.label]
    order = np.argsort(-margins, kind="stable")
    return margins, order, strip.dispersion(order[: int(min(budget * strip.length, len(order)))])


def _moved(start: Floats, step: float, strip: Strip, silenced: Indices) -> Floats:
    """By a step in log-odds, and above the `silenced` boxes whatever the rounding."""
    thresholds = np.array(expit(_log_odds(start) + step) if step else start, np.float32)
    just_above = np.nextafter(strip.score[silenced].astype(np.float32), np.float32(np.inf))
    np.maximum.at(thresholds, strip.label[silenced], just_above)
    return thresholds


def _design_effect(counts: np.ndarray, sizes: np.ndarray, independent_variance: float) -> float:
    """At least 1. The excess is uncertain where clusters are few, so it takes Student's quantile."""
    clusters = len(sizes)
    if clusters < 2 or not independent_variance:
        return 1.0
    variance = ((counts - counts.sum() * sizes / sizes.sum()) ** 2).sum() * clusters / (clusters - 1)
    caution = (stdtrit(max(clusters, FEWEST_COILS) - 1, 1 - TAIL) / ndtri(1 - TAIL)) ** 2
    return float(1 + max(variance / independent_variance - 1, 0) * caution)


def _allowed_alarms(setting_length: float, check_length: float, budget: float) -> int:
    """The most alarms on the setting part after which the check passes with the chance `POWER`, or -1.

    With k allowed there, the count on the other part is negative binomial, whatever the scores' distribution.
    """
    passing = _last(lambda count: gammaincinv(count + 1, 1 - TAIL) <= budget * check_length)
    setting_share = setting_length / (setting_length + check_length)
    return _last(lambda count: passing >= 0 and betainc(count + 1, passing + 1, setting_share) >= POWER)


def _last(holds: Callable[[int], bool]) -> int:
    """The largest count for which it holds, or -1."""
    return bisect_left(range(1 << 31), True, key=lambda count: not holds(count)) - 1


def _log_odds(scores: Floats) -> Floats:
    return logit(np.asarray(scores, np.float64).clip(SURE, 1 - SURE))


def _rounded_up(length: float) -> float:
    """To two digits."""
    unit = 10.0 ** (math.floor(math.log10(length)) - 1)
    return float(f"{math.ceil(length / unit - 1e-9) * unit:.2g}")
