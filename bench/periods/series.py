"""A series of marks, and what may have made it."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from bench.periods.lanes import Indices
from bench.periods.search import USUAL_SLIP

Cause = Literal["roll", "camera", "long_defect"]
Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Series:
    period_mm: float
    across_mm: float
    start_mm: float
    end_mm: float
    members: Indices
    """Indices into the marks that were given, in order along the strip."""
    p_value: float
    """An upper bound on the chance that clutter gives so regular a series anywhere among those marks."""
    cause: Cause = "roll"

    @property
    def is_roll(self) -> bool:
        return self.cause == "roll"

    @property
    def roll_diameter_mm(self) -> float:
        """If the strip did not slip, and was not drawn out after that roll."""
        return self.period_mm / math.pi

    def diameter_range_mm(self, slip: Range = USUAL_SLIP, elongation: float = 1.0) -> Range:
        """The diameters that give this period, if later stands make the strip `elongation` times as long."""
        diameter = self.roll_diameter_mm / elongation
        return diameter / (1 + slip[1]), diameter / (1 + slip[0])

    def diameter_text(self) -> str:
        return range_text(self.diameter_range_mm())

    @property
    def turns(self) -> int:
        """The marks that there would be if none were missed."""
        return max(round((self.end_mm - self.start_mm) / self.period_mm) + 1, len(self.members))

    def as_json(self, slip: Range = USUAL_SLIP, elongation: float = 1.0) -> dict[str, Any]:
        """The arguments are those of `diameter_range_mm`. Only a roll's series has diameters."""
        lengths = ("period_mm", "across_mm", "start_mm", "end_mm")
        diameters = [round(end, 2) for end in self.diameter_range_mm(slip, elongation)]
        return {name: round(getattr(self, name), 2) for name in lengths} | {
            "cause": self.cause,
            "roll_diameter_mm": round(self.roll_diameter_mm, 2) if self.is_roll else None,
            "roll_diameter_range_mm": diameters if self.is_roll else None,
            "marks": len(self.members),
            "turns": self.turns,
            "p_value": float(f"{self.p_value:.2g}"),
        }


def range_text(millimetres: Range) -> str:
    return "-".join(dict.fromkeys(f"{end:.0f}" for end in millimetres))
