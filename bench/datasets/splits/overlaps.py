"""Finding images that are overlapping crops of the same steel.

Comparing every pair grows with the square of the set. Instead, each image gives small patches at the peaks of
its texture, which fall on the same steel in any crop. Hashing brings like patches together, each match votes
for a shift between two images, and only shifts with several votes are checked, by correlating the overlap.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from typing import NamedTuple

import cv2
import numpy as np

from bench.datasets.progress import track

LEAST_OVERLAP = 0.25
CLEAR_CORRELATION = 0.9
# On smooth steel, compression noise holds a true overlap well below 0.9. Unrelated crops stay under 0.3.
FAINT_CORRELATION = 0.5
LEAST_AGREEMENT = 0.2

LANDMARKS = 128
PATCH_OFFSETS = np.arange(-14, 15, 4)
PATCH_MARGIN = 15
PEAK_SPACING = 9
HASH_TABLES = 12
NEIGHBOURS = 3
LEAST_LIKENESS = 0.8
LEAST_VOTES = 2
LEAST_WEIGHT = 0.75
MOST_PARTNERS = 24
DETAIL_SIGMA = 4.0
# An even sample of this many pixels gives a large overlap's correlation to about 0.002.
SAMPLED_PIXELS = 250_000
# At five bytes a pixel.
MOST_PIXELS_HELD = 100_000_000
MOST_IMAGES_HELD = 64


class Overlap(NamedTuple):
    a: int
    b: int
    dx: int
    dy: int
    """Where the top left corner of `b` lies in `a`."""
    share: float
    """Of the smaller image."""
    correlation: float

    @property
    def faint(self) -> bool:
        return self.correlation < CLEAR_CORRELATION


class Candidate(NamedTuple):
    a: int
    b: int
    dx: int
    dy: int
    share: float


class Detail(NamedTuple):
    texture: np.ndarray
    signs: np.ndarray


class Landmarks(NamedTuple):
    points: np.ndarray
    patches: np.ndarray
    shape: tuple[int, ...]


def find_overlaps(count: int, read: Callable[[int], np.ndarray]) -> list[Overlap]:
    """`read` gives the grey pixels of an image by its index."""
    if count < 2:
        return []
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        found = pool.map(lambda index: _landmarks(read(index)), range(count))
        landmarks = list(track(found, count, "Looking for overlaps"))
        candidates = _candidates(landmarks)
        largest = max(entry.shape[0] * entry.shape[1] for entry in landmarks)
        at_once = min(MOST_PIXELS_HELD // largest + 1, MOST_IMAGES_HELD)
        blocks = groupby(candidates, lambda pair: pair.a // at_once)
        checked = (pair for _, block in blocks for pair in _check_block(list(block), read, pool))
        return sorted(
            pair
            for pair in track(checked, len(candidates), "Checking overlaps")
            # With no shift, a faint likeness may be only the camera's own dust and pattern.
            if pair.correlation >= (FAINT_CORRELATION if pair.dx or pair.dy else CLEAR_CORRELATION)
        )


def _check_block(
    block: list[Candidate], read: Callable[[int], np.ndarray], pool: ThreadPoolExecutor
) -> Iterator[Overlap]:
    """Reading costs far more than correlating, so each `a` is held while each `b` passes by once."""
    firsts = {pair.a for pair in block}
    held = dict(zip(firsts, pool.map(lambda index: _detail(read(index)), firsts), strict=True))
    by_second = defaultdict(list)
    for pair in block:
        by_second[pair.b].append(pair)

    def check(second: int) -> list[Overlap]:
        detail = held.get(second) or _detail(read(second))
        return [
            Overlap(a, b, dx, dy, round(share, 3), round(_correlation(held[a], detail, dx, dy), 4))
            for a, b, dx, dy, share in by_second[second]
        ]

    return chain.from_iterable(pool.map(check, by_second))


def _landmarks(pixels: np.ndarray) -> Landmarks:
    image = pixels.astype(np.float32)
    texture = cv2.GaussianBlur(image, (0, 0), 1.5) - cv2.blur(image, (11, 11))
    # Streaks along a whole row or column are alike in every frame of a camera.
    peaks = texture - cv2.blur(texture, (1, 15))
    peaks -= cv2.blur(peaks, (15, 1))
    strength = np.abs(peaks)
    is_peak = (strength == cv2.dilate(strength, np.ones((PEAK_SPACING,) * 2, np.uint8))) & (strength > 0.01)
    rows, columns = np.nonzero(is_peak[PATCH_MARGIN:-PATCH_MARGIN, PATCH_MARGIN:-PATCH_MARGIN])
    rows, columns = rows + PATCH_MARGIN, columns + PATCH_MARGIN
    best = np.argsort(-strength[rows, columns], kind="stable")[:LANDMARKS]
    rows, columns = rows[best], columns[best]
    patches = texture[rows[:, None, None] + PATCH_OFFSETS[:, None], columns[:, None, None] + PATCH_OFFSETS]
    patches -= patches.mean(axis=1, keepdims=True)
    patches -= patches.mean(axis=2, keepdims=True)
    patches = patches.reshape(len(best), PATCH_OFFSETS.size**2)
    # The root keeps one bright spot from making two patches alike.
    patches = np.sign(patches) * np.sqrt(np.abs(patches))
    patches *= 127 / (np.linalg.norm(patches, axis=1, keepdims=True) + 1e-6)
    return Landmarks(
        np.stack([columns, rows], axis=1).astype(np.int32), patches.round().astype(np.int8), pixels.shape
    )


def _like_patches(patches: np.ndarray) -> np.ndarray:
    """Pairs of indices. Sorting by the signs of random projections makes like patches neighbours."""
    random = np.random.default_rng(0)
    bits = max(8, len(patches).bit_length() + 1)
    blocks = np.array_split(patches, len(patches) // 65536 + 1)
    found = []
    for _ in range(HASH_TABLES):
        planes = np.linalg.qr(random.standard_normal((patches.shape[1], bits)))[0].astype(np.float32)
        powers = 2.0 ** np.arange(bits)
        keys = np.concatenate([(block.astype(np.float32) @ planes > 0) @ powers for block in blocks]).astype(
            np.int64
        )
        order = np.argsort(keys << 32 | np.arange(len(keys)))
        keys = keys[order]
        for step in range(1, NEIGHBOURS + 1):
            same = np.flatnonzero(keys[step:] == keys[:-step])
            one, other = order[same], order[same + step]
            like = (
                np.einsum("ij,ij->i", patches[one], patches[other], dtype=np.int32) >= LEAST_LIKENESS * 127**2
            )
            found.append(one[like] << 32 | other[like])
    pairs = np.unique(np.concatenate(found))
    return np.stack([pairs >> 32, pairs & 0xFFFFFFFF])


def _candidates(landmarks: list[Landmarks]) -> list[Candidate]:
    """For each pair of images with enough votes, the shift that has the most, and its overlap."""
    owners = np.repeat(np.arange(len(landmarks)), [len(entry.points) for entry in landmarks])
    points = np.concatenate([entry.points for entry in landmarks])
    one, other = _like_patches(np.concatenate([entry.patches for entry in landmarks]))
    votes = np.column_stack([owners[one], owners[other], points[one] - points[other]])
    # A patch that is like many others, such as the corner of a pad, says little about where it came from.
    matches = np.bincount(np.concatenate([one, other]), minlength=len(points))
    apart = votes[:, 0] != votes[:, 1]
    shifts, shift_of_vote, counts = np.unique(votes[apart], axis=0, return_inverse=True, return_counts=True)
    weights = np.bincount(shift_of_vote.ravel(), 1 / np.maximum(matches[one], matches[other])[apart])
    enough = np.flatnonzero((counts >= LEAST_VOTES) & (weights >= LEAST_WEIGHT))
    chosen: dict[tuple[int, int], Candidate] = {}
    partners = np.zeros(len(landmarks), int)
    for a, b, dx, dy in shifts[enough[np.argsort(-weights[enough], kind="stable")]].tolist():
        rows, columns = _shared(landmarks[a].shape, landmarks[b].shape, dx, dy)
        smaller = min(np.prod(landmarks[a].shape), np.prod(landmarks[b].shape))
        share = float((rows.stop - rows.start) * (columns.stop - columns.start) / smaller)
        # A group holds together without every pair in it, and a repeating pattern would make them countless.
        if share >= LEAST_OVERLAP and (a, b) not in chosen and min(partners[a], partners[b]) < MOST_PARTNERS:
            chosen[a, b] = Candidate(a, b, dx, dy, share)
            partners[[a, b]] += 1
    return sorted(chosen.values())


def _shared(a: tuple[int, ...], b: tuple[int, ...], dx: int, dy: int) -> tuple[slice, slice]:
    """The rows and columns of `a` that `b` covers."""
    return slice(max(0, dy), min(a[0], b[0] + dy)), slice(max(0, dx), min(a[1], b[1] + dx))


def _sampled(rows: slice, columns: slice) -> tuple[slice, slice]:
    """The step is odd, so that it does not fall in with JPEG's blocks."""
    area = (rows.stop - rows.start) * (columns.stop - columns.start)
    return slice(rows.start, rows.stop, (area // SAMPLED_PIXELS) | 1), columns


def _detail(pixels: np.ndarray) -> Detail:
    texture = pixels.astype(np.float32)
    texture -= cv2.GaussianBlur(texture, (0, 0), DETAIL_SIGMA)
    signs = np.rint(texture.clip(-1, 1)).astype(np.int8)
    # What runs the image's whole length, such as a scratch or the strip's edge, is alike in different steel.
    texture -= texture.mean(axis=0, keepdims=True)
    texture -= texture.mean(axis=1, keepdims=True)
    return Detail(texture, signs)


def _correlation(a: Detail, b: Detail, dx: int, dy: int) -> float:
    """0 unless the likeness is spread over the overlap: two like defects on smooth steel also correlate."""
    in_a = _sampled(*_shared(a.signs.shape, b.signs.shape, dx, dy))
    in_b = _sampled(*_shared(b.signs.shape, a.signs.shape, -dx, -dy))
    if (a.signs[in_a] * b.signs[in_b]).mean() < LEAST_AGREEMENT:
        return 0.0
    one, other = ((part - part.mean()).ravel() for part in (a.texture[in_a], b.texture[in_b]))
    return float(one @ other / (np.sqrt(float(one @ one) * float(other @ other)) + 1e-9))
