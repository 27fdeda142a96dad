"""Test-time augmentation, which the harness puts around a trained adapter wherever one predicts."""

from collections.abc import Mapping
from typing import Any

from bench.adapters.protocol import Setup
from bench.records.schema import TTA
from bench.tasks.registry import task_named, task_part


def is_augmented(task: str, settings: Mapping[str, Any]) -> bool:
    """Of a run with these recorded settings."""
    return bool(task_named(task).augmented) and settings.get(TTA) is True


def for_adapter(task: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings without `tta`, so that no adapter applies it a second time."""
    return {key: value for key, value in settings.items() if not (key == TTA and task_named(task).augmented)}


def as_scored(adapter: Any, setup: Setup, task: str, settings: Mapping[str, Any]) -> Any:
    """The adapter itself, or with `tta` a wrapper, which holds it as `__wrapped__`."""
    return task_part(task, "augmented")(adapter, setup) if is_augmented(task, settings) else adapter
