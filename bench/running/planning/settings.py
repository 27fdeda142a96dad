"""From a suite, a card and `--set` to the settings that one model runs with."""

import json
import os
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from bench.cards.models import ModelCard, layered
from bench.cards.suites import SuiteCard
from bench.cards.toml import describe_invalid
from bench.core.errors import BadInput, explain, unknown
from bench.core.hashing import hash_file
from bench.running.harness_settings import USUAL, checked_harness_settings, for_adapter, harness_keys
from bench.running.planning.imports import import_class
from bench.tasks.registry import task_named, task_part

WITHOUT_EFFECT = {"checkpoint_seconds"}
"""These change no result, so changing them neither starts a new run nor marks its row."""
Derive = Callable[[Mapping[str, Any], Sequence[str]], Mapping[str, Any]]
"""From all settings, and the keys that were set (the winning last), to the values that the data decides."""


class Settings(BaseModel):
    values: dict[str, Any]
    """What the adapter gets. Files are named by absolute paths."""
    recorded: dict[str, Any]
    """The same and the harness's own, with files named as the card or the user named them."""
    overrides: dict[str, Any] = {}
    derived: dict[str, Any] = {}
    """The values that follow from the data."""

    def files(self) -> dict[str, Path]:
        return {key: Path(value) for key, value in self.values.items() if _is_absolute_file(value)}

    def texts(self) -> Iterator[str]:
        """Also those inside lists and tables."""
        waiting = list(self.values.values())
        while waiting:
            value = waiting.pop()
            if isinstance(value, str):
                yield value
            elif isinstance(value, dict | list):
                waiting += value.values() if isinstance(value, dict) else value

    def fingerprint(self) -> dict[str, Any]:
        """What decides the weights: the adapter's own settings, and a file's content, not its place."""
        effective = {key: self.recorded[key] for key in self.values if key not in WITHOUT_EFFECT}
        return effective | {key: hash_file(path) for key, path in self.files().items()}


def share_out(overrides: Mapping[str, Any], cards: Sequence[ModelCard]) -> dict[str, dict[str, Any]]:
    """Each model's overrides: the plain keys that it knows, then those that name it."""
    known = {card.name: setting_names(card) for card in cards} if overrides else {}
    shares: dict[str, dict[str, Any]] = {card.name: {} for card in cards}
    for target in sorted(overrides, key=lambda target: "." in target):
        model, _, key = target.rpartition(".")
        if model and model not in known:
            raise BadInput(f"--set {target}: {unknown('model of this run', model, known)}")
        models = [model] if model else list(known)
        takers = [name for name in models if key in known[name]]
        if not takers:
            raise unknown("setting", key, set().union(*(known[name] for name in models)))
        for name in takers:
            shares[name][key] = overrides[target]
    return shares


def setting_names(card: ModelCard) -> set[str]:
    schema = _schema(card)
    own = set(schema.model_fields) if schema else card.setting_names()
    return own | harness_keys(card.task)


def resolve(
    card: ModelCard,
    suite: SuiteCard,
    profile: str,
    overrides: Mapping[str, Any],
    derive: Derive | None = None,
) -> Settings:
    own = card.settings_for(profile, suite.name)
    # To a model with a loop of its own, the recipe's `steps` or `backbone` might mean something else.
    shared = suite.settings_for(profile, with_recipe=follows_recipe(card))
    return resolve_over(shared, card, own, overrides, derive)


def follows_recipe(card: ModelCard) -> bool:
    """Whether its settings include all of those that the task's closed division shares."""
    schema = _schema(card)
    return bool(
        schema and task_named(card.task).recipe and issubclass(schema, task_part(card.task, "recipe"))
    )


def resolve_over(
    shared: Mapping[str, Any],
    card: ModelCard,
    own: Mapping[str, Any],
    overrides: Mapping[str, Any],
    derive: Derive | None = None,
) -> Settings:
    """Of the `shared` settings, the model gets those that it knows and does not set itself."""
    declines: Callable[[Mapping[str, Any]], set[str]] = getattr(_schema(card), "declines", lambda _: set())
    declined = declines({**own, **overrides})
    names = setting_names(card) - declined
    given = layered({key: value for key, value in shared.items() if key in names}, own)
    if not card.settings_schema:
        _check_kinds(card, given, overrides)
    settings = validate(card, given, overrides, derive)
    if declined != declines(own):
        return settings  # They choose the backbone, even where they equal a default, as `native` does.
    try:
        usual = USUAL | validate(card, given, {}, derive).recorded
        changed = {key: value for key, value in settings.overrides.items() if value != usual.get(key)}
        if changed != settings.overrides:
            # The data decides one setting by another, so a usual value may need saying beside a changed one.
            needed = {key: value for key, value in overrides.items() if key in {*changed, *WITHOUT_EFFECT}}
            if validate(card, given, needed, derive).values != settings.values:
                return settings
    except BadInput:
        return settings  # The card needs these overrides.
    return settings.model_copy(update={"overrides": changed})


def validate(
    card: ModelCard, given: Mapping[str, Any], overrides: Mapping[str, Any], derive: Derive | None = None
) -> Settings:
    written = to_jsonable_python(layered(given, overrides))
    values = anchored(for_adapter(card.task, written), overrides, card)
    of_harness = checked_harness_settings(
        card.name, {key: written[key] for key in written if key not in values}
    )
    if checked := _checked(card, values):
        values = checked.model_dump(mode="json")
    derived = to_jsonable_python(derive(values, list(written))) if derive else {}
    values |= derived
    try:
        json.dumps([written, values], allow_nan=False)
    except ValueError:
        raise BadInput(f"{card.name}: every number in the settings must be finite.") from None
    recorded = {
        key: written.get(key, Path(value).name) if _is_absolute(value) else value
        for key, value in values.items()
    } | of_harness
    values = for_adapter(card.task, values)
    changed = {key: recorded[key] for key in overrides if key in recorded and key not in WITHOUT_EFFECT}
    return Settings(values=values, recorded=recorded, overrides=changed, derived=derived)


def anchored(values: Mapping[str, Any], overridden: Container[str], card: ModelCard) -> dict[str, Any]:
    """A file that the card names is beside the card. One that `--set` names is where the user is."""
    return {
        key: _anchor(value, Path.cwd() if key in overridden else card.folder) for key, value in values.items()
    }


def fetch(card: ModelCard, settings: Settings) -> None:
    """Downloads the weights that the settings name, so that no job starts without them."""
    checked = _checked(card, settings.values)
    if checked and hasattr(checked, "fetch"):
        checked.fetch()


def _schema(card: ModelCard) -> type[BaseModel] | None:
    if not card.settings_schema:
        return None
    try:
        schema = import_class(card.settings_schema, card.folder)
    except Exception as error:
        reason = explain(error) or f"{type(error).__name__}: {error}"
        raise BadInput(f"{card.name}: its schema cannot be imported. {reason}") from None
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        raise BadInput(f"{card.name}: its schema, {card.settings_schema}, is not a pydantic model.")
    return schema


def _checked(card: ModelCard, values: Mapping[str, Any]) -> BaseModel | None:
    schema = _schema(card)
    if schema is None:
        return None
    try:
        return schema.model_validate(values, context={"folder": card.folder})
    except ValidationError as error:
        raise BadInput(
            f"Settings of {card.name}: {describe_invalid(error, set(schema.model_fields))}"
        ) from None


def _check_kinds(card: ModelCard, given: Mapping[str, Any], overrides: Mapping[str, Any]) -> None:
    """Without a schema, the card's own values show what each key takes."""
    for key, value in overrides.items():
        if key in given and value is not None and _kind(value) != _kind(given[key]):
            raise BadInput(f"Settings of {card.name}: '{key}' takes {_kind(given[key])}, not {value!r}.")


def _kind(value: object) -> str:
    kinds: dict[Any, str] = {
        bool: "true or false",
        (int, float): "a number",
        (list, tuple): "a list",
        dict: "a table",
    }
    return next((name for types, name in kinds.items() if isinstance(value, types)), "text")


def _anchor(value: Any, folder: Path) -> Any:
    if isinstance(value, str) and Path(value).suffix:
        path = folder / Path(value).expanduser()
        if _is_absolute_file(str(path)):
            return str(path)
    return value


def _is_absolute(value: object) -> bool:
    return isinstance(value, str) and Path(value).is_absolute()


def _is_absolute_file(value: Any) -> bool:
    # Unlike pathlib's, this one is simply false for text that is too long to be a path.
    return _is_absolute(value) and os.path.isfile(value)  # noqa: PTH113
