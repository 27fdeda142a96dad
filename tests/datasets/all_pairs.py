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
from bench.datasets.splits.correlation import detail_of
from bench.datasets.splits.orientations import ORIENTATIONS, oriented

SIDE = 64
# Unrelated thumbnails reach this in about one comparison of 5,000.
LEAST_PEAK = 0.097
LEAST_OVERLAP = 0.05
# In standard deviations over all shifts. Those of NEU-DET's different classes rarely pass 6.
LEAST_Z = 7
AT_ONCE = 8


def overlapping_pairs(images: Sequence[np.ndarray]) -> list[tuple[int, int, int]]:
    """Two indices, and the orientation of the second image. The images are grey squares."""
    side = len(images[0])
    covered = side - np.abs(fft.fftfreq(2 * side, 1 / (2 * side)))
    area = np.outer(covered, covered).astype(np.float32)
    allowed = area >= LEAST_OVERLAP * side**2
    root_of_area = np.sqrt(area[allowed])

    @lru_cache(maxsize=256)
    def spectrum(index: int, orientation: int) -> np.ndarray:
        return fft.rfft2(oriented(_texture(images[index]), orientation), area.shape)

    def z_score(a: int, b: int, orientation: int) -> float:
        sums = fft.irfft2(spectrum(a, 0) * spectrum(b, orientation).conj())[allowed] / root_of_area
        return sums.max() / (sums.std() + 1e-9)

    return [pair for pair in _candidates(images) if z_score(*pair) > LEAST_Z]


def _candidates(images: Sequence[np.ndarray]) -> Iterator[tuple[int, int, int]]:
    thumbnails = np.stack([_thumbnail(image) for image in images])
    upright = _spectra(thumbnails).conj().resolve_conj()
    for b in track(range(len(images)), len(images), "Correlating all pairs"):
        turned = _spectra(np.stack([oriented(thumbnails[b], turn) for turn in range(ORIENTATIONS)]))
        for start in range(0, b, AT_ONCE):
            peaks = torch.fft.irfft2(turned * upright[start : min(b, start + AT_ONCE), None]).amax((-1, -2))
            yield from ((start + a, b, turn) for a, turn in torch.nonzero(peaks > LEAST_PEAK).tolist())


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
