"""The few images on which `bench adapter check` tries a detector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from bench.adapters.protocol import Setup, Training
from bench.core.detection import Sample
from bench.core.images import Image
from bench.datasets.loading import load_named_or_path
from bench.tasks.detection.output_mistakes import judge_boxes
from bench.tasks.detection.outputs import checked_detections

IMAGES = 8
HEIGHT, WIDTH = 128, 256
CONTRASTS = {"bright": 90, "dark": -90}
STEEL, GRAIN = 128, 6
SCHEDULE = {"steps": 100, "batch_size": 4}
# A scale other than 1 shows whether boxes are taken back to the image.
FRAMING = {"scale": 0.5, "crop": 0}


@dataclass(frozen=True)
class DetectionTrial:
    samples: Sequence[Sample]
    classes: tuple[str, ...]
    channels: int
    settings: Mapping[str, Any]

    @classmethod
    def make(cls, folder: Path, data: str | None, channels: int = 1) -> DetectionTrial:
        if not data:
            return cls.drawn(folder, channels)
        own = load_named_or_path(data, keep=False)
        marked = [sample for sample in own.train if len(sample.labels)]
        return cls(marked[:: max(1, len(marked) // IMAGES)][:IMAGES], own.classes, own.channels, SCHEDULE)

    @classmethod
    def drawn(cls, folder: Path, channels: int = 1) -> DetectionTrial:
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
        return cls(tuple(samples), tuple(CONTRASTS), channels, SCHEDULE | FRAMING)

    def fit(self, adapter: Any, training: Training) -> None:
        adapter.fit(self.samples, self.samples, training)

    def images(self) -> list[Image]:
        return [sample.read() for sample in self.samples]

    def judge(self, outputs: Sequence[Any]) -> str:
        return judge_boxes(self.samples, self.classes, outputs)

    def numbers(self, output: Any) -> np.ndarray:
        return np.column_stack(checked_detections(output, len(self.classes), Setup.max_detections))
