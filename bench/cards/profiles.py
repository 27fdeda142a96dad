"""The budgets that a suite can run at."""

from collections.abc import Iterable

from bench.core.errors import unknown

PROFILES = ("smoke", "quick", "standard", "paper")


def check_profiles(names: Iterable[str]) -> None:
    """For a card's validator, where pydantic expects a ValueError."""
    for name in names:
        if name not in PROFILES:
            raise ValueError(str(unknown("profile", name, PROFILES)))
