"""A task's recipe: how every model of the closed division is trained, unless a suite says otherwise."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveFloat

from bench.cards.models import layered
from bench.cards.profiles import ByProfile
from bench.cards.toml import read_card
from bench.tasks.registry import task_named

RATE = "learning_rate"
"""The one shared setting that is always left to the card."""


class RecipeCard(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    learning_rates: dict[str, list[PositiveFloat]] = {}
    """For each profile, the rates among which a card chooses. Without a list, it may take any."""
    settings: dict[str, Any] = {}
    profiles: ByProfile = {}

    def settings_for(self, profile: str) -> dict[str, Any]:
        return layered(self.settings, self.profiles.get(profile, {}))


@cache
def recipe_card(task: str) -> RecipeCard:
    """The recipe.toml beside the task's class."""
    path = Path(sys.modules[type(task_named(task)).__module__].__file__ or "").with_name("recipe.toml")
    return read_card(path, RecipeCard) if path.is_file() else RecipeCard()
