"""The few images on which `bench adapter check` tries an anomaly model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import PIL.Image

from bench.adapters.protocol import Training
from bench.core.detection import Sample
from bench.core.images import Image
from bench.running.adapter_checks import BrokenContract
from bench.tasks.anomaly import AUROC
from bench.tasks.anomaly.data import is_good, load_anomaly_data, training_and_validation
from bench.tasks.anomaly.outputs import checked_anomaly
from bench.tasks.anomaly.score_table import ScoreTable

GOOD, TRIED = 8, 4
HEIGHT, WIDTH, SIDE = 128, 256, 32
STEEL, GRAIN, CONTRAST = 128, 6, 90
CORNERS = ((24, 72), (200, 16), (56, 16), (168, 80))
LEAST_AUROC = 0.9


@dataclass(frozen=True)
class AnomalyTrial:
    good: Sequence[Sample]
    tried: Sequence[Sample]
    classes: tuple[str, ...]
    channels: int
    drawn: bool
    settings: ClassVar[Mapping[str, Any]] = {"steps": 100, "batch_size": 4}

    @classmethod
    def make(cls, folder: Path, data: str | None, channels: int = 1) -> AnomalyTrial:
        if not data:
            random = np.random.default_rng(0)
            corners = [None] * (GOOD + TRIED) + list(CORNERS)
            samples = [
                _draw(folder / f"{n}.png", corner, channels, random) for n, corner in enumerate(corners)
            ]
            return cls(samples[:GOOD], samples[GOOD:], ("patch",), channels, drawn=True)
        own = load_anomaly_data(data, None, "quick", keep=False)
        good, val = training_and_validation(own)
        defective = [sample for sample in (*val, *own.train, *own.test) if not is_good(sample)]
        # It is tried on the good images that it learnt, since a few teach too little of real steel.
        return cls(good[:GOOD], good[:TRIED] + defective[:TRIED], own.classes, own.channels, drawn=False)

    def fit(self, adapter: Any, training: Training) -> None:
        adapter.fit(self.good, self.good, training)

    def images(self) -> list[Image]:
        return [sample.read() for sample in self.tried]

    def judge(self, outputs: Sequence[Any]) -> str:
        found = list(map(checked_anomaly, outputs))
        auroc = ScoreTable.build(self.tried, self.classes, [one.score for one in found]).value(AUROC) or 0
        if 1 - auroc >= LEAST_AUROC:
            raise BrokenContract("The score is the wrong way round. It must be higher for a defective image.")
        if auroc < LEAST_AUROC and self.drawn:
            raise BrokenContract(f"It did not learn: its AUROC on plain patches is {auroc:.0%}.")
        placed = [
            _peaks_on_defect(heat, sample)
            for sample, (_, heat) in zip(self.tried, found, strict=True)
            if self.drawn and heat is not None and not is_good(sample)
        ]
        # A briefly trained model may stray once. A map that is turned or shifted strays on most.
        if placed.count(False) > 1:
            raise BrokenContract(
                "The heat map is not highest at the defect. Its rows and columns must be the image's, "
                "and it must cover the image without padding."
            )
        mapless = " It gives no heat map." * any(one.heat is None for one in found)
        return f"Its AUROC on {len(found)} images is {auroc:.0%}.{mapless}"

    def numbers(self, output: Any) -> np.ndarray:
        score, heat = checked_anomaly(output)
        return np.append(score, () if heat is None else heat)


def _draw(path: Path, corner: tuple[int, int] | None, channels: int, random: np.random.Generator) -> Sample:
    pixels = random.normal(STEEL, GRAIN, (HEIGHT, WIDTH))
    boxes = np.array([(*corner, *np.add(corner, SIDE))] if corner else [], int).reshape(-1, 4)
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right] += CONTRAST * random.choice([-1, 1])
    PIL.Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
    labels = np.zeros(len(boxes), np.int64)
    return Sample(path.name, path, WIDTH, HEIGHT, boxes.astype(np.float32), labels, path.name, channels)


def _peaks_on_defect(heat: np.ndarray, sample: Sample) -> bool:
    cell = np.array([WIDTH, HEIGHT]) / heat.shape[::-1]
    peak = (np.argwhere(heat == heat.max()).mean(axis=0)[::-1] + 0.5) * cell
    return bool((abs(peak - sample.boxes[0, :2] - SIDE / 2) <= np.maximum(1.25 * SIDE, cell)).all())
