"""Tiles from photographs of marks and backgrounds: X-SDD's, or a user's."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property

import cv2
import numpy as np
from numpy.random import Generator

from bench.core.images import read_image
from bench.datasets.strips.compression import coarsest_table, compressed
from bench.datasets.strips.folders import TILE_ROLES, Picture
from bench.datasets.strips.pool import FAMILY, Pixels, resized

CROP = (0.86, 0.94)
CONTRAST = (12.0, 18.0)
NOISE = 1.5
FADE = 0.05
"""The share of a tile's length over which it fades to plain grey at each seam."""
LARGEST_SIDE = 256
STRONGEST_SHARE = 1 / 3


class PhotographedTiles:
    """Marks and backgrounds go through the same steps, and every tile is a new view of its picture."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        self._batches: dict[str, dict[str, list[Picture]]] = defaultdict(lambda: defaultdict(list))
        self._backgrounds: dict[str, list[Picture]] = defaultdict(list)
        self._classes = [[each for each in pictures if each.role == role] for role in TILE_ROLES]
        for picture in pictures:
            if picture.role == "marks":
                self._batches[picture.split][picture.batch].append(picture)
            else:
                self._backgrounds[picture.split].append(picture)
        # If one class were photographed larger, its tiles would be the sharper ones.
        sides = (np.median([picture.side for picture in of_class]) for of_class in self._classes)
        self._side = int(min(LARGEST_SIDE, *sides))
        self._pixels = cache(self._read)
        self._strongest = cache(self._find_strongest)

    def batch(self, split: str, family: int) -> str:
        names = list(self._batches[split])
        return names[family % len(names)]

    def family(self, rng: Generator, split: str, family: int, strong_scale: bool) -> list[Pixels]:
        marks, backgrounds = self._batches[split][self.batch(split, family)], self._backgrounds[split]
        # A small batch must repeat its pictures, so the backgrounds repeat theirs as often.
        distinct = min(len(marks), len(backgrounds), FAMILY)
        tiles = []
        for pictures in (marks, backgrounds):
            chosen = np.resize(rng.choice(len(pictures), distinct, replace=False), FAMILY)
            down, right = rng.choice((-1, 1), 2)
            tiles += [self._view(rng, pictures[index])[::down, ::right] for index in chosen]
        if strong_scale:
            scale = self._strongest(split)
            tiles = [tile + self._view(rng, scale[rng.integers(len(scale))]) for tile in tiles]
        return [_expose(rng, tile) for tile in tiles]

    def _view(self, rng: Generator, picture: Picture) -> Pixels:
        """Cut between pixels, so that neither JPEG's grid nor the resampling's has a fixed place."""
        share = rng.uniform(*CROP)
        top, left = rng.uniform(0, (1 - share) * (self._side - 1), 2)
        # Cameras roll down the rows and a strip runs to the right, so the axes change places.
        source = np.array([[0, share, left], [share, 0, top]])
        pixels, flags = self._pixels(picture).astype(np.float32), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return _standardised(cv2.warpAffine(pixels, source, pixels.shape, None, flags, cv2.BORDER_REFLECT))

    @cached_property
    def _table(self) -> list[int]:
        return coarsest_table(self._classes)

    def _read(self, picture: Picture) -> np.ndarray:
        return resized(compressed(read_image(picture.path, 1)[:, :, 0], self._table), self._side, self._side)

    def _find_strongest(self, split: str) -> list[Picture]:
        ranked = sorted(self._backgrounds[split], key=lambda picture: -self._pixels(picture).std())
        return ranked[: max(1, round(STRONGEST_SHARE * len(ranked)))]


def _standardised(tile: np.ndarray) -> Pixels:
    mean, deviation = (value.item() for value in cv2.meanStdDev(tile))
    return (tile - mean) / max(deviation, 1e-3)


def _expose(rng: Generator, tile: Pixels) -> Pixels:
    """Pictures of scale have more contrast than those of marks, and more shading to break at a seam."""
    along = np.linspace(0, 1, tile.shape[1], dtype=np.float32)
    fade = (np.minimum(along, 1 - along) / FADE).clip(max=1)
    faded = (tile - np.average(tile.mean(axis=0), weights=fade)) * fade
    return _standardised(faded) * rng.uniform(*CONTRAST) + NOISE * rng.standard_normal(tile.shape, np.float32)
