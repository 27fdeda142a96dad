"""What the harness asks of a model. An adapter is a class that is built from a `Setup`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from bench.core.anomaly import Anomaly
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
    """A label is an index into these, from 0. There is no background class."""
    channels: int = 1
    """Of every image: 1 for grey, 3 for RGB."""
    seed: int = 0
    """Every random choice must follow from it. Python's, NumPy's and PyTorch's own generators are seeded."""
    device: str = "cpu"
    max_detections: int = 100
    """Only this many boxes of an image, the most confident, are scored."""


@dataclass(frozen=True)
class Description:
    """What a table says about a model."""

    backbone: str = ""
    pretrained: bool | None = None
    """Whether training starts from trained weights. None is shown as unknown."""
    parameters: int | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    pretrained_on: str = ""
    """The data that those weights were trained on, such as ImageNet or COCO, where it is known."""
    qualifier: str = ""
    """Follows the card's title where that alone would mislead, as in YOLO11n "on ResNet-18"."""


class Stored(Protocol):
    def save(self, folder: Path) -> None:
        """Writes all that `fit` learned into an empty folder, which may be moved afterwards."""

    def load(self, folder: Path) -> None:
        """Called on a new instance in place of `fit`. That instance is the one that is scored."""


class Detector(Stored, Protocol):
    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        """Learns from `train`, and may use `val` for choices. `training` takes progress and checkpoints."""

    def predict(self, image: Image) -> Detections:
        """Takes a whole image as uint8 (height, width, channels). All of the call is timed."""


class SequenceClassifier(Stored, Protocol):
    def fit(self, train: Strips, val: Strips, training: Training) -> None:
        """Learns from `train`, and may use `val` for choices. `training` takes progress and checkpoints."""

    def predict(self, strip: Image) -> Verdict:
        """Takes ten grey tiles in a row, as uint8 (size, 10 * size, 1). All of the call is timed."""


class AnomalyDetector(Stored, Protocol):
    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        """Learns from `train`, and may use `val` for choices. Both hold good images only."""

    def predict(self, image: Image) -> Anomaly:
        """Takes a whole image as uint8 (height, width, channels). All of the call is timed."""


@runtime_checkable
class Described(Protocol):
    """Optional: fills the backbone, pretrained and parameters columns."""

    def describe(self) -> Description: ...
