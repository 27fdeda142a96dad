"""What a model's seeds have in common: its settings, its revision and the user's own source."""

from pydantic import BaseModel

from bench.cards.models import ModelCard
from bench.core.hashing import hash_file, hash_value
from bench.running.planning.imports import adapter_identity
from bench.running.planning.settings import Settings
from bench.running.planning.user_sources import user_sources


class TrainingRecipe(BaseModel):
    """Our own source and the libraries' versions are left out: `revision` says when they matter."""

    adapter: str
    revision: int
    settings: str
    source: str

    @property
    def hash(self) -> str:
        return hash_value(self.model_dump())


def own_source(card: ModelCard) -> str:
    """Unlike a recipe's `source`, it is the same whatever the settings name."""
    files = user_sources(card, ())
    return hash_value(sorted(map(hash_file, files))) if files else ""


def make_recipe(card: ModelCard, settings: Settings) -> TrainingRecipe:
    return TrainingRecipe(
        adapter=adapter_identity(card.adapter),
        revision=card.revision,
        settings=hash_value(settings.fingerprint()),
        source=hash_value(sorted(map(hash_file, user_sources(card, settings.texts())))),
    )
