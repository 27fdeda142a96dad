"""The budgets that a suite can run at."""

from typing import Annotated, Any

from pydantic import AfterValidator

from bench.core.errors import unknown

PROFILES = ("smoke", "quick", "standard", "paper")


def _known(profiles: dict[str, Any]) -> dict[str, Any]:
    for name in profiles:
        if name not in PROFILES:
            raise ValueError(str(unknown("profile", name, PROFILES)))
    return profiles


ByProfile = Annotated[dict[str, dict[str, Any]], AfterValidator(_known)]
"""A card's settings for each profile."""
