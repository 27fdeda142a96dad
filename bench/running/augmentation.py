"""Test-time augmentation, which the harness puts around a trained adapter wherever one predicts."""

from collections.abc import Mapping
from typing import Any

from bench.adapters.protocol import Setup
from bench.records.schema import TTA
from bench.running.screening import screen_keys
from bench.tasks.registry import task_named, task_part


def is_augmented(task: str, settings: Mapping[str, Any]) -> bool:
    """Of a run with these recorded settings."""
    return bool(task_named(task).augmented) and settings.get(TTA) is True


def harness_keys(task: str) -> set[str]:
    """The settings that every card of the task takes, and that change no training."""
    return screen_keys(task) | ({TTA} if task_named(task).augmented else set())


def for_adapter(task: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings without the harness's own, so that no adapter applies them a second time."""
    own = harness_keys(task)
    return {key: value for key, value in settings.items() if key not in own}


def as_scored(adapter: Any, setup: Setup, task: str, settings: Mapping[str, Any]) -> Any:
    """The adapter itself, or with `tta` a wrapper, which holds it as `__wrapped__`."""
    return task_part(task, "augmented")(adapter, setup) if is_augmented(task, settings) else adapter
