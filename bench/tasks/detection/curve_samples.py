"""The few validation pixels on which a detector is scored while it trains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import zip_longest

import numpy as np

from bench.core.detection import Sample
from bench.core.images import Image
from bench.running.benchmark import CurveSamples

PIXELS = {"smoke": 100_000, "quick": 2_000_000, "standard": 6_000_000, "paper": 24_000_000}
"""As the model sees them, after `scale`."""
WINDOW = 256
MARGIN = 16
LEAST_VISIBLE = 0.25
LEAST_SCALE = 0.25
"""The pixels stay in memory, so a smaller scale buys no more of them."""


@dataclass(frozen=True, eq=False)
class Window(Sample):
    """A part of a large image, with the boxes that show in it."""

    left: int = 0
    top: int = 0

    def read(self) -> Image:
        return super().read()[self.top : self.top + self.height, self.left : self.left + self.width].copy()


def curve_samples(val: Sequence[Sample], profile: str, scale: float) -> CurveSamples:
    """Small images with defects, and windows around the defects of large ones. Classes take turns."""
    scale = max(scale, LEAST_SCALE)
    side, budget = round(WINDOW / scale), PIXELS[profile] / scale**2
    chosen: list[Sample] = []
    shown: set[tuple[str, int]] = set()
    for sample, box in _defects_by_turns(val):
        if (sample.name, box) in shown:
            continue
        part, boxes = sample, np.arange(len(sample.labels))
        if sample.width * sample.height > 2 * side**2:
            part, boxes = _window(sample, box, side)
        if part.width * part.height <= budget:
            budget -= part.width * part.height
            chosen.append(part)
            shown.update((sample.name, index) for index in boxes.tolist())
    if any(isinstance(part, Window) for part in chosen):
        return CurveSamples(chosen, f"{len(chosen)} windows around defects of the validation images")
    return CurveSamples(chosen, f"{len(chosen)} of the {len(val)} validation images")


def _defects_by_turns(val: Sequence[Sample]) -> Iterator[tuple[Sample, int]]:
    defects = [(sample, box) for sample in val for box in range(len(sample.labels))]
    by_class: dict[int, list[tuple[Sample, int]]] = {}
    for place in np.random.default_rng(0).permutation(len(defects)):
        sample, box = defects[place]
        by_class.setdefault(int(sample.labels[box]), []).append((sample, box))
    return (defect for turn in zip_longest(*by_class.values()) for defect in turn if defect)


def _window(sample: Sample, box: int, side: int) -> tuple[Window, np.ndarray]:
    """It holds that box whole, however long. Also gives the indices of all the boxes in it."""
    start, end = sample.boxes[box, :2], sample.boxes[box, 2:]
    frame = np.array([sample.width, sample.height])
    size = np.minimum(np.maximum(end - start + 2 * MARGIN, side), frame).astype(int)
    corner = np.clip((start + end - size) / 2, 0, frame - size).astype(int)
    boxes = np.clip(sample.boxes - np.tile(corner, 2), 0, np.tile(size, 2))
    inside, whole = (np.prod(each[:, 2:] - each[:, :2], axis=1) for each in (boxes, sample.boxes))
    kept = np.flatnonzero(inside > LEAST_VISIBLE * whole)
    (left, top), (width, height) = corner.tolist(), size.tolist()
    own = {"name": f"{sample.name}#{box}", "width": width, "height": height, "coil": None, "frame": None}
    own |= {"boxes": boxes[kept], "labels": sample.labels[kept], "left": left, "top": top}
    return Window(**{field.name: getattr(sample, field.name) for field in fields(Sample)} | own), kept
