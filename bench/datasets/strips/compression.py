"""Giving every picture the same JPEG history, so that a class's file format does not show in its tiles."""

import io
from collections.abc import Iterable, Sequence

import numpy as np
import PIL.Image

from bench.core.images import DECODERS
from bench.datasets.strips.folders import Picture


def coarsest_table(classes: Iterable[Sequence[Picture]]) -> list[int]:
    """The quantisation table of the most compressed class's median picture. Empty if that is lossless."""
    medians = [sorted(map(_table, pictures), key=sum)[len(pictures) // 2] for pictures in classes]
    return max(medians, key=sum)


def compressed(pixels: np.ndarray, table: list[int]) -> np.ndarray:
    """It hardly changes a picture that was saved with this table, and makes the others like it."""
    if not table:
        return pixels
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "JPEG", qtables=[table])
    return np.asarray(PIL.Image.open(file))


def _table(picture: Picture) -> list[int]:
    with PIL.Image.open(picture.path, formats=DECODERS) as file:
        return list(getattr(file, "quantization", {}).get(0, ()))
