"""Whether a model's settings are the suite's own recipe, which puts its row in the closed division."""

from typing import Any

from pydantic_core import to_jsonable_python

from bench.cards.models import ModelCard
from bench.cards.recipes import RATE
from bench.cards.suites import SuiteCard
from bench.running.harness_settings import screen_settings
from bench.running.planning.settings import Derive, Settings, follows_recipe
from bench.tasks.registry import task_part


def departures(
    card: ModelCard, settings: Settings, suite: SuiteCard, profile: str, derive: Derive
) -> dict[str, Any] | None:
    """The model's values of the shared settings in which it leaves the recipe.

    None for a model that trains in a way of its own, of which the settings say too little.
    """
    if not follows_recipe(card):
        return None
    schema = task_part(suite.task, "recipe")
    given = {key: value for key, value in suite.settings_for(profile).items() if key in schema.model_fields}
    recipe = schema.model_validate(given)
    shared = recipe.model_dump(mode="json")
    shared |= to_jsonable_python(derive(shared, list(given)))
    own, free = settings.recorded, {*recipe.left_to_card(), RATE}
    differing = {key: own[key] for key in shared if key not in free and own[key] != shared[key]}
    differing |= screen_settings(suite.task, own)
    rates = suite.learning_rates(profile)
    return differing | ({RATE: own[RATE]} if rates and own[RATE] not in rates else {})
