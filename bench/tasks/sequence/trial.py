"""The few strips on which `bench adapter check` tries a classifier."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bench.adapters.protocol import Training
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.core.sequences import CLASSES, THRESHOLD, TILES, Strips
from bench.running.adapter_checks import BrokenContract
from bench.tasks.sequence.benchmark import checked_verdict

STRIPS, TILE = 16, 32
STEEL, GRAIN, MARK = 128, 6, -90
LEAST_ACCURACY = 0.85


class SequenceTrial:
    """Strips with a mark on every second or third tile, and clean ones."""

    classes, channels = CLASSES, 1
    settings: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    def make(cls, folder: Path, data: str | None, channels: int = 1) -> SequenceTrial:
        if data:
            raise BadInput("A sequence model is checked on strips that are drawn for it. Leave out --data.")
        return cls()

    def __init__(self) -> None:
        random = np.random.default_rng(0)
        labels = np.arange(STRIPS) % 2 == 1
        periods, phases = random.integers(2, 4, (2, STRIPS, 1))
        marks = ((np.arange(TILES) + phases) % periods == 0) & labels[:, None]
        pool = random.normal(STEEL, GRAIN, (marks.size, TILE, TILE))
        pool[marks.ravel(), 10:22, 10:22] += MARK
        layout, groups = np.arange(marks.size).reshape(marks.shape), np.arange(STRIPS).astype(str)
        self.strips = Strips(pool.clip(0, 255).astype(np.uint8), layout, labels, groups, marks)

    def fit(self, adapter: Any, training: Training) -> None:
        adapter.fit(self.strips, self.strips, training)

    def images(self) -> list[Image]:
        return list(self.strips)

    def judge(self, outputs: Sequence[Any]) -> str:
        called = np.array([checked_verdict(output).score >= THRESHOLD for output in outputs])
        accuracy = (called == self.strips.labels).mean()
        if accuracy >= LEAST_ACCURACY:
            return f"It is right on {accuracy:.0%} of {STRIPS} strips."
        if 1 - accuracy >= LEAST_ACCURACY:
            raise BrokenContract("The score is the wrong way round. Return the chance of a periodic mark.")
        raise BrokenContract(f"It did not learn: it is right on {accuracy:.0%} of the strips it trained on.")

    def numbers(self, output: Any) -> np.ndarray:
        return np.array([checked_verdict(output).score])
