"""Presents a leaderboard: one set of tables, as a page, Markdown, LaTeX, CSV, JSON or in the terminal."""

from typing import NamedTuple

FALSE_ALARMS_PER_IMAGE, FALSE_ALARMS_PER_KM = 0.1, 3.0


class Budget(NamedTuple):
    """The false alarms that a mill allows, where the user has named any."""

    per_image: float | None = None
    per_km: float | None = None


NO_BUDGET = Budget()
