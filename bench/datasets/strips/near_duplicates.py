"""Finding pictures of the same mark, or of the same steel, where no folder names the batches."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, sparse

from bench.core.images import read_image
from bench.datasets.splits.overlaps import find_overlaps
from bench.datasets.strips.folders import Picture
from bench.datasets.strips.pool import resized

SAME_MARK = 0.5
"""The correlation, at the best shift, above which two pictures count as prints of one mark."""
THUMBNAIL = 32
PADDED = (48, 48)
NEIGHBOURS = 24
ROWS_AT_ONCE = 256


def guess_batches(pictures: Sequence[Picture]) -> NDArray[np.int32]:
    """Numbers the groups of pictures that overlap or show one mark, directly or in a chain."""

    def read(index: int) -> np.ndarray:
        return read_image(pictures[index].path, 1)[:, :, 0]

    count = len(pictures)
    pairs = [(index, index) for index in range(count)]
    pairs += [(overlap.a, overlap.b) for overlap in find_overlaps(count, read)]
    if pictures[0].role == "marks":
        pairs += _same_marks(np.stack([resized(read(index), THUMBNAIL, THUMBNAIL) for index in range(count)]))
    links = sparse.coo_array((np.ones(len(pairs)), tuple(np.array(pairs).T)), (count, count))
    return sparse.csgraph.connected_components(links, directed=False)[1]


def _same_marks(thumbnails: NDArray[np.uint8]) -> Iterator[tuple[int, int]]:
    detail = thumbnails.astype(np.float32)
    detail -= ndimage.gaussian_filter(detail, (0, 1.5, 1.5))
    detail /= np.linalg.norm(detail, axis=(1, 2), keepdims=True).clip(min=1e-3)
    spectra = fft.rfft2(detail, PADDED)
    # A shift leaves a spectrum's magnitude as it is, so only pictures of like magnitude need a closer look.
    magnitudes = np.abs(spectra).reshape(len(spectra), -1)
    magnitudes /= np.linalg.norm(magnitudes, axis=1, keepdims=True).clip(min=1e-3)
    neighbours = min(NEIGHBOURS, len(spectra))
    for start in range(0, len(spectra), ROWS_AT_ONCE):
        distance = -magnitudes[start : start + ROWS_AT_ONCE] @ magnitudes.T
        for picture, nearest in enumerate(distance.argpartition(neighbours - 1)[:, :neighbours], start):
            peaks = fft.irfft2(spectra[nearest] * spectra[picture].conj(), PADDED).max(axis=(1, 2))
            yield from ((picture, other) for other in nearest[peaks > SAME_MARK])
