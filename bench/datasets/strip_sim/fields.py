"""Random fields, from which every texture is made."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import ndtri

Field = NDArray[np.floating]

_NORMAL_QUANTILES = ndtri((np.arange(256) + 0.5) / 256).astype(np.float32)


def white(rng: Generator, shape: tuple[int, ...], deviation: float = 1.0) -> Field:
    """Normal noise in 256 steps: a table look-up is several times faster than drawing floats."""
    pixels = shape[0] * shape[1]
    steps = rng.bit_generator.random_raw(pixels // 8 + 1).view(np.uint8)[:pixels].reshape(shape)
    return np.asarray(cv2.LUT(steps, _NORMAL_QUANTILES * np.float32(deviation)), np.float32)


def smooth(
    rng: Generator, shape: tuple[int, ...], along: float, across: float, deviation: float = 1.0
) -> Field:
    """Noise whose features are about `along` rows long and `across` columns wide."""
    coarse = white(rng, (int(shape[0] / along) + 3, int(shape[1] / across) + 3), deviation)
    return stretched(coarse, shape, cv2.INTER_CUBIC)


def stretched(field: Field, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> Field:
    return np.asarray(cv2.resize(field, (shape[1], shape[0]), interpolation=interpolation), np.float32)


def displaced(field: Field, down: Field | float, right: Field | float) -> Field:
    """Each pixel's value comes from that far above it and to its left. Beyond the field it is 0."""
    places: Field = np.indices(field.shape, np.float32)
    rows, columns = places[0], places[1]
    columns -= right
    rows -= down
    return np.asarray(
        cv2.remap(field.astype(np.float32, copy=False), columns, rows, cv2.INTER_LINEAR), np.float32
    )


def blurred(field: Field, sigma: float) -> Field:
    return np.asarray(cv2.GaussianBlur(field.astype(np.float32, copy=False), (0, 0), sigma), np.float32)


def step(field: Field, softness: float) -> Field:
    """Rises from 0 to 1 over `softness`, as the field passes zero."""
    return np.clip(field * (1 / softness) + 0.5, 0, 1)


def bell(field: Field, width: float | Field) -> Field:
    return np.exp(-0.5 * (field / width) ** 2)
