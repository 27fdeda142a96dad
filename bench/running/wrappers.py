"""What the harness puts around a trained adapter wherever one predicts. Each holds it as `__wrapped__`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.adapters.protocol import Setup
from bench.records.schema import TTA
from bench.records.store import SCREEN_FOLDER
from bench.running.harness_settings import is_on
from bench.tasks.registry import task_part


def as_scored(adapter: Any, setup: Setup, task: str, settings: Mapping[str, Any]) -> Any:
    """The adapter itself, or with `tta` its test-time augmentation."""
    return task_part(task, "augmented")(adapter, setup) if is_on(TTA, task, settings) else adapter


def behind_screen(adapter: Any, setup: Setup, task: str, run_folder: Path) -> Any:
    """With the screen that is stored in that folder."""
    return task_part(task, "screened")(adapter, setup, run_folder / SCREEN_FOLDER)
