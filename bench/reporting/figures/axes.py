"""An axis of a plot: its range, its round ticks, and where a value lies on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

MOST_STEPS = 5
FINE_LOG_RANGE = 300


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    log: bool = False

    def place(self, values: ArrayLike) -> NDArray[np.floating]:
        """In percent of the axis' length."""
        scale = np.log if self.log else np.asarray
        return (
            100 * (scale(np.asarray(values, float)) - scale(self.low)) / (scale(self.high) - scale(self.low))
        )


def percent_axis(title: str) -> Axis:
    return Axis(title, 0, 100, _labelled(range(0, 101, 25)))


def linear_axis(title: str, low: float, high: float) -> Axis:
    high = high if high > low else low + 1
    power = math.floor(math.log10((high - low) / MOST_STEPS))
    step = next(size for size in _round_numbers(power, power + 1) if (high - low) / size <= MOST_STEPS)
    ticks = range(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(title, low, high, _labelled([step * tick for tick in ticks]))


def log_axis(title: str, low: float, high: float) -> Axis:
    numbers = _round_numbers(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    ticks = numbers if high / low < FINE_LOG_RANGE else numbers[::3]
    return Axis(title, low, high, _labelled([tick for tick in ticks if low <= tick <= high]), log=True)


def _round_numbers(first_power: int, last_power: int) -> list[float]:
    return [digit * 10.0**power for power in range(first_power, last_power + 1) for digit in (1, 2, 5)]


def _labelled(ticks: Sequence[float]) -> list[tuple[float, str]]:
    return [(tick, f"{tick:,g}") for tick in ticks]
