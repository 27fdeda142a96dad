"""What a line does to its images, for `--robustness`.

Scores under one name must stay comparable, so a corruption that is changed needs a new name.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from bench.core.detection import Sample
from bench.core.images import Image

DEFOCUS_RADIUS, MOTION_ROWS, NOISE_LEVELS = 2, 7, 8
DIM_GAIN, UNEVEN_GAINS, STRETCH = 0.6, (0.5, 1.25), 1.25


def _defocus(image: Image, _: Generator) -> np.ndarray:
    offsets = np.arange(-DEFOCUS_RADIUS, DEFOCUS_RADIUS + 1)
    # A pixel on the rim of the disc lies partly inside it.
    disc = np.clip(DEFOCUS_RADIUS + 0.5 - np.hypot(offsets, offsets[:, None]), 0, 1)
    return cv2.filter2D(image, -1, disc / disc.sum())


def _motion_blur(image: Image, _: Generator) -> np.ndarray:
    return cv2.blur(image, (1, MOTION_ROWS))


def _noise(image: Image, rng: Generator) -> np.ndarray:
    return image + NOISE_LEVELS * rng.standard_normal(image.shape, np.float32)


def _dimming(image: Image, _: Generator) -> np.ndarray:
    return image * np.float32(DIM_GAIN)


def _uneven_light(image: Image, rng: Generator) -> np.ndarray:
    left, right = rng.permutation(UNEVEN_GAINS)
    return image * np.linspace(left, right, image.shape[1], dtype=np.float32)[:, None]


class Corruption(NamedTuple):
    title: str
    method: str
    change: Callable[[Image, Generator], np.ndarray] = lambda image, _: image
    stretch: float = 1
    """Along the strip, of the image and its boxes."""

    def rows(self, height: int) -> int:
        return round(height * self.stretch)

    def apply(self, image: Image) -> Image:
        """The corrupted copy. What is random in it follows from the pixels, so every model sees the same."""
        height, width, channels = image.shape
        changed = self.change(image, np.random.default_rng(zlib.crc32(image.tobytes())))
        if changed.dtype != np.uint8:
            changed = np.rint(changed).clip(0, 255).astype(np.uint8)
        return cv2.resize(changed, (width, self.rows(height))).reshape(-1, width, channels).astype(np.uint8)


CORRUPTIONS = {
    "defocus": Corruption("Defocus", f"a disc of radius {DEFOCUS_RADIUS} px", _defocus),
    "motion_blur": Corruption("Motion blur", f"{MOTION_ROWS} px along the strip", _motion_blur),
    "noise": Corruption("Sensor noise", f"Gaussian, {NOISE_LEVELS} of 255 grey levels", _noise),
    "dimming": Corruption("Dimming", f"{DIM_GAIN:.0%} of the light", _dimming),
    "uneven_light": Corruption(
        "Uneven light", "from {:.0%} at one side to {:.0%} at the other".format(*UNEVEN_GAINS), _uneven_light
    ),
    "stretch": Corruption("Stretch", f"{STRETCH:g} times as long, as on a slower line", stretch=STRETCH),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class CorruptedSample(Sample):
    original: Sample
    corruption: Corruption

    @classmethod
    def of(cls, sample: Sample, corruption: Corruption) -> CorruptedSample:
        height = corruption.rows(sample.height)
        boxes = sample.boxes * np.array([1, height / sample.height] * 2)
        own = {field.name: getattr(sample, field.name) for field in fields(Sample)}
        # Without a frame number, its match table keeps no places of faint boxes, and is far smaller.
        own |= {"height": height, "boxes": boxes, "frame": None}
        return cls(**own, original=sample, corruption=corruption)

    def read(self) -> Image:
        return self.corruption.apply(self.original.read())
