"""The contracts of the detection task.

Images are uint8 arrays of shape (height, width, channels): one channel for grey data, else RGB.
Rows run along the strip and columns across it.
Boxes are float xyxy, 0-based, in pixels of the original image. Labels index a tuple of class names.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.images import Image, read_image

Boxes = NDArray[np.floating]
Labels = NDArray[np.int64]
SPLITS = ("train", "val", "test")


class Detections(NamedTuple):
    """What a detector found in one image, in any order."""

    boxes: Boxes
    """Shape (n, 4): left, top, right and bottom, in pixels of the image that `predict` was given."""
    scores: NDArray[np.floating]
    """Shape (n,), from 0 to 1. Include faint boxes, since average precision reads the whole ranking."""
    labels: Labels
    """Shape (n,): indices into `Setup.classes`."""

    @classmethod
    def none(cls) -> Detections:
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))


@dataclass(frozen=True, eq=False)
class Sample:
    """One image and its true boxes. The pixels stay on disk until `read` is called."""

    name: str
    """Unique within the data set."""
    path: Path
    width: int
    height: int
    boxes: Boxes
    """Shape (n, 4), as in `Detections`. A clean image has none."""
    labels: Labels
    group: str
    """Images that overlap or share a coil have one group, and are split and resampled together."""
    channels: int = 1
    window: tuple[float, float] | None = None
    """The intensities that become 0 and 255, for images deeper than 8 bits."""
    coil: str | None = None
    frame: int | None = None
    """Its place among the consecutive frames of the coil, counted from 0."""
    digest: str = ""
    """A hash of its pixels. A simulator needs none: its recipe and the name decide them."""

    def read(self) -> Image:
        """Decodes the file anew: upright, as uint8 (height, width, channels)."""
        return read_image(self.path, self.channels, self.window)


@dataclass(frozen=True, eq=False)
class DetectionData:
    name: str
    classes: tuple[str, ...]
    train: tuple[Sample, ...]
    val: tuple[Sample, ...]
    test: tuple[Sample, ...]
    content: str
    """A hash of the images and labels, whatever their format and place (a simulator: of its recipe)."""
    channels: int = 1
    simulated: bool = False
    mm_per_pixel: tuple[float, float] | None = None
    """Along the strip, then across it."""
    note: str = ""
    """What a reader of the scores must know about this data."""
