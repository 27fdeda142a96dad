"""A benchmark and leaderboard for surface-defect detection on steel."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bench.core.errors import BadInput

if TYPE_CHECKING:
    from bench.api import BadFrame, CameraMarks, Defect, LongDefect, RollAlarm, load, results, run

__all__ = [
    "BadFrame",
    "BadInput",
    "CameraMarks",
    "Defect",
    "LongDefect",
    "RollAlarm",
    "load",
    "results",
    "run",
]


def __getattr__(name: str) -> Any:
    """The API loads on first use, so that the command line and the workers start fast."""
    if name in __all__:
        return getattr(import_module("bench.api"), name)
    raise AttributeError(f"module 'bench' has no attribute '{name}'")
