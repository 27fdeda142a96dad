"""The clock. The predictions that are scored are the ones that are timed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from bench.core.images import Image
from bench.records.schema import Latency

Output = TypeVar("Output")
WARM_UP_CALLS = 10
WARM_UP_SECONDS = 2.0


class Readable(Protocol):
    def read(self) -> Image: ...


def _idle(*_: object) -> None:
    """The default for callers that need no synchronisation or progress."""


def _unchecked(output: Output) -> Output:
    return output


@dataclass
class Predictor:
    """Takes a model over samples at batch 1, with one image in memory at a time.

    `check` gets each output, off the clock, and returns what is to be kept of it.
    """

    synchronise: Callable[[], None] = _idle
    report: Callable[[str, int, int], None] = _idle
    """Takes the stage, the images done and the images in all."""
    stage: str = "validating"
    """Of an untimed pass."""

    def untimed(
        self,
        predict: Callable[[Image], Output],
        samples: Sequence[Readable],
        check: Callable[[Output], Output] = _unchecked,
    ) -> list[Output]:
        outputs = []
        for done, sample in enumerate(samples):
            self.report(self.stage, done, len(samples))
            outputs.append(check(predict(sample.read())))
        return outputs

    def timed(
        self,
        predict: Callable[[Image], Output],
        samples: Sequence[Readable],
        check: Callable[[Output], Output] = _unchecked,
    ) -> tuple[list[Output], Latency]:
        """Times each call from the decoded image to the final output."""
        outputs, milliseconds = [], []
        warm: set[tuple[int, ...]] = set()
        for done, sample in enumerate(samples):
            self.report("testing", done, len(samples))
            image = sample.read()
            if image.shape not in warm:
                # A runtime compiles or tunes itself for each new shape.
                self._warm_up(predict, image, calls=1 if warm else WARM_UP_CALLS)
                warm.add(image.shape)
            self.synchronise()
            start = time.perf_counter()
            output = predict(image)
            self.synchronise()
            milliseconds.append(1000 * (time.perf_counter() - start))
            outputs.append(check(output))
        self.report("scoring", 0, 0)
        p50, p95, p99 = np.percentile(milliseconds, (50, 95, 99))
        return outputs, Latency(p50=p50, p95=p95, p99=p99, samples=len(milliseconds))

    def _warm_up(self, predict: Callable[[Image], object], image: Image, calls: int) -> None:
        # Mirrored, so that a model that remembers its inputs has not seen the one that is timed.
        predict(image[:, ::-1].copy())
        deadline = time.perf_counter() + WARM_UP_SECONDS
        for _ in range(calls - 1):
            predict(image[:, ::-1].copy())
            if time.perf_counter() > deadline:
                break
