"""The contract between the harness and whatever trains a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.images import Image

Predict = Callable[[Image], Any]


def _unobserved(step: int, steps: int, news: object) -> None:
    """The default for callers that show no progress."""


@dataclass(frozen=True)
class Training:
    """The harness's side of one call to `fit`."""

    folder: Path
    """Outlives an interrupted job: keep checkpoints here, and resume from them."""
    report: Callable[[int, int, Mapping[str, float]], None] = _unobserved
    """Takes steps done, steps in all and mean losses by name. Feeds progress and the loss curves."""
    validate: Callable[[int, int, Predict], None] = _unobserved
    """Takes steps done, steps in all and a function like `predict`, and adds a point to the validation curve.

    It is off the training clock, and leaves the random generators as they were. Call it as often as you like:
    it passes over points that would cost more than a few percent of the training time, though never the last.
    """
