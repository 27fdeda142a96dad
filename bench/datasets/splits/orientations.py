"""The eight ways to turn and mirror an image, numbered 0 to 7."""

import numpy as np

ORIENTATIONS = 8


def oriented(array: np.ndarray, orientation: int) -> np.ndarray:
    """A view of the last two axes: 4 transposes, then 2 flips the rows and 1 flips the columns."""
    if orientation & 4:
        array = array.swapaxes(-1, -2)
    return array[..., :: -1 if orientation & 2 else 1, :: -1 if orientation & 1 else 1]


def oriented_sizes(sizes: np.ndarray, orientations: np.ndarray) -> np.ndarray:
    """Each row is a width and a height."""
    return np.where(orientations[:, None] & 4, sizes[:, ::-1], sizes)


def oriented_points(points: np.ndarray, sizes: np.ndarray, orientations: np.ndarray) -> np.ndarray:
    """Where the pixels at (x, y) come to lie, each in an image of its own size and orientation."""
    points, sizes = oriented_sizes(points, orientations), oriented_sizes(sizes, orientations)
    return np.where(orientations[:, None] & np.array([1, 2]), sizes - 1 - points, points)


def _between(one: int, other: int) -> int:
    probe = np.arange(4).reshape(2, 2)
    return next(
        turn
        for turn in range(ORIENTATIONS)
        if np.array_equal(oriented(oriented(probe, turn), one), oriented(probe, other))
    )


BETWEEN = np.array([[_between(one, other) for other in range(ORIENTATIONS)] for one in range(ORIENTATIONS)])
"""If A in orientation i equals B in orientation j, then A equals B in orientation BETWEEN[i, j]."""
