"""A task on one suite's data: all that a job needs to know of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.adapters.protocol import Setup, Training
from bench.cards.suites import SuiteCard
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.records import schema
from bench.running.timing import Readable
from bench.scoring.bootstrap import Scores
from bench.tasks.registry import task_named, task_part

CALIBRATION_IMAGES, CALIBRATION_PIXELS = 32, 3_000_000


class DataRequest(NamedTuple):
    suite: SuiteCard
    data: str | None
    """The value of `--data`."""
    profile: str
    variant: str = ""
    train_share: float = 1
    dry: bool = False
    """Nothing will be trained, so nothing is to be left behind, such as a kept split."""
    folds: int = 0
    fold: int = 1
    """With `folds`, the one to load. Protocol and hashes are those of all the folds together."""


class CurveSamples(NamedTuple):
    samples: Sequence[Readable] = ()
    name: str = ""
    """What they are, for the caption of the curve."""


class Benchmark(ABC):
    """Built once before any job, to refuse bad data, and again in each worker. It keeps no pixels."""

    summary: schema.DataSummary
    protocol: schema.Protocol
    training_data: str
    """A hash of all that `fit` gives an adapter."""
    table_details = ""
    """A hash of whatever its tables hold beyond the protocol."""
    train: Sequence[Readable]
    evaluations: Mapping[str, Sequence[Readable]]
    """The samples of each, in the order in which they are scored: `val` first, and `test` among the rest."""
    variants: Sequence[str] = ()
    """The training sets that this data can give."""
    thins = False
    """Whether it can train on a share of its training data."""

    @abstractmethod
    def __init__(self, request: DataRequest) -> None: ...

    def resolve(self, settings: Mapping[str, Any], given: Sequence[str], profile: str) -> dict[str, Any]:
        """The settings that follow from the data. `given` holds the keys that were set, the winning last."""
        return {}

    def setup(self, settings: Mapping[str, Any], seed: int, device: str) -> Setup:
        return Setup(settings, tuple(self.protocol.classes), self.summary.channels, seed, device)

    def keeps_recipe(self, adapter: Any) -> bool:
        """Whether an adapter that takes the recipe's settings is also trained by them."""
        return True

    @abstractmethod
    def fit(self, adapter: Any, training: Training) -> None: ...

    @abstractmethod
    def check(self, output: Any) -> Any:
        """A copy of what `predict` returned, in the contract's form. Raises `BrokenContract`."""

    @abstractmethod
    def headline(self, samples: Sequence[Any], outputs: Sequence[Any]) -> float:
        """On some validation samples, for the choice of a runtime and for the validation curve."""

    def validation_scores(self, outputs: Sequence[Any]) -> Scores:
        """The validation split's scores, bootstrapped by image. Without them, `auto` never takes int8."""
        return {}

    def calibration_images(self, settings: Mapping[str, Any]) -> Iterator[Image]:
        """A few training images, on which int8 is calibrated. Drawn at random, as files are often sorted."""
        pixels = 0
        for index in np.random.default_rng(0).permutation(len(self.train))[:CALIBRATION_IMAGES]:
            yield (image := self.train[index].read())
            pixels += image.shape[0] * image.shape[1]
            if pixels > CALIBRATION_PIXELS:
                return

    def check_screenable(self) -> None:  # noqa: B027
        """Raises `BadInput` if `fit_screen` could do nothing useful with this data. See `Task.screened`."""

    def fit_screen(
        self, adapter: Any, setup: Setup, recall: float, folder: Path, report: Callable[[str, int, int], None]
    ) -> schema.Screening:
        """Trains a screen for a trained adapter, to a validation `recall`, and stores it in `folder`."""
        raise NotImplementedError

    def corrupted(self) -> Mapping[str, Sequence[Readable]]:
        """The further evaluations of `--robustness`, which `score` takes too. See `Task.has_corruptions`."""
        return {}

    def curve_samples(self, settings: Mapping[str, Any], profile: str) -> CurveSamples:
        """A small, fixed part of the validation split, which is scored during training."""
        return CurveSamples()

    @abstractmethod
    def score(self, evaluation: str, outputs: Sequence[Any], table: Path) -> dict[str, Any]:
        """Writes an evaluation's table of outcomes, and returns its metrics."""


def load_benchmark(request: DataRequest) -> Benchmark:
    kind = task_part(request.suite.task, "benchmark")
    if request.train_share < 1 and not kind.thins:
        raise BadInput(f"--train-share does not apply to the {request.suite.task} task.")
    if request.folds and not task_named(request.suite.task).pool:
        raise BadInput(f"--folds does not apply to the {request.suite.task} task.")
    return kind(request)
