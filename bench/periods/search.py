"""What counts as a series. Light enough for the command line's help."""

import math
from dataclasses import dataclass

from bench.core.errors import BadInput


@dataclass(frozen=True)
class Search:
    shortest_mm: float = 50.0
    longest_mm: float = 30_000.0
    lane_mm: float = 25.0
    """How far to the side of the last marks the next may lie."""
    level: float = 0.01
    """The largest p-value of a series that is reported."""

    def __post_init__(self) -> None:
        if not 0 < self.shortest_mm < self.longest_mm:
            raise BadInput(
                f"The shortest period ({self.shortest_mm:g} mm) must be above 0 "
                f"and below the longest ({self.longest_mm:g} mm)."
            )
        if not 1 <= self.lane_mm <= 10_000:
            raise BadInput(f"The lane must be from 1 to 10,000 mm, not {self.lane_mm:g}.")
        if not 0 < self.level < math.inf:
            raise BadInput(f"The significance level must be above 0, not {self.level:g}.")
