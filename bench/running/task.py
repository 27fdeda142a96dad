"""What differs between detection and sequence classification. The rest of a job is the same for both."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from bench.adapters.protocol import Setup, Training
from bench.cards.suites import SuiteCard
from bench.core.images import Image
from bench.records import schema
from bench.running.timing import Predictor

TASK_MODULES = {"detection": "bench.running.detection_task", "sequence": "bench.running.sequence_task"}
"""Each has `load(suite, data, profile, variant) -> Task`."""


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, Any]
    latency: schema.Latency


class Task(Protocol):
    """A suite's data, and how a model is fitted to it and scored on it."""

    summary: schema.DataSummary
    protocol: schema.Protocol
    variants: Sequence[str]
    """The training sets that this data can give."""
    screens: bool
    """Whether the validation split is so large that a part of it serves as a screen."""

    def setup(self, settings: Mapping[str, Any], seed: int, device: str) -> Setup: ...

    def fit(self, adapter: Any, training: Training) -> None: ...

    def examples(self) -> Iterable[Image]:
        """Training images, for a runtime to calibrate on."""

    def validate(self, adapter: Any, predictor: Predictor, screen: bool = False) -> float:
        """The headline score on the validation split or, as a screen, on a part of it."""

    def evaluate(self, adapter: Any, predictor: Predictor, folder: Path) -> Evaluation:
        """Times and scores the test split, and writes the run's tables. `validate` has just run in full."""


def load_task(suite: SuiteCard, data: str | None, profile: str, variant: str = "") -> Task:
    """Called once before any job, to refuse bad data, and again in each worker. It keeps no pixels."""
    task: Task = import_module(TASK_MODULES[suite.task]).load(suite, data, profile, variant)
    return task
