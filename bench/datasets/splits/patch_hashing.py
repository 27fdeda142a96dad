"""Finding similar patches among millions, by locality-sensitive hashing."""

from typing import NamedTuple

import numpy as np

from bench.datasets.splits.orientations import BETWEEN, ORIENTATIONS, oriented

HASH_TABLES = 12
NEIGHBOURS = 3
NORM = 127
PATCHES_AT_ONCE = 16384


class PatchMatches(NamedTuple):
    one: np.ndarray
    other: np.ndarray
    """Indices, of which `one` is the lower."""
    orientation: np.ndarray
    """That in which `other` resembles `one`."""


def described(patches: np.ndarray) -> np.ndarray:
    """Square patches as int8 of one norm, less whatever runs along a whole row or column."""
    patches = patches - patches.mean(axis=1, keepdims=True)
    patches -= patches.mean(axis=2, keepdims=True)
    # The root keeps one bright spot from making two patches alike.
    patches = np.sign(patches) * np.sqrt(np.abs(patches))
    patches *= NORM / (np.linalg.norm(patches, axis=(1, 2), keepdims=True) + 1e-6)
    return patches.round().astype(np.int8)


def similar_patches(patches: np.ndarray, least_cosine: float, any_orientation: bool) -> PatchMatches:
    """Sorting by the signs of random projections makes similar patches neighbours."""
    random = np.random.default_rng(0)
    found = []
    for _ in range(HASH_TABLES):
        keys, poses = _hashed(patches, random, any_orientation)
        order = np.argsort(keys << 32 | np.arange(len(keys)))
        keys = keys[order]
        for step in range(1, NEIGHBOURS + 1):
            same = np.flatnonzero(keys[step:] == keys[:-step])
            one, other = order[same], order[same + step]
            matches = PatchMatches(one, other, BETWEEN[poses[one], poses[other]])
            similar = cosines(patches, matches) >= least_cosine
            found.append((one << 33 | other << 3 | matches.orientation)[similar])
    codes = np.unique(np.concatenate(found))
    return PatchMatches(codes >> 33, codes >> 3 & (1 << 30) - 1, codes & 7)


def cosines(patches: np.ndarray, matches: PatchMatches) -> np.ndarray:
    products = np.zeros(len(matches.one))
    for orientation in np.unique(matches.orientation).tolist():
        chosen = matches.orientation == orientation
        one, other = patches[matches.one[chosen]], oriented(patches[matches.other[chosen]], orientation)
        products[chosen] = np.einsum("ijk,ijk->i", one, other, dtype=np.int32)
    return products / NORM**2


def _hashed(
    patches: np.ndarray, random: np.random.Generator, any_orientation: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's key, and the orientation in which it was hashed.

    That is the one in which it best fits a random pattern, so a patch and its mirror image hash alike.
    """
    side = patches.shape[1]
    bits = max(8, len(patches).bit_length() + 1)
    planes = np.linalg.qr(random.standard_normal((side**2, bits + any_orientation)))[0].astype(np.float32)
    # To turn the planes back costs less than to turn every patch.
    undoing = BETWEEN[: ORIENTATIONS if any_orientation else 1, 0]
    turned = np.stack([oriented(planes.T.reshape(-1, side, side), turn) for turn in undoing])
    turned = turned.reshape(len(undoing), -1, side**2)
    keys, poses = np.zeros((2, len(patches)), np.int64)
    for start in range(0, len(patches), PATCHES_AT_ONCE):
        block = patches[start : start + PATCHES_AT_ONCE].reshape(-1, side**2).astype(np.float32)
        pose = poses[start : start + len(block)] = (block @ turned[:, -1].T).argmax(axis=1)
        for orientation, own in enumerate(turned):
            rows = np.flatnonzero(pose == orientation)
            keys[start + rows] = (block[rows] @ own[:bits].T > 0) @ 2.0 ** np.arange(bits)
    return keys, poses
