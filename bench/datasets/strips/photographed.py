"""Tiles from photographs of marks and backgrounds: X-SDD's, or a user's."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from bench.core.images import read_image
from bench.datasets.strips.folders import Picture
from bench.datasets.strips.pool import FAMILY, Pixels, resized

JPEG_QUALITY = 70
"""Below what cameras and data sets use, so that it covers whatever a picture went through before."""
CROP = (0.88, 1.0)
CONTRAST = (12.0, 18.0)
NOISE = 1.5
LARGEST_SIDE = 256
STRONGEST_SHARE = 1 / 3


class PhotographedTiles:
    """Marks and backgrounds go through the same steps, and every tile is a new view of its picture."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        self._batches: dict[str, dict[str, list[Picture]]] = defaultdict(lambda: defaultdict(list))
        self._backgrounds: dict[str, list[Picture]] = defaultdict(list)
        sides = defaultdict(list)
        for picture in pictures:
            sides[picture.role].append(picture.side)
            if picture.role == "marks":
                self._batches[picture.split][picture.batch].append(picture)
            else:
                self._backgrounds[picture.split].append(picture)
        # If one class were photographed larger, its tiles would be the sharper ones.
        self._side = min(LARGEST_SIDE, *(int(np.median(of_role)) for of_role in sides.values()))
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
        side = round(self._side * rng.uniform(*CROP))
        top, left = rng.integers(0, self._side - side + 1, 2)
        crop = self._pixels(picture)[top : top + side, left : left + side]
        # Cameras roll down the rows, and a strip runs to the right.
        return _standardised(resized(crop.T.astype(np.float32), self._side, self._side))

    def _read(self, picture: Picture) -> np.ndarray:
        _, encoded = cv2.imencode(
            ".jpg", read_image(picture.path, 1), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
        )
        return resized(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)), self._side, self._side)

    def _find_strongest(self, split: str) -> list[Picture]:
        ranked = sorted(self._backgrounds[split], key=lambda picture: -self._pixels(picture).std())
        return ranked[: max(1, round(STRONGEST_SHARE * len(ranked)))]


def _standardised(tile: Pixels) -> Pixels:
    mean, deviation = (value.item() for value in cv2.meanStdDev(tile))
    return (tile - mean) / max(deviation, 1e-3)


def _expose(rng: Generator, tile: Pixels) -> Pixels:
    """Pictures of marks are the flatter ones, so contrast is drawn anew, as brightness is."""
    return _standardised(tile) * rng.uniform(*CONTRAST) + NOISE * rng.standard_normal(tile.shape, np.float32)
