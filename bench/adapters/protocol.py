"""What the harness asks of a model. An adapter is a class that is built from a `Setup`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from bench.core.detection import Detections, Sample
from bench.core.fitting import Training as Training
from bench.core.images import Image
from bench.core.sequences import Strips, Verdict


@dataclass(frozen=True)
class Setup:
    """Enough to build the same model again, for `fit` or for `load`."""

    settings: Mapping[str, Any]
    """The card's settings for this profile and suite, after `--set`."""
    classes: tuple[str, ...]
    channels: int = 1
    seed: int = 0
    device: str = "cpu"
    max_detections: int = 100
    """Only this many boxes of an image, the most confident, are scored."""


@dataclass(frozen=True)
class Description:
    """What a table says about a model."""

    backbone: str = ""
    pretrained: bool = False
    parameters: int | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


class Stored(Protocol):
    def save(self, folder: Path) -> None: ...

    def load(self, folder: Path) -> None: ...


class Detector(Stored, Protocol):
    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None: ...

    def predict(self, image: Image) -> Detections: ...


class SequenceClassifier(Stored, Protocol):
    def fit(self, train: Strips, val: Strips, training: Training) -> None: ...

    def predict(self, strip: Image) -> Verdict: ...


@runtime_checkable
class Described(Protocol):
    """Optional: fills the backbone, pretrained and parameters columns."""

    def describe(self) -> Description: ...
