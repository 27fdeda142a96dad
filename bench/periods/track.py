"""A track predicts where a roll will print next, and bets on it.

Each turn of the roll, it looks at its lane for half a period either side of the prediction. Marks there
that are clutter are as likely anywhere in that stretch, however many they are and however they crowd into
the lane. So the `payoff` below averages at most 1, and by Ville's inequality the running product of payoffs
ever reaches x with a chance of at most 1/x. No estimate of the clutter's density is needed.

The arithmetic takes floats, for one track, or arrays, for many at once.
"""

from typing import Any, NamedTuple

Values = Any

PRINT_CHANCE = 0.7
EMPTY_WEIGHT = 0.05
"""An imagined mark in every stretch, on which no bet is made. Marks at the lane's rim count less than it."""
FIRST_JITTER, LEAST_JITTER_MM = 0.006, 0.5
"""The first is a share of the period."""
FIRST_SCATTER, LEAST_SCATTER = 0.25, 0.08
"""Sideways, as shares of the lane's reach."""
SLIP, STRETCH = 0.25, 0.0002
"""What each turn adds to the variance of the position and of the period, in units of the jitter's."""
SIDEWAYS_GAIN, DRIFT_GAIN, DRIFT_KEPT = 0.45, 0.08, 0.97
MEMORY = 0.97
PEAK_DENSITY = 0.375


def closeness(squared_deviations: Values) -> Values:
    """Student's t with four degrees of freedom, over its `PEAK_DENSITY`."""
    base = 1 + squared_deviations / 4
    return 1 / (base * base * base**0.5)


class Track(NamedTuple):
    """A Kalman filter of position and period that also learns how much its marks jitter."""

    along: Values
    across: Values
    period: Values
    drift: Values
    """Sideways, in a turn."""
    along_variance: Values
    covariance: Values
    period_variance: Values
    """These three are in units of `jitter`."""
    jitter: Values
    scatter: Values
    """Variances along and across the strip, in square millimetres."""
    seen: Values

    @classmethod
    def start(cls, along: Values, across: Values, period: Values, reach: float) -> Track:
        """From two marks a period apart, the second at `along`."""
        one = period * 0 + 1
        jitter, scatter = (FIRST_JITTER * period) ** 2, one * (FIRST_SCATTER * reach) ** 2
        return cls(along, across, period, 0 * one, one, one, 2 * one, jitter, scatter, 1.5 * one)

    def reversed(self) -> Track:
        return self._replace(period=-self.period, drift=-self.drift, covariance=-self.covariance)

    def turned(self, slip: float = SLIP) -> Track:
        along, across, period, drift, along_variance, covariance, period_variance, *noise = self
        return Track(
            along + period,
            across + drift,
            period,
            DRIFT_KEPT * drift,
            along_variance + 2 * covariance + period_variance + slip,
            covariance + period_variance,
            period_variance + STRETCH,
            *noise,
        )

    def spread(self, reach: float) -> tuple[Values, Values]:
        """The variances of the next mark's offsets from the prediction, along and across."""
        along = (self.jitter + LEAST_JITTER_MM**2) * (1 + self.along_variance)
        return along, self.scatter + (LEAST_SCATTER * reach) ** 2

    def payoff(self, weight: Values, near: Values, spread: Values) -> tuple[Values, Values]:
        """The turn's likelihood ratio, and the chance that the roll's mark was among those seen.

        `weight` is the sum of the marks' weights, and `near` the same sum with each times its `closeness`.
        """
        printed = PRINT_CHANCE * PEAK_DENSITY * abs(self.period) * near / spread**0.5
        total = EMPTY_WEIGHT + (1 - PRINT_CHANCE) * weight + printed
        return total / (EMPTY_WEIGHT + weight), printed / total

    def corrected(self, chance: Values, late: Values, aside: Values, reach: float) -> Track:
        """After a mark that lay `late` along and `aside` across from the prediction, and may be clutter."""
        along, across, period, drift, along_variance, covariance, period_variance, jitter, scatter, seen = (
            self
        )
        along_spread, across_spread = self.spread(reach)
        gain = chance / (1 + along_variance)
        seen = MEMORY * seen + chance + (1 - MEMORY)
        # The factors 5 / (4 + z^2) are those of Student's t: an outlier does not widen the track much.
        jitter_now = 5 * late**2 / (4 + late**2 / along_spread) / (1 + along_variance)
        scatter_now = 5 * aside**2 / (4 + aside**2 / across_spread)
        return Track(
            along + gain * along_variance * late,
            across + chance * SIDEWAYS_GAIN * aside,
            period + gain * covariance * late,
            drift + chance * DRIFT_GAIN * aside,
            along_variance - gain * along_variance**2,
            covariance - gain * along_variance * covariance,
            period_variance - gain * covariance**2,
            jitter + chance * (jitter_now - jitter) / seen,
            scatter + chance * (scatter_now - scatter) / seen,
            seen,
        )
