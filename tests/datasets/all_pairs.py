"""Overlaps by correlating every two images of one size, in all eight orientations.

It finds smaller and fainter overlaps than the hashed search does, in a time that grows with the square of the
set. Small thumbnails choose the pairs that are then correlated at full size.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np
import torch
from scipy import fft

from bench.datasets.progress import track
from bench.datasets.splits.correlation import FAINT_CORRELATION, LEAST_OVERLAP, correlation, detail_of
from bench.datasets.splits.orientations import ORIENTATIONS, oriented

SIDE = 64
# Unrelated thumbnails reach this in about one comparison of 5,000.
LEAST_PEAK = 0.097
SMALLEST_OVERLAP = 0.05
# In standard deviations over all shifts. Those of NEU-DET's different classes rarely pass 6.
LEAST_Z = 7
STRICT_CANDIDATES = 2
AT_ONCE = 8


def overlapping_pairs(images: Sequence[np.ndarray], strict: bool) -> list[tuple[int, int, int]]:
    """Two indices, and the orientation of the second image. The images are grey squares.

    Images that are padded by mirroring correlate by chance far more often. For them, `strict` checks only
    each image's best candidates, and asks for as large and as close an overlap as the hashed search does.
    """
    side = len(images[0])
    shifts = fft.fftfreq(2 * side, 1 / (2 * side)).astype(int)
    area = np.outer(side - np.abs(shifts), side - np.abs(shifts)).astype(np.float32)
    allowed = area >= (LEAST_OVERLAP if strict else SMALLEST_OVERLAP) * side**2
    root_of_area, places = np.sqrt(area[allowed]), np.argwhere(allowed)

    @lru_cache(maxsize=64)
    def spectrum(index: int, orientation: int) -> np.ndarray:
        return fft.rfft2(oriented(_texture(images[index]), orientation), area.shape)

    def overlaps(a: int, b: int, orientation: int) -> bool:
        sums = fft.irfft2(spectrum(a, 0) * spectrum(b, orientation).conj())[allowed] / root_of_area
        if sums.max() <= LEAST_Z * (sums.std() + 1e-9):
            return False
        dy, dx = shifts[places[sums.argmax()]]
        turned = oriented(images[b], orientation)
        return not strict or correlation(detail_of(images[a]), detail_of(turned), dx, dy) >= FAINT_CORRELATION

    return [pair for pair in _candidates(images, STRICT_CANDIDATES if strict else None) if overlaps(*pair)]


def _candidates(images: Sequence[np.ndarray], most: int | None) -> Iterator[tuple[int, int, int]]:
    thumbnails = np.stack([_thumbnail(image) for image in images])
    upright = _spectra(thumbnails).conj().resolve_conj()
    for b in track(range(1, len(images)), len(images) - 1, "Correlating all pairs"):
        turned = _spectra(np.stack([oriented(thumbnails[b], turn) for turn in range(ORIENTATIONS)]))
        blocks = upright[:b, None].split(AT_ONCE)
        peaks = torch.cat([torch.fft.irfft2(turned * block).amax((-1, -2)) for block in blocks]).ravel()
        for place in peaks.argsort(descending=True)[: int((peaks > LEAST_PEAK).sum())][:most].tolist():
            yield place // ORIENTATIONS, b, place % ORIENTATIONS


def _texture(image: np.ndarray) -> np.ndarray:
    """Of even contrast, so that a defect weighs no more than the steel around it."""
    texture = detail_of(image).texture
    return texture / (np.sqrt(cv2.GaussianBlur(texture**2, (0, 0), 5)) + 0.1)


def _thumbnail(image: np.ndarray) -> np.ndarray:
    small = cv2.resize(image.astype(np.float32), (2 * SIDE, 2 * SIDE), interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (0, 0), 0.9) - cv2.GaussianBlur(small, (0, 0), 2.5)
    small /= np.sqrt(cv2.GaussianBlur(small**2, (0, 0), 3)) + 0.05
    small = cv2.resize(small, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    small -= small.mean(axis=0, keepdims=True)
    return small - small.mean(axis=1, keepdims=True)


def _spectra(thumbnails: np.ndarray) -> torch.Tensor:
    """Half whitened, and of unit energy."""
    spectra = torch.fft.rfft2(torch.from_numpy(thumbnails))
    spectra /= (spectra.abs() + 1e-6).sqrt()
    return spectra / torch.fft.irfft2(spectra).norm(dim=(-1, -2), keepdim=True).clamp(min=1e-6)
