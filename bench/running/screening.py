"""The settings of a screen, which the harness trains and puts before a trained adapter."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.adapters.protocol import Setup
from bench.core.errors import BadInput
from bench.records.schema import SCREEN, SCREEN_RECALL
from bench.records.store import SCREEN_FOLDER
from bench.tasks.registry import task_named, task_part

USUAL = {SCREEN: False, SCREEN_RECALL: 0.95}


def screen_keys(task: str) -> set[str]:
    """The settings that every card of the task takes for its screen."""
    return set(USUAL) if task_named(task).screened else set()


def screen_settings(task: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """All that decides the screen of a run with these settings. Empty if it has none."""
    if not (screen_keys(task) and settings.get(SCREEN) is True):
        return {}
    return {key: settings.get(key, usual) for key, usual in USUAL.items()}


def check_screen_settings(model: str, given: Mapping[str, Any]) -> None:
    if not isinstance(given.get(SCREEN, False), bool):
        raise BadInput(f"Settings of {model}: '{SCREEN}' takes true or false, not {given[SCREEN]!r}.")
    if SCREEN_RECALL not in given:
        return
    if type(recall := given[SCREEN_RECALL]) not in (int, float) or not 0 < recall <= 1:
        raise BadInput(
            f"Settings of {model}: '{SCREEN_RECALL}' takes a share above 0 and up to 1, not {recall!r}."
        )
    if SCREEN not in given:
        raise BadInput(f"Settings of {model}: '{SCREEN_RECALL}' does nothing without {SCREEN}=true.")


def behind_screen(adapter: Any, setup: Setup, task: str, run_folder: Path) -> Any:
    """A wrapper with the screen that is stored there. It holds the adapter as `__wrapped__`."""
    return task_part(task, "screened")(adapter, setup, run_folder / SCREEN_FOLDER)
