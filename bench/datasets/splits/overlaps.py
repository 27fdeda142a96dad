"""Finding images that are overlapping crops of the same steel, in any of the eight orientations.

Comparing every pair grows with the square of the set. Instead, each image gives small patches at the peaks of
its texture, which fall on the same steel in any crop. Hashing brings similar patches together, each match
votes for a shift between two images, and only shifts with several votes are checked, by correlation.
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
from bench.datasets.splits.correlation import (
    CLEAR_CORRELATION,
    FAINT_CORRELATION,
    LEAST_OVERLAP,
    Overlap,
    correlation,
    detail_of,
    shared_share,
)
from bench.datasets.splits.near_duplicates import near_duplicates, thumbnail_of
from bench.datasets.splits.orientations import oriented_points
from bench.datasets.splits.patch_hashing import described, similar_patches

LANDMARKS = 128
PATCH_OFFSETS = np.arange(-14, 15, 4)
PATCH_MARGIN = 15
PEAK_SPACING = 9
LEAST_COSINE = 0.8
LEAST_VOTES = 2
LEAST_WEIGHT = 0.75
MOST_PARTNERS = 24
# At five bytes a pixel.
MOST_PIXELS_HELD = 100_000_000
MOST_IMAGES_HELD = 64


class Candidate(NamedTuple):
    a: int
    b: int
    dx: int
    dy: int
    share: float
    orientation: int


class Landmarks(NamedTuple):
    points: np.ndarray
    patches: np.ndarray
    thumbnail: np.ndarray
    shape: tuple[int, ...]


def find_overlaps(count: int, read: Callable[[int], np.ndarray]) -> list[Overlap]:
    """Each pair once, near-duplicates among them. `read` gives the grey pixels of an image by its index."""
    if count < 2:
        return []
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        found = pool.map(lambda index: _landmarks(read(index)), range(count))
        landmarks = list(track(found, count, "Looking for overlaps"))
        # Hashing in any orientation misses more matches, so upright pairs have a pass of their own.
        candidates = sorted(_candidates(landmarks, turned=False) + _candidates(landmarks, turned=True))
        largest = max(entry.shape[0] * entry.shape[1] for entry in landmarks)
        at_once = min(MOST_PIXELS_HELD // largest + 1, MOST_IMAGES_HELD)
        blocks = groupby(candidates, lambda pair: pair.a // at_once)
        checked = (pair for _, block in blocks for pair in _check_block(list(block), read, pool))
        confirmed = filter(_is_confirmed, track(checked, len(candidates), "Checking overlaps"))
        best = {(pair.a, pair.b): pair for pair in sorted(confirmed, key=lambda pair: pair.correlation)}
    thumbnails = np.stack([entry.thumbnail for entry in landmarks])
    return sorted([*best.values(), *near_duplicates(thumbnails, read, best)])


def _is_confirmed(pair: Overlap) -> bool:
    """With no shift or turn, a faint correlation may be only the camera's own dust and pattern."""
    moved = pair.dx or pair.dy or pair.orientation
    return pair.correlation >= (FAINT_CORRELATION if moved else CLEAR_CORRELATION)


def _check_block(
    block: list[Candidate], read: Callable[[int], np.ndarray], pool: ThreadPoolExecutor
) -> Iterator[Overlap]:
    """Reading costs far more than correlating, so each `a` is held while each `b` passes by once."""
    firsts = {pair.a for pair in block}
    held = dict(zip(firsts, pool.map(lambda index: detail_of(read(index)), firsts), strict=True))
    by_second = defaultdict(list)
    for pair in block:
        by_second[pair.b].append(pair)

    def check(second: int) -> list[Overlap]:
        detail = held.get(second) or detail_of(read(second))
        return [
            Overlap(a, b, dx, dy, round(share, 3), correlation(held[a], detail.turned(turn), dx, dy), turn)
            for a, b, dx, dy, share, turn in by_second[second]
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
    points = np.stack([columns, rows], axis=1).astype(np.int32)
    return Landmarks(points, described(patches), thumbnail_of(image), pixels.shape)


def _candidates(landmarks: list[Landmarks], turned: bool) -> list[Candidate]:
    """For each pair of images with enough votes, the shift and orientation that have the most."""
    owners = np.repeat(np.arange(len(landmarks)), [len(entry.points) for entry in landmarks])
    points = np.concatenate([entry.points for entry in landmarks])
    sizes = np.array([entry.shape[::-1] for entry in landmarks])
    patches = np.concatenate([entry.patches for entry in landmarks])
    one, other, turns = similar_patches(patches, LEAST_COSINE, any_orientation=turned)
    offsets = points[one] - oriented_points(points[other], sizes[owners[other]], turns)
    votes = np.column_stack([owners[one], owners[other], offsets, turns])
    # A patch that is like many others, such as the corner of a pad, says little about where it came from.
    matches = np.bincount(np.concatenate([one, other]), minlength=len(points))
    counted = (owners[one] != owners[other]) & ((turns > 0) == turned)
    shifts, shift_of_vote, counts = np.unique(votes[counted], axis=0, return_inverse=True, return_counts=True)
    weights = np.bincount(shift_of_vote.ravel(), 1 / np.maximum(matches[one], matches[other])[counted])
    enough = np.flatnonzero((counts >= LEAST_VOTES) & (weights >= LEAST_WEIGHT))
    chosen: dict[tuple[int, int], Candidate] = {}
    partners = np.zeros(len(landmarks), int)
    for a, b, dx, dy, turn in shifts[enough[np.argsort(-weights[enough], kind="stable")]].tolist():
        share = shared_share(landmarks[a].shape, landmarks[b].shape[:: -1 if turn & 4 else 1], dx, dy)
        # A group holds together without every pair in it, and a repeating pattern would make them countless.
        if share >= LEAST_OVERLAP and (a, b) not in chosen and min(partners[a], partners[b]) < MOST_PARTNERS:
            chosen[a, b] = Candidate(a, b, dx, dy, share, turn)
            partners[[a, b]] += 1
    return list(chosen.values())
