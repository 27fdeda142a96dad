"""A mill's table of rolls, and which of them prints at a given period."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.core.errors import BadInput
from bench.core.tables import InputTable, read_table
from bench.periods.series import Range, Series


def _in_millimetres(*headings: str) -> tuple[str, ...]:
    return tuple(heading + unit for heading in headings for unit in ("", "_mm", "_in_mm"))


COLUMNS = {
    "name": ("roll", "roll_name", "roll_id", "roll_no", "stand", "position", "id"),
    "diameter": _in_millimetres(
        "diameter", "roll_diameter", "work_roll_diameter", "dia", "diam", "Ø", "⌀", "d"
    ),
    "exit_thickness": _in_millimetres(
        "exit_thickness",
        "exit_gauge",
        "thickness_out",
        "outgoing_thickness",
        "strip_thickness",
        "thickness",
        "gauge",
    ),
}
SMALLEST_ROLL_MM, LARGEST_ROLL_MM = 5, 5000
TOLERANCE = 0.01
"""For wear, and for the errors of the period and the thicknesses."""


class Roll(NamedTuple):
    name: str
    diameter_mm: float
    elongation: float
    """How many times as long the stands after it make the strip."""

    def slip(self, period_mm: float) -> float:
        """The forward slip at which it would print at this period."""
        return period_mm / (math.pi * self.diameter_mm * self.elongation) - 1


def read_rolls(path: Path, thickness: float | None = None) -> list[Roll]:
    """From a CSV or a workbook. `thickness` is the strip's at the camera; by default the table's thinnest."""
    table = read_table(path, COLUMNS, {"stand": ()})
    if not len(table):
        raise BadInput(f"{path} lists no rolls.")
    names = [
        " ".join(filter(None, pair)) for pair in zip(table.text("stand"), table.text("name"), strict=True)
    ]
    diameters = table.numbers("diameter").tolist()
    for row, (name, diameter) in enumerate(zip(names, diameters, strict=True)):
        if not name:
            raise BadInput(f"{table.where(row)}: the roll has no name.")
        if not SMALLEST_ROLL_MM <= diameter <= LARGEST_ROLL_MM:
            raise BadInput(
                f"{table.where(row)}: a diameter must be from {SMALLEST_ROLL_MM} to {LARGEST_ROLL_MM:,} mm, "
                f"not {diameter:g}. Is it in millimetres?"
            )
    exits = _exit_thicknesses(table)
    final = thickness or min(exits)
    # A roll that leaves the strip thinner than the camera sees it comes after the camera.
    rolls = [
        Roll(name, diameter, max(own / final, 1.0) if own < math.inf else 1.0)
        for name, diameter, own in zip(names, diameters, exits, strict=True)
        if own >= final * (1 - TOLERANCE)
    ]
    if not rolls:
        raise BadInput(f"Every roll in {path} leaves the strip thinner than --thickness {final:g}.")
    return rolls


def _exit_thicknesses(table: InputTable) -> list[float]:
    """A blank, read as infinite, is for a roll after the last stand, which leaves the strip as it is."""
    exits = table.numbers("exit_thickness", blank=math.inf)
    thinnest = int(np.argmin(exits))
    for row, own in enumerate(exits.tolist()):
        if own <= 0:
            raise BadInput(f"{table.where(row)}: the exit thickness must be above 0, not {own:g}.")
        if own == math.inf and (row < thinnest or np.isfinite(exits[row:]).any()):
            raise BadInput(
                f"{table.where(row)}: the exit thickness is blank. "
                "Only rolls at the end of the table, after the last stand, may have none."
            )
    return exits.tolist()


def describe(series: Series, rolls: Sequence[Roll], slip: Range) -> dict[str, Any]:
    """The series as JSON. Given rolls, it lists those that fit it, the likeliest first, or else the nearest.

    The likeliest is the one whose slip would be closest to the middle of `slip`.
    """
    if not rolls:
        return series.as_json(slip)
    ranked = sorted(rolls, key=lambda roll: abs(roll.slip(series.period_mm) - sum(slip) / 2))
    ranked = ranked if series.is_roll else []
    fitting = [
        roll for roll in ranked if slip[0] - TOLERANCE <= roll.slip(series.period_mm) <= slip[1] + TOLERANCE
    ]

    def entry(roll: Roll) -> dict[str, Any]:
        return {
            "name": roll.name,
            "diameter_mm": roll.diameter_mm,
            "slip": round(roll.slip(series.period_mm), 4),
        }

    return series.as_json(slip, fitting[0].elongation if fitting else 1.0) | {
        "likely_roll": fitting[0].name if fitting else None,
        "rolls": list(map(entry, fitting)),
        "nearest_roll": entry(ranked[0]) if ranked else None,
    }
