"""Suite cards: the data, the models and the scoring rule of one benchmark."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from bench.cards.models import layered
from bench.cards.profiles import ByProfile
from bench.cards.recipes import recipe_card
from bench.cards.toml import read_card
from bench.core.errors import BadInput, unknown
from bench.core.folders import PACKAGE
from bench.core.text import name_key
from bench.tasks.registry import DEFAULT_TASK, TaskName

MEGAPIXEL = 1024 * 1024


class SuiteCard(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    title: str
    description: str = ""
    task: TaskName = DEFAULT_TASK
    dataset: str | None = None
    """Absent when the data always comes from `--data`."""
    simulator: Literal["strip_sim"] | None = None
    """Stands in when the data set is absent."""
    models: list[str] = Field(min_length=1)
    variants: list[str] = []
    """Training sets. Each model is trained on each."""
    focus_class: str | None = None
    extra_ious: list[Annotated[float, Field(gt=0, lt=1)]] = []
    max_detections: int = Field(default=100, gt=0)
    """For each started megapixel of the largest frame."""
    settings: dict[str, Any] = {}
    profiles: ByProfile = {}

    def settings_for(self, profile: str, with_recipe: bool = True) -> dict[str, Any]:
        """The suite's own settings, over the task's recipe. No suite lengthens `smoke` by accident."""
        recipe = recipe_card(self.task).settings_for(profile) if with_recipe else {}
        brief = recipe_card(self.task).profiles.get(profile, {}) if profile == "smoke" else {}
        return layered(recipe, self.settings, brief, self.profiles.get(profile, {}))

    def learning_rates(self, profile: str) -> list[float]:
        return recipe_card(self.task).learning_rates.get(profile, [])

    def focus_among(self, classes: Iterable[str]) -> str | None:
        """The class that the suite is about, as the data spells it."""
        return next((name for name in classes if name_key(name) == name_key(self.focus_class or "")), None)

    def detection_cap(self, pixels: int) -> int:
        return self.max_detections * max(1, math.ceil(pixels / MEGAPIXEL))


def suite_cards() -> dict[str, SuiteCard]:
    return {name: read_card(path, SuiteCard, name=name) for name, path in _built_in().items()}


def suite_card(name_or_file: str) -> SuiteCard:
    built_in = _built_in()
    path = built_in.get(name_or_file) or Path(name_or_file).expanduser()
    if path.is_file():
        return read_card(path, SuiteCard, name=path.stem)
    if path.suffix.lower() == ".toml":
        raise BadInput(f"The suite file {name_or_file} does not exist.")
    raise unknown("suite", name_or_file, built_in)


def _built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted((PACKAGE / "suites").glob("*.toml"))}
