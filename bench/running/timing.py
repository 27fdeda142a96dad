"""The clock. The predictions that are scored are the ones that are timed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bench.core.images import Image
from bench.records.schema import Latency

WARM_UP_CALLS = 10
WARM_UP_SECONDS = 2.0


class Readable(Protocol):
    def read(self) -> Image: ...


@dataclass
class Predictor:
    """Takes a model over samples at batch 1, with one image in memory at a time."""

    predict: Callable[[Image], Any]
    check: Callable[[Any], Any]
    """Gets each output, off the clock, and returns what is to be kept of it."""
    synchronise: Callable[[], None]
    report: Callable[[str, int, int], None]
    """Takes the stage, the images done and the images in all."""

    def untimed(self, samples: Sequence[Readable], stage: str = "validating") -> list[Any]:
        outputs = []
        for done, sample in enumerate(samples):
            self.report(stage, done, len(samples))
            outputs.append(self.check(self.predict(sample.read())))
        return outputs

    def timed(self, samples: Sequence[Readable]) -> tuple[list[Any], Latency]:
        """Times each call from the decoded image to the final output."""
        outputs, milliseconds = [], []
        warm: set[tuple[int, ...]] = set()
        for done, sample in enumerate(samples):
            self.report("testing", done, len(samples))
            image = sample.read()
            if image.shape not in warm:
                # A runtime compiles or tunes itself for each new shape.
                self._warm_up(image, calls=1 if warm else WARM_UP_CALLS)
                warm.add(image.shape)
            self.synchronise()
            start = time.perf_counter()
            output = self.predict(image)
            self.synchronise()
            milliseconds.append(1000 * (time.perf_counter() - start))
            outputs.append(self.check(output))
        self.report("scoring", 0, 0)
        p50, p95, p99 = np.percentile(milliseconds, (50, 95, 99))
        return outputs, Latency(p50=p50, p95=p95, p99=p99, samples=len(milliseconds))

    def _warm_up(self, image: Image, calls: int) -> None:
        # Mirrored, so that a model that remembers its inputs has not seen the one that is timed.
        self.predict(image[:, ::-1].copy())
        deadline = time.perf_counter() + WARM_UP_SECONDS
        for _ in range(calls - 1):
            self.predict(image[:, ::-1].copy())
            if time.perf_counter() > deadline:
                break
