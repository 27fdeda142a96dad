"""A user's labelled strips, taken as they are."""

from collections.abc import Iterator, Sequence

import numpy as np

from bench.core.images import read_image
from bench.core.sequences import TILES, Strips, Tiles, cut_tiles
from bench.datasets.progress import track
from bench.datasets.strips.folders import Picture
from bench.datasets.strips.pool import cached_tiles, resized


def read_strips(pictures: Sequence[Picture], size: int) -> Strips:
    count = TILES * len(pictures)
    digests = [picture.digest for picture in pictures]

    def cut() -> Iterator[Tiles]:
        for picture in track(pictures, len(pictures), "Cutting strips"):
            yield _tiles(picture, size)

    return Strips(
        pool=cached_tiles(digests, count, size, cut()),
        layout=np.arange(count).reshape(-1, TILES),
        labels=np.array([picture.role == "positive" for picture in pictures]),
        groups=np.array([picture.batch for picture in pictures]),
    )


def _tiles(picture: Picture, size: int) -> Tiles:
    pixels = read_image(picture.path, 1)[:, :, 0]
    if pixels.shape[0] > pixels.shape[1]:
        pixels = pixels.T
    return cut_tiles(resized(pixels, size, TILES * size))
