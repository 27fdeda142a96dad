"""Heat maps: kept small, and drawn over their images."""

import math

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from bench.core.images import Image
from bench.tasks.anomaly.calibration import ScoreScale

MOST_CELLS = 4096
FAINTEST, STRONGEST = -2, 1
"""The excess over the threshold at which colour begins, and at which it is full."""
# Red, green, blue and opacity: clear, blue as in a usual good image, yellow at the threshold, then red.
COLOURS = np.array([(40, 110, 230, 0), (40, 110, 230, 70), (255, 220, 40, 130), (230, 30, 20, 150)])
KEY = "Blue is like the worst place of a usual good image, yellow is at the threshold, and red is beyond it."


def coarse(heat: NDArray[np.floating]) -> NDArray[np.floating]:
    """Of about `MOST_CELLS`. Each holds its highest value, so that a small defect stays in view."""
    factor = math.ceil(math.sqrt(heat.size / MOST_CELLS))
    for axis, length in enumerate(heat.shape):
        starts = np.linspace(0, length, math.ceil(length / factor), endpoint=False).astype(int)
        heat = np.maximum.reduceat(heat, starts, axis)
    return heat


def shades(heat: NDArray[np.floating], scale: ScoreScale) -> NDArray[np.uint8]:
    """Sound steel becomes 0, so that nothing of the image is left in a map."""
    return np.interp(scale.excess(heat), (FAINTEST, STRONGEST), (0, 255)).round().astype(np.uint8)


def overlay(image: Image, shaded: NDArray[np.uint8]) -> PIL.Image.Image:
    picture = PIL.Image.fromarray(image[:, :, 0] if image.shape[2] == 1 else image).convert("RGB")
    stops = np.linspace(0, 255, len(COLOURS))
    palette = np.column_stack([np.interp(range(256), stops, channel) for channel in COLOURS.T])
    layer = PIL.Image.fromarray(shaded).resize(picture.size, PIL.Image.Resampling.BILINEAR)
    layer.putpalette(palette.astype(np.uint8).tobytes(), "RGBA")
    layer = layer.convert("RGBA")
    picture.paste(layer, mask=layer)
    return picture
