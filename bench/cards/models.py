"""Model cards: the built-in ones, those of installed plug-ins, and those in ./adapters."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from bench.cards.profiles import ByProfile
from bench.cards.toml import read_card
from bench.core.errors import BadInput, explain, unknown
from bench.core.folders import shipped
from bench.tasks.registry import DEFAULT_TASK, TaskName

ENTRY_POINT_GROUP = "steel_bench.adapters"
BUILT_IN = "built-in"
OWN = "./adapters"
MOST_EXTENSIONS = 20


class ModelCard(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    folder: Path
    origin: str = BUILT_IN
    """`built-in`, `./adapters`, or the plug-in's name."""

    extends: str = ""
    """The card that gives whatever this one leaves out."""
    base: ModelCard | None = None

    title: str = ""
    task: TaskName = DEFAULT_TASK
    adapter: str = ""
    revision: int = Field(default=1, ge=1)
    """Raised when a change of code changes what the model learns, so that it is trained again."""
    settings_schema: str | None = Field(default=None, alias="schema")
    citation: str = ""
    licence: str = ""
    note: str = ""
    settings: dict[str, Any] = {}
    profiles: ByProfile = {}

    @field_validator("adapter", "settings_schema")
    @classmethod
    def _names_a_class(cls, reference: str | None) -> str | None:
        if reference is not None:
            module, _, name = reference.rpartition(":")
            if not module or not name.isidentifier():
                raise ValueError(f"write 'package.module:Class' or 'file.py:Class', not '{reference}'")
        return reference

    @field_validator("profiles")
    @classmethod
    def _suites_are_tables(cls, profiles: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for name, profile in profiles.items():
            suites = profile.get("suites", {})
            if not isinstance(suites, dict) or not all(isinstance(table, dict) for table in suites.values()):
                raise ValueError(f"a suite's settings go in a table, as [profiles.{name}.suites.neu_det]")
        return profiles

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for key in () if self.extends else ("title", "adapter"):
            if not getattr(self, key):
                raise ValueError(f"'{key}' is missing")
        return self

    @property
    def family(self) -> str:
        """The card at the root of `extends`."""
        return self.base.family if self.base else self.name

    def over(self, base: ModelCard) -> ModelCard:
        inherited = {key: getattr(base, key) for key in ("task", "adapter", "settings_schema", "licence")}
        defaults = _files_from(base.folder, self.folder, inherited)
        defaults |= {"title": self.name, "note": f"Extends {base.title}. {base.note}".strip()}
        unset = {key: value for key, value in defaults.items() if key not in self.model_fields_set}
        return self.model_copy(update=unset | {"base": base, "revision": base.revision + self.revision - 1})

    def settings_for(self, profile: str, suite: str) -> dict[str, Any]:
        """Whatever this card sets wins over its base, even over a value that the base has for one profile."""
        of_profile = dict(self.profiles.get(profile, {}))
        of_suite = of_profile.pop("suites", {}).get(suite, {})
        inherited = self._inherited(self.base.settings_for(profile, suite)) if self.base else {}
        return layered(inherited, self.settings, of_profile, of_suite)

    def _inherited(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return _files_from(self.base.folder if self.base else self.folder, self.folder, settings)

    def setting_names(self) -> set[str]:
        """Every key that the card sets, at any profile and for any suite."""
        return {key for layer in self._layers() for key in layer} - {"suites"}

    def gives(self, key: str, value: Any) -> bool:
        return any(key in layer and layer[key] == value for layer in self._layers())

    def _layers(self) -> Iterator[dict[str, Any]]:
        yield from map(self._inherited, self.base._layers() if self.base else ())
        yield self.settings
        for profile in self.profiles.values():
            yield from (profile, *profile.get("suites", {}).values())


def layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win. The keys come in the order in which they were last set."""
    merged: dict[str, Any] = {}
    for layer in layers:
        merged = {key: value for key, value in merged.items() if key not in layer} | dict(layer)
    return merged


def _files_from(theirs: Path, ours: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    """Files beside another card, named from this one's folder."""
    return {
        key: os.path.relpath(theirs / value, ours)
        if isinstance(value, str) and os.path.isfile(theirs / value.partition(":")[0])  # noqa: PTH113
        else value
        for key, value in values.items()
    }


@dataclass
class FoundModels:
    cards: dict[str, ModelCard] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)
    """Why a card or a plug-in could not be read, by its name."""

    def chosen(self, names: Iterable[str], task: str) -> list[ModelCard]:
        """Each once. `all` stands for every card of the task, so a broken card is an error, and no gap."""
        every = [*(name for name, card in self.cards.items() if card.task == task), *self.broken]
        spelt_out = (one for name in names for one in (every if name == "all" else [name]))
        return [self.named(name) for name in dict.fromkeys(spelt_out)]

    def named(self, name: str) -> ModelCard:
        if name in self.cards:
            return self.cards[name]
        if name in self.broken:
            raise BadInput(self.broken[name])
        raise unknown("model", name, self.cards.keys() | self.broken.keys())


def find_models() -> FoundModels:
    """Of two cards with one name, the working directory's wins, then a plug-in's."""
    found = FoundModels()
    for origin, folder in _card_folders(found.broken):
        waiting = {path.stem: path for path in sorted(folder.glob("[!.]*.toml"))}
        while waiting:
            _add(found, next(iter(waiting)), waiting, origin)
    return found


def _add(
    found: FoundModels, name: str, waiting: dict[str, Path], origin: str, below: tuple[str, ...] = ()
) -> None:
    """A card that extends its own name means the card that it replaces."""
    path = waiting.pop(name)
    try:
        card = read_card(path, ModelCard, name=name, base=None, folder=path.parent, origin=origin)
        if card.extends in below or len(below) > MOST_EXTENSIONS:
            raise BadInput(
                f"{path}: `extends` goes in a circle, or through more than {MOST_EXTENSIONS} cards."
            )
        if card.extends in waiting:
            _add(found, card.extends, waiting, origin, (*below, name))
        try:
            found.cards[name] = card.over(found.named(card.extends)) if card.extends else card
        except BadInput as error:
            raise BadInput(f"{path} extends '{card.extends}'. {error}") from None
    except (BadInput, OSError) as error:
        # Running the card that this one was meant to replace would give a wrong result.
        found.cards.pop(name, None)
        found.broken[name] = str(explain(error))


def model_card(name: str) -> ModelCard:
    return find_models().named(name)


def _card_folders(broken: dict[str, str]) -> Iterator[tuple[str, Path]]:
    built_in = shipped("adapters")
    yield BUILT_IN, built_in
    for plugin in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda plugin: plugin.name):
        try:
            folder = _package_folder(plugin)
        except Exception as error:  # Finding a subpackage runs its parents' code, which may raise anything.
            broken[plugin.name] = f"The plug-in '{plugin.name}' is broken: {error}"
        else:
            yield plugin.name, folder
    own = Path("adapters").resolve()
    if own != built_in:
        yield OWN, own


def _package_folder(plugin: EntryPoint) -> Path:
    """Found without importing the package, which may import a framework."""
    spec = find_spec(plugin.module)
    if spec is None or not spec.submodule_search_locations:
        raise ImportError(f"its entry point must name an installed package, and '{plugin.value}' is none.")
    return Path(next(iter(spec.submodule_search_locations)))
