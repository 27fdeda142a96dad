"""Sound steel, and the camera's view of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from bench.core.images import Image
from bench.datasets.strip_sim.fields import Field, blurred, smooth, step, stretched, white

LENS_BLUR = 0.6


@dataclass(frozen=True)
class Finish:
    """How one coil looks. Textures are standard deviations, as shares of the brightness."""

    brightness: float
    grain: float
    streaks: float
    mottle: float
    sensor_noise: float
    """In grey levels."""

    @classmethod
    def draw(cls, rng: Generator) -> Finish:
        return cls(
            brightness=rng.uniform(110, 145),
            grain=rng.uniform(0.022, 0.04),
            streaks=rng.uniform(0.006, 0.016),
            mottle=rng.uniform(0.008, 0.02),
            sensor_noise=rng.uniform(1.0, 1.7),
        )


def steel(rng: Generator, shape: tuple[int, int], finish: Finish) -> Field:
    """Reflectance near 1: fine grain, streaks in the rolling direction, and cloudy patches."""
    # All but the grain change slowly along the strip, so they are drawn on every fourth row.
    coarse = (shape[0] // 4 + 1, shape[1])
    slow = smooth(rng, coarse, 12, 2.5, finish.streaks)
    slow += smooth(rng, coarse, 80, 9, 0.6 * finish.streaks)
    slow += smooth(rng, coarse, 2, 5, 0.6 * finish.mottle)
    slow += smooth(rng, coarse, 14, 30, finish.mottle)
    slow += 1
    surface = stretched(slow, shape)
    surface += blurred(white(rng, shape, finish.grain), LENS_BLUR)
    return surface


def scale_cover(rng: Generator, shape: tuple[int, int], strength: float) -> Field:
    """A factor that darkens steel with flakes and specks of scale, from none at 0 to heavy at 1."""
    size = rng.uniform(2.5, 4 + 5 * strength)
    density = smooth(rng, shape, 90, 45, 0.45) + smooth(rng, shape, size * rng.uniform(1.2, 3), size)
    flakes = step(density + smooth(rng, shape, 2.5, 2, 0.3) - (2.9 - 2.1 * strength), 0.7)
    return 1 - flakes * (rng.uniform(0.3, 0.5) * np.sqrt(strength).item())


def photograph(rng: Generator, radiance: Field, finish: Finish) -> Image:
    """Adds the sensor's noise, and rounds to 8 bits."""
    grey = cv2.add(radiance, white(rng, radiance.shape, finish.sensor_noise), dtype=cv2.CV_8U)
    return np.asarray(grey, np.uint8)[:, :, None]
