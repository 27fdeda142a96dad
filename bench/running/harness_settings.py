"""The settings that every card of a task takes, and that change no training: `tta` and the screen's."""

from collections.abc import Mapping
from typing import Any

from bench.core.errors import BadInput
from bench.records.schema import SCREEN, SCREEN_RECALL, TTA
from bench.tasks.registry import task_named

USUAL = {TTA: False, SCREEN: False, SCREEN_RECALL: 0.95}


def harness_keys(task: str) -> set[str]:
    parts = task_named(task)
    return {*[TTA] * bool(parts.augmented), *[SCREEN, SCREEN_RECALL] * bool(parts.screened)}


def for_adapter(task: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings without the harness's own, so that no adapter applies them a second time."""
    own = harness_keys(task)
    return {key: value for key, value in settings.items() if key not in own}


def is_on(switch: str, task: str, settings: Mapping[str, Any]) -> bool:
    """Whether a run with these recorded settings has `tta`, or a `screen`."""
    return switch in harness_keys(task) and settings.get(switch) is True


def screen_settings(task: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """All that decides the screen of a run with these settings. Empty if it has none."""
    keys = (SCREEN, SCREEN_RECALL) if is_on(SCREEN, task, settings) else ()
    return {key: settings.get(key, USUAL[key]) for key in keys}


def checked_harness_settings(model: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Without a recall that no screen uses, or the unscreened half of a grid would count as changed."""
    for switch in TTA, SCREEN:
        if not isinstance(given.get(switch, False), bool):
            raise BadInput(f"Settings of {model}: '{switch}' takes true or false, not {given[switch]!r}.")
    if SCREEN_RECALL in given:
        named = f"Settings of {model}: '{SCREEN_RECALL}'"
        if type(recall := given[SCREEN_RECALL]) not in (int, float) or not 0 < recall <= 1:
            raise BadInput(f"{named} takes a share above 0 and up to 1, not {recall!r}.")
        if SCREEN not in given:
            raise BadInput(f"{named} does nothing without {SCREEN}=true.")
    return {key: value for key, value in given.items() if key != SCREEN_RECALL or given[SCREEN]}
