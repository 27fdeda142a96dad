"""What counts as a series. Light enough for the command line's help."""

import math
from dataclasses import dataclass

from bench.core.errors import BadInput

USUAL_SLIP = (0.0, 0.08)
"""The least and the most forward slip: the share by which the strip outruns the surface of a roll."""
MOST_SLIP = 0.3


@dataclass(frozen=True)
class Search:
    shortest_mm: float = 50.0
    longest_mm: float = 30_000.0
    lane_mm: float = 25.0
    """How far to the side of the last marks the next may lie."""
    level: float = 0.01
    """The largest p-value of a series that is reported."""
    pairs: int = 60_000
    """Beyond this many pairs, or one a mark, pairs are sampled. A long series has many, and keeps some."""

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


def parse_slip(text: str) -> tuple[float, float]:
    """`2-5`, or `3`, in percent, as the least and the most share."""
    try:
        ends = [float(end.strip().removesuffix("%")) / 100 for end in text.split("-")]
    except ValueError:
        ends = []
    if not (1 <= len(ends) <= 2 and 0 <= ends[0] <= ends[-1] <= MOST_SLIP):
        raise BadInput(f"--slip takes percentages from 0 to {100 * MOST_SLIP:g}, as in 2-5, not '{text}'.")
    return ends[0], ends[-1]
