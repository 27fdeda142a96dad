"""A detector's scale, crop and squeezed views, from the sizes of the training images and their defects.

The profile fixes the pixels of a training crop, and so the cost. The data decides what fills them.
Free of torch, so that a plan can show the values.
"""

import math
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from bench.core.detection import Labels, Sample
from bench.training.settings import AUTO_CROP, STRIDE
from bench.training.view_choice import choose_views, class_shares, matter
from bench.training.views import Sides, sides_of

CROPS = {"smoke": AUTO_CROP, "quick": AUTO_CROP, "standard": 448, "paper": 448}
# Below a half, bilinear resizing skips pixels. Squeezed views, which average, take over from there.
SCALE_RANGE = (0.5, 2.0)
# In pixels after scaling: shrinking stops where defects get this thin, and specks are enlarged to this.
THINNEST_SHRUNK, SMALLEST_SPECK = 16, 8
# Every detector predicts boxes up to the first length, if its crop holds them, and not all beyond the second.
REACH_RANGE = (224, 416)
# The boxes that a view is made for leave this much of a crop free, so that both their ends are seen.
CROP_FILL, MOST_LONGEST_BOX = 5 / 6, 256


def fit_to_data(
    settings: Mapping[str, Any], given: Container[str], train: Sequence[Sample], profile: str
) -> dict[str, Any]:
    """The values that the data decides, of the settings that no suite, card or `--set` has `given`."""
    if not {"scale", "crop", "squeezed_views", "longest_box"} <= settings.keys() or not train:
        return {}
    resolved: dict[str, Any] = {}

    def settle(key: str, value: Any) -> Any:
        if key in given and settings[key] != "auto":
            return settings[key]
        resolved[key] = value
        return value

    sides = sides_of(np.concatenate([sample.boxes for sample in train]))
    labels = np.concatenate([sample.labels for sample in train])
    extent = max(max(sample.width, sample.height) for sample in train)
    # A model with a tile may train on exactly that, whatever its crop.
    tile = settings.get("tile") or math.inf

    crop = settle("crop", CROPS[profile])
    window = min(crop or math.inf, tile)
    scale = settle("scale", 1.0 if profile == "smoke" else _scale(sides, labels, extent, window))
    if "crop" in resolved and extent * scale <= crop + STRIDE:
        resolved["crop"], window = 0, tile

    # Enlarged small images hold nothing that a detector cannot reach.
    long = np.minimum(sides, sides * scale).max(axis=1) > REACH_RANGE[0]
    long &= sides.max(axis=1) * scale > min(window, REACH_RANGE[1])
    if matter(labels[long], class_shares(labels)[long]):
        longest_box = settle("longest_box", round(min(CROP_FILL * window, MOST_LONGEST_BOX)))
        settle("squeezed_views", [list(view) for view in choose_views(sides * scale, labels, longest_box)])
    return resolved


def _scale(sides: Sides, labels: Labels, extent: int, window: float) -> float:
    """1, unless the images are far smaller than a crop, a class is specks, or every class is large."""
    if not len(sides):
        return 1.0
    classes = [sides[labels == label] for label in np.unique(labels)]
    smallest = min(np.median(own.max(axis=1)) for own in classes)
    thinnest = min(np.percentile(own.min(axis=1), 25) for own in classes)
    enlarged = max(SMALLEST_SPECK / smallest, window / extent if math.isfinite(window) else 0)
    if enlarged >= 1.5:
        scale = enlarged
    elif extent <= window + STRIDE:
        scale = 1
    else:
        to_fit = CROP_FILL * window / np.percentile(sides.max(axis=1), 90)
        scale = min(1, max(to_fit, window / extent, THINNEST_SHRUNK / thinnest))
    # In eighths, so that a few more labels seldom change it.
    return float(np.clip(math.floor(8 * scale + 0.5) / 8, *SCALE_RANGE))
