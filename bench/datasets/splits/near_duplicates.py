"""Finding whole images that were saved again: mirrored, turned, rescaled or compressed anew."""

from collections.abc import Callable, Container, Iterator

import cv2
import numpy as np

from bench.datasets.splits.correlation import (
    CLEAR_CORRELATION,
    FAINT_CORRELATION,
    Overlap,
    correlation,
    detail_of,
)
from bench.datasets.splits.groups import join
from bench.datasets.splits.orientations import oriented
from bench.datasets.splits.patch_hashing import cosines, described, similar_patches

THUMBNAIL = 16
LEAST_COSINE = 0.9
# A fixed camera's frames may all have similar thumbnails, and each comparison reads two images.
MOST_PARTNERS = 2
# Parts of one shape before one camera correlate faintly too, but they come in crowds and copies do not.
MOST_FAINT_COPIES = 4


def thumbnail_of(pixels: np.ndarray) -> np.ndarray:
    small = cv2.resize(pixels.astype(np.float32), (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)
    return described((small - cv2.blur(small, (3, 3)))[None])[0]


def near_duplicates(
    thumbnails: np.ndarray, read: Callable[[int], np.ndarray], known: Container[tuple[int, int]]
) -> Iterator[Overlap]:
    """Pairs whose thumbnails match, and then their fine texture too. The `known` are passed over."""
    matches = similar_patches(thumbnails, LEAST_COSINE, any_orientation=True)
    best_first = np.argsort(-cosines(thumbnails, matches), kind="stable")
    partners = np.zeros(len(thumbnails), int)
    crowds = np.array(
        join(len(thumbnails), pairs=zip(matches.one.tolist(), matches.other.tolist(), strict=True))
    )
    crowded = np.bincount(crowds)[crowds] > MOST_FAINT_COPIES
    found = set()
    for a, b, orientation in np.column_stack(matches)[best_first].tolist():
        if (a, b) in known or (a, b) in found or min(partners[a], partners[b]) >= MOST_PARTNERS:
            continue
        partners[[a, b]] += 1
        score = _correlation(read(a), oriented(read(b), orientation))
        if score >= (CLEAR_CORRELATION if crowded[a] else FAINT_CORRELATION):
            found.add((a, b))
            yield Overlap(a, b, 0, 0, 1.0, score, orientation)


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    if np.array_equal(one, other):
        return 1.0
    size = min(one.shape[1], other.shape[1]), min(one.shape[0], other.shape[0])
    a, b = (detail_of(cv2.resize(each, size, interpolation=cv2.INTER_AREA)) for each in (one, other))
    return correlation(a, b, 0, 0)
