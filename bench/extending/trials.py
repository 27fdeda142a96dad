"""The few images on which an adapter is tried, for each task."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import PIL.Image

from bench.adapters.protocol import Setup, Training
from bench.core.detection import Sample
from bench.core.images import Image
from bench.core.sequences import CLASSES, THRESHOLD, TILES, Strips
from bench.datasets.loading import load_named_or_path
from bench.extending.diagnosis import judge_boxes
from bench.running.outputs import BrokenContract, checked_detections
from bench.running.sequence_task import checked_verdict

IMAGES = 8
HEIGHT, WIDTH = 128, 256
CONTRASTS = {"bright": 90, "dark": -90}
STEEL, GRAIN = 128, 6
STRIPS, TILE = 16, 32
LEAST_ACCURACY = 0.85


class Trial(Protocol):
    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def channels(self) -> int: ...

    def fit(self, adapter: Any, training: Training) -> None: ...

    def images(self) -> list[Image]: ...

    def judge(self, outputs: Sequence[Any]) -> str:
        """Says how well the outputs fit the truth, or raises `BrokenContract` with the reason they don't."""

    def numbers(self, output: Any) -> np.ndarray:
        """One output, for comparing it with another."""


@dataclass(frozen=True)
class DetectionTrial:
    samples: Sequence[Sample]
    classes: tuple[str, ...]
    channels: int

    @classmethod
    def drawn(cls, folder: Path, channels: int = 1) -> "DetectionTrial":
        """A bright and a dark patch on each image but the last, which is clean."""
        random, samples = np.random.default_rng(0), []
        for number in range(IMAGES):
            labels = random.permutation(len(CONTRASTS))[: len(CONTRASTS) * (number < IMAGES - 1)]
            sizes = random.integers(40, 72, (len(labels), 2))
            corners = random.integers(8, HEIGHT - 8 - sizes) + np.arange(len(labels))[:, None] * [HEIGHT, 0]
            boxes = np.hstack([corners, corners + sizes])
            pixels = random.normal(STEEL, GRAIN, (HEIGHT, WIDTH))
            for (left, top, right, bottom), label in zip(boxes, labels, strict=True):
                pixels[top:bottom, left:right] += list(CONTRASTS.values())[label]
            path = folder / f"{number}.png"
            PIL.Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
            boxes = boxes.astype(np.float32)
            samples.append(Sample(path.name, path, WIDTH, HEIGHT, boxes, labels, path.name, channels))
        return cls(tuple(samples), tuple(CONTRASTS), channels)

    @classmethod
    def of_data(cls, name_or_path: str) -> "DetectionTrial":
        data = load_named_or_path(name_or_path)
        marked = [sample for sample in data.train if len(sample.labels)]
        return cls(marked[:: max(1, len(marked) // IMAGES)][:IMAGES], data.classes, data.channels)

    def fit(self, adapter: Any, training: Training) -> None:
        adapter.fit(self.samples, self.samples, training)

    def images(self) -> list[Image]:
        return [sample.read() for sample in self.samples]

    def judge(self, outputs: Sequence[Any]) -> str:
        return judge_boxes(self.samples, self.classes, outputs)

    def numbers(self, output: Any) -> np.ndarray:
        return np.column_stack(checked_detections(output, len(self.classes), Setup.max_detections))


class SequenceTrial:
    """Strips with a mark on every second or third tile, and clean ones."""

    classes, channels = CLASSES, 1

    def __init__(self) -> None:
        random = np.random.default_rng(0)
        labels = np.arange(STRIPS) % 2 == 1
        periods, phases = random.integers(2, 4, (2, STRIPS, 1))
        marks = ((np.arange(TILES) + phases) % periods == 0) & labels[:, None]
        pool = random.normal(STEEL, GRAIN, (marks.size, TILE, TILE))
        pool[marks.ravel(), 10:22, 10:22] += CONTRASTS["dark"]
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
