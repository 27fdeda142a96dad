"""A frozen trunk's features, computed once and shared between jobs."""

import hashlib
import time
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.adapters.periodic.settings import StripSettings
from bench.adapters.periodic.trunk import Trunk
from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.sequences import Strips, Tiles
from bench.training.loop import mixed_precision

VERSION = 1
"""Raise it when the trunk computes something else from the same weights."""
PIXELS_AT_ONCE = {"cpu": 1 << 16, "cuda": 1 << 23}


class FrozenFeatures(NamedTuple):
    vectors: Tensor
    rows: NDArray[np.int64]
    """For each strip, its steps' places in `vectors`."""
    cached_seconds: float = 0.0
    """What an earlier job spent on them, which belongs in this one's training time too."""


def as_input(tiles: Tiles, size: int) -> Tensor:
    """Tiles at the model's size. Training and prediction both come through here."""
    if tiles.shape[1] == size:
        return torch.tensor(tiles)
    method = cv2.INTER_AREA if tiles.shape[1] > size else cv2.INTER_LINEAR
    return torch.from_numpy(
        np.stack([cv2.resize(tile, (size, size), interpolation=method) for tile in tiles])
    )


def run_trunk(trunk: Trunk, pool: Tiles, inputs: NDArray[np.int64], settings: StripSettings) -> Tensor:
    """Each row of `inputs` lists the tiles of one image: a whole strip, or a tile alone."""
    device = next(trunk.parameters()).device
    at_once = max(1, PIXELS_AT_ONCE.get(device.type, PIXELS_AT_ONCE["cpu"]) // trunk.size**2)
    if trunk.sees == "strips":
        at_once = max(1, at_once // trunk.steps)
    with torch.no_grad(), mixed_precision(settings, device):
        chunks = (inputs[start : start + at_once].ravel() for start in range(0, len(inputs), at_once))
        return torch.cat([trunk(as_input(pool[chunk], trunk.size).to(device)) for chunk in chunks])


def frozen_features(trunk: Trunk, strips: Strips, settings: StripSettings) -> FrozenFeatures:
    if trunk.sees == "tiles":
        inputs, rows = np.arange(len(strips.pool))[:, None], strips.layout
    else:
        inputs, rows = strips.layout, np.arange(len(strips))[:, None]
    vectors, seconds = FeatureStore(trunk, settings).of(strips.pool, inputs)
    return FrozenFeatures(vectors, rows, seconds)


class FeatureStore:
    """Keeps what a frozen trunk computes, by its weights and its input."""

    def __init__(self, trunk: Trunk, settings: StripSettings) -> None:
        self._trunk, self._settings, self._device = trunk, settings, next(trunk.parameters()).device
        with mixed_precision(settings, self._device):
            reduced = torch.is_autocast_enabled(self._device.type)
        self._digest = hashlib.sha256(f"{VERSION} {trunk} {self._device.type} {reduced}".encode())
        for weight in trunk.parameters():
            self._digest.update(np.ascontiguousarray(weight.cpu().numpy()).data)

    def of(self, pool: Tiles, inputs: NDArray[np.int64]) -> tuple[Tensor, float]:
        """What `run_trunk` gives, and the seconds that an earlier job spent on it."""
        if not self._settings.pretrained:  # No other job has the same random weights.
            return run_trunk(self._trunk, pool, inputs, self._settings), 0.0
        digest = self._digest.copy()
        for array in (np.array(pool.shape), pool, inputs):
            digest.update(np.ascontiguousarray(array).data)
        path = cache("features") / f"{digest.hexdigest()[:32]}.safetensors"
        with suppress(FileNotFoundError, safetensors.SafetensorError):  # A damaged file is made again.
            stored = safetensors.torch.load_file(path)
            return stored["vectors"].to(self._device), stored["seconds"].item()
        start = time.perf_counter()
        vectors = run_trunk(self._trunk, pool, inputs, self._settings)
        stored = {"vectors": vectors.cpu().contiguous(), "seconds": torch.tensor(time.perf_counter() - start)}
        with atomic(path) as draft:
            draft.write_bytes(safetensors.torch.save(stored))
        return vectors, 0.0
