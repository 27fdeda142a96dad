"""Decoding image files."""

from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray

Image = NDArray[np.uint8]


def read_image(path: Path, channels: int, window: tuple[float, float] | None = None) -> Image:
    with PIL.Image.open(path) as file:
        return np.atleast_3d(np.array(file.convert("L" if channels == 1 else "RGB")))
