"""Why a detector misses the truth: each usual mistake is undone in turn, to see if the score returns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from bench.adapters.protocol import Setup
from bench.core.detection import Detections, Sample
from bench.running.adapter_checks import BrokenContract
from bench.scoring.matching import match
from bench.scoring.metrics import map50
from bench.scoring.predictions import corners
from bench.tasks.detection.outputs import checked_detections

LEAST_MAP = 0.5
CLEAR_GAIN = 0.2
XYXY = "Return left, top, right and bottom, in pixels of the image that predict was given."

LAYOUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "": lambda boxes: boxes,
    "xywh (corner and size)": lambda boxes: corners(boxes, "xywh"),
    "cxcywh (centre and size)": lambda boxes: corners(boxes, "cxcywh"),
    "yxyx (rows first)": lambda boxes: boxes[:, [1, 0, 3, 2]],
}


def judge_boxes(samples: Sequence[Sample], classes: Sequence[str], outputs: Sequence[Any]) -> str:
    def score(found: Sequence[Any]) -> float:
        checked = [checked_detections(one, len(classes), Setup.max_detections) for one in found]
        return map50(match(samples, classes, checked, Setup.max_detections))

    malformed, own = None, 0.0
    try:
        own = score(outputs)
    except BrokenContract as error:
        malformed = error
    # Outputs that are not three sound arrays are beyond repair, and `malformed` says why.
    repaired = [(0.0, "")]
    with suppress(TypeError, ValueError, IndexError), np.errstate(all="ignore"):
        found = [_as_arrays(output) for output in outputs]
        for reason, undone in _repairs(found, samples, len(classes)):
            with suppress(BrokenContract):
                repaired.append((score(undone), reason))
    best, reason = max(repaired, key=lambda pair: pair[0])
    if best >= max(LEAST_MAP, own + CLEAR_GAIN):
        raise BrokenContract(f"{reason} With that undone, mAP50 would be {100 * best:.0f}.")
    if malformed:
        raise malformed
    scores = np.concatenate([one.scores for one in found])
    if ((scores < 0) | (scores > 1)).any():
        raise BrokenContract(
            f"The scores run from {scores.min():.3g} to {scores.max():.3g}. Return chances from 0 to 1."
        )
    if own < LEAST_MAP:
        seen = f"mAP50 is {100 * own:.0f}" + " (predict returned no box)" * (not len(scores))
        raise BrokenContract(
            f"It does not find the defects of its own training images: {seen}, and {100 * LEAST_MAP:.0f} "
            "is needed. Check that fit changes the weights and that predict prepares images as fit does, "
            "or train for longer with --set or --profile."
        )
    return f"mAP50 is {100 * own:.0f} on {len(samples)} training images, with boxes in their own pixels."


def _as_arrays(output: Any) -> Detections:
    boxes, scores, labels = (np.array(part.tolist() if hasattr(part, "tolist") else part) for part in output)
    return Detections(boxes.reshape(-1, 4), scores, labels)


def _repairs(
    found: Sequence[Detections], samples: Sequence[Sample], classes: int
) -> Iterator[tuple[str, list[Detections]]]:
    for layout, normalised in product(LAYOUTS, (False, True)):
        if faults := " and ".join(filter(None, ("normalised to 0..1" * normalised, layout))):
            units = [[sample.width, sample.height] * 2 if normalised else 1 for sample in samples]
            relaid = [
                one._replace(boxes=LAYOUTS[layout](one.boxes) * unit)
                for one, unit in zip(found, units, strict=True)
            ]
            yield f"The boxes are {faults}. {XYXY}", relaid
    for wraps, shift in product((False, True), (1, -1)):
        reason = (
            f"The classes are shifted by {shift:+d}{', or in another order' * wraps}. "
            "A label is an index into setup.classes, from 0, with no background class."
        )
        shifted = [one._replace(labels=one.labels - shift) for one in found]
        yield reason, [one._replace(labels=one.labels % classes) for one in shifted] if wraps else shifted
    reason = "The scores are the wrong way round. A more confident box has a higher score."
    yield reason, [one._replace(scores=1 - one.scores) for one in found]
    if (factors := _resize_factors(found, samples)) is not None:
        reason = (
            f"The boxes are in pixels of a resized image, about {factors[0]:.2f} times as wide "
            f"and {factors[1]:.2f} times as high. {XYXY}"
        )
        if min(factors) > 2 / min(samples[0].width, samples[0].height):  # Smaller ones are normalised.
            yield reason, [one._replace(boxes=one.boxes / np.tile(factors, 2)) for one in found]


def _resize_factors(found: Sequence[Detections], samples: Sequence[Sample]) -> np.ndarray | None:
    """From the far corner of each true box, and that of the most confident box of its class."""
    ratios = [
        one.boxes[np.where(one.labels == label, one.scores, -np.inf).argmax(), 2:] / box[2:]
        for one, sample in zip(found, samples, strict=True)
        for box, label in zip(sample.boxes, sample.labels, strict=True)
        if label in one.labels
    ]
    return np.median(ratios, axis=0) if ratios else None
