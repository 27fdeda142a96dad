"""The contract between the harness and whatever trains a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path


def _unobserved(step: int, steps: int, losses: Mapping[str, float]) -> None:
    """The default for callers that show no progress."""


@dataclass(frozen=True)
class Training:
    """The harness's side of one call to `fit`."""

    folder: Path
    """Outlives an interrupted job: keep checkpoints here, and resume from them."""
    report: Callable[[int, int, Mapping[str, float]], None] = _unobserved
    """Takes steps done, steps in all and mean losses by name. Feeds progress and the loss curves."""
