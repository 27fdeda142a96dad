"""An anomaly model on new images: a score, a verdict and a heat map for each."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bench.core.anomaly import Anomaly
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.core.tables import write_table
from bench.predicting.inputs import PICTURES, VERDICTS, PredictOptions
from bench.predicting.model import Model
from bench.predicting.stream import ImageStream
from bench.records.schema import VALIDATION
from bench.records.store import Run
from bench.tasks.anomaly.calibration import ALARM_SHARE, ScoreScale
from bench.tasks.anomaly.heat_maps import overlay, shades
from bench.tasks.anomaly.outputs import checked_anomaly
from bench.tasks.detection.predict.pictures import save_picture

GOOD, DEFECTIVE = "good", "defective"
HEADER = ("image", "score", "verdict", "raw_score", "peak_x", "peak_y")
PAINTERS, PICTURES_WAITING = 2, 8
"""Pictures are drawn beside the model's work. Keeping every heat map for later would fill the memory."""


class Judgement(NamedTuple):
    """What `bench.load(run).predict` returns for a run of the anomaly task."""

    score: float
    """From 0 to 1, with the validation split's threshold at 0.5. It is no probability."""
    defective: bool
    heat: NDArray[np.floating] | None
    """The model's own map, which covers the image at any resolution."""
    raw_score: float


class AnomalyModel(Model):
    def __init__(self, run: Run, *loaded: Any) -> None:
        super().__init__(run, *loaded)
        self.threshold = 0.5
        try:
            metrics = run.record.evaluations[VALIDATION].metrics
            self.score_scale, self._good_images = ScoreScale(**metrics["score_scale"]), metrics["good_images"]
            self.heat_scale = ScoreScale(**metrics["heat_scale"]) if metrics["heat_scale"] else None
        except KeyError, TypeError:
            raise BadInput(f"The record of {run.folder} has lost its threshold. Train it again.") from None

    def use_threshold(self, threshold: float) -> None:
        self.threshold = threshold

    def cautions(self) -> list[str]:
        count = self._good_images
        few = (
            f"The threshold rests on {count} good validation image{'s' * (count != 1)}, "
            f"so expect about 1 good image in {count + 1} to be called defective."
        )
        return super().cautions() + [few] * (ALARM_SHARE * (count + 1) < 1)

    def _checked(self, output: Anomaly) -> Judgement:
        raw, heat = checked_anomaly(output)
        score = float(expit(self.score_scale.excess(raw)))
        return Judgement(score, score > self.threshold, heat, raw)


def write_verdicts(
    run: Run, model: AnomalyModel, stream: ImageStream, out: Path, options: PredictOptions
) -> dict[str, Any]:
    if options.one_coil or options.mm_per_pixel:
        stream.tell("An anomaly model draws no coil map, so --one-coil and --mm-per-pixel have no effect.")
    rows = []
    pictures: deque[Future[None]] = deque()
    with ThreadPoolExecutor(PAINTERS) as painters:
        for index, image in stream:
            name, found = stream.sources[index].name, model.infer(image)
            verdict = DEFECTIVE if found.defective else GOOD
            rows.append(
                (name, round(found.score, 5), verdict, float(f"{found.raw_score:.6g}"), *_peak(found, image))
            )
            if options.pictures and found.heat is not None and model.heat_scale:
                stem = out / PICTURES / name
                pictures.append(painters.submit(_draw, image, found.heat, model.heat_scale, stem))
            if len(pictures) > PICTURES_WAITING:
                pictures.popleft().result()
        write_table(out / VERDICTS, HEADER, rows)
        for picture in pictures:
            picture.result()
    counts = {name: sum(row[2] == name for row in rows) for name in (GOOD, DEFECTIVE)}
    return {"counts": counts, "verdicts": counts, "threshold": model.threshold}


def _draw(image: Image, heat: NDArray[np.floating], scale: ScoreScale, stem: Path) -> None:
    save_picture(overlay(image, shades(heat, scale)), stem)


def _peak(found: Judgement, image: Image) -> tuple[int | str, int | str]:
    """The strangest place, in pixels of the image."""
    if found.heat is None:
        return "", ""
    cell = np.unravel_index(found.heat.argmax(), found.heat.shape)
    y, x = (np.add(cell, 0.5) * image.shape[:2] / found.heat.shape).astype(int).tolist()
    return x, y
