"""The tiles of one split, rendered once and kept on disk."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.hashing import hash_value
from bench.core.sequences import Tiles
from bench.datasets.progress import track
from bench.datasets.strips.patterns import MOST_MARKS

FAMILY = MOST_MARKS
"""Tiles of each kind in a family: enough that no strip needs one twice."""
MEAN_BRIGHTNESS = (122.0, 134.0)

Pixels = NDArray[np.float32]


class TileSource(Protocol):
    def batch(self, split: str, family: int) -> str:
        """The batch that a family's marks come from."""

    def family(self, rng: Generator, split: str, family: int, strong_scale: bool) -> list[Pixels]:
        """`FAMILY` tiles with a mark, then as many without, which are as alike as those with."""


@dataclass(frozen=True, eq=False)
class Pool:
    tiles: Tiles
    """Family after family, as `TileSource.family` gives them."""
    batches: NDArray[np.str_]
    """By family."""


class _DrawnOnDemand:
    """Stands in for a pool's tiles where only a few are looked at."""

    def __init__(self, draw: Callable[[int], Tiles]) -> None:
        self._draw = lru_cache(maxsize=None)(draw)

    def __getitem__(self, indices: NDArray[np.int64]) -> Tiles:
        return np.stack(
            [self._draw(index // (2 * FAMILY))[index % (2 * FAMILY)] for index in indices.tolist()]
        )


def build_pool(
    source: TileSource,
    content: str,
    split: str,
    families: int,
    size: int,
    strong_scale: bool = False,
    lazy: bool = False,
) -> Pool:
    """A `lazy` pool gives its tiles only strip by strip, and draws no others."""

    def draw(family: int) -> Tiles:
        rng = seeded("tiles", split, family, strong_scale)
        tiles = source.family(rng, split, family, strong_scale)
        return np.stack([_level(rng, resized(tile, size, size)) for tile in tiles])

    def render() -> Iterable[Tiles]:
        yield from map(draw, track(range(families), families, "Drawing tiles"))

    batches = np.array([source.batch(split, family) for family in range(families)])
    if lazy:
        return Pool(cast(Tiles, _DrawnOnDemand(draw)), batches)
    return Pool(cached_tiles([content, split, strong_scale], 2 * FAMILY * families, size, render()), batches)


def cached_tiles(key: object, count: int, size: int, blocks: Iterable[Tiles]) -> Tiles:
    """Mapped from disk, so that a job reads only what it uses. `blocks` is run only the first time."""
    path = cache("strips") / f"{hash_value([key, count, size])}.npy"
    if not path.exists():
        with atomic(path) as draft, draft.open("wb") as file:
            header = {"descr": "|u1", "fortran_order": False, "shape": (count, size, size)}
            np.lib.format.write_array_header_1_0(file, header)
            for block in blocks:
                file.write(block.tobytes())
    return np.asarray(np.load(path, mmap_mode="r"))


def seeded(*names: object) -> Generator:
    """The strips are the same for every model and seed."""
    return np.random.default_rng(int(hash_value(names), 16))


def resized(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    shrinks = pixels.shape[0] >= height
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def _level(rng: Generator, tile: Pixels) -> Tiles:
    """Every tile gets its brightness by the same draw, so neither it nor the step at a seam shows a mark."""
    return (tile - tile.mean() + rng.uniform(*MEAN_BRIGHTNESS)).round().clip(0, 255).astype(np.uint8)
