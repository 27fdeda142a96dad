"""Refuses data on which a screen could not be set, or could skip nothing. Free of torch."""

from statistics import fmean

from bench.core.detection import DetectionData, Sample
from bench.core.errors import BadInput
from bench.scoring.overlap import areas

SMALLEST_CUT = 256
"""An image with no longer side than this passes whole or not at all."""
LEAST_SOUND = 0.05


def check_screenable(data: DetectionData) -> None:
    if not any(len(sample.labels) for sample in data.train):
        raise BadInput(f"A screen learns from boxes, and the training split of {data.name} has none.")
    if not any(len(sample.labels) for sample in data.val):
        raise BadInput(
            f"A screen's thresholds are set on validation recall, and the validation split of {data.name} "
            "holds no boxes. Give it some, or leave out screen=true."
        )
    if fmean(map(_sound_share, data.train)) < LEAST_SOUND:
        raise BadInput(
            f"A screen would find nothing to skip in {data.name}: nearly every training image has a defect, "
            f"and is either filled by it or too small to cut (up to {SMALLEST_CUT} px). "
            "Add images of sound steel, or leave out screen=true."
        )


def _sound_share(sample: Sample) -> float:
    if len(sample.labels) and max(sample.width, sample.height) <= SMALLEST_CUT:
        return 0.0
    return max(1 - float(areas(sample.boxes).sum()) / (sample.width * sample.height), 0)
