"""Whether two images show the same steel, where one is laid on the other."""

from typing import NamedTuple

import cv2
import numpy as np

from bench.datasets.splits.orientations import oriented

LEAST_OVERLAP = 0.25
CLEAR_CORRELATION = 0.9
# On smooth steel, compression noise holds a true overlap well below 0.9. Unrelated crops stay under 0.3.
FAINT_CORRELATION = 0.5
LEAST_AGREEMENT = 0.2
DETAIL_SIGMA = 4.0
# An even sample of this many pixels gives a large overlap's correlation to about 0.002.
SAMPLED_PIXELS = 250_000


class Overlap(NamedTuple):
    a: int
    b: int
    dx: int
    dy: int
    """Where the top left corner of `b`, in its `orientation`, lies in `a`."""
    share: float
    """Of the smaller image."""
    correlation: float
    orientation: int = 0

    @property
    def faint(self) -> bool:
        return self.correlation < CLEAR_CORRELATION


class Detail(NamedTuple):
    texture: np.ndarray
    signs: np.ndarray

    def turned(self, orientation: int) -> Detail:
        return Detail(oriented(self.texture, orientation), oriented(self.signs, orientation))


def detail_of(pixels: np.ndarray) -> Detail:
    texture = pixels.astype(np.float32)
    texture -= cv2.GaussianBlur(texture, (0, 0), DETAIL_SIGMA)
    signs = np.rint(texture.clip(-1, 1)).astype(np.int8)
    # What runs the image's whole length, such as a scratch or the strip's edge, is alike in different steel.
    texture -= texture.mean(axis=0, keepdims=True)
    texture -= texture.mean(axis=1, keepdims=True)
    return Detail(texture, signs)


def correlation(a: Detail, b: Detail, dx: int, dy: int) -> float:
    """0 unless they agree all over the overlap: two similar defects on smooth steel also correlate."""
    in_a = _sampled(*shared(a.signs.shape, b.signs.shape, dx, dy))
    in_b = _sampled(*shared(b.signs.shape, a.signs.shape, -dx, -dy))
    if (a.signs[in_a] * b.signs[in_b]).mean() < LEAST_AGREEMENT:
        return 0.0
    one, other = ((part - part.mean()).ravel() for part in (a.texture[in_a], b.texture[in_b]))
    return round(float(one @ other / (np.sqrt(float(one @ one) * float(other @ other)) + 1e-9)), 4)


def shared(a: tuple[int, ...], b: tuple[int, ...], dx: int, dy: int) -> tuple[slice, slice]:
    """The rows and columns of `a` that `b` covers."""
    return slice(max(0, dy), min(a[0], b[0] + dy)), slice(max(0, dx), min(a[1], b[1] + dx))


def shared_share(a: tuple[int, ...], b: tuple[int, ...], dx: int, dy: int) -> float:
    rows, columns = shared(a, b, dx, dy)
    return (rows.stop - rows.start) * (columns.stop - columns.start) / min(a[0] * a[1], b[0] * b[1])


def _sampled(rows: slice, columns: slice) -> tuple[slice, slice]:
    """The step is odd, so that it does not fall in with JPEG's blocks."""
    area = (rows.stop - rows.start) * (columns.stop - columns.start)
    return slice(rows.start, rows.stop, (area // SAMPLED_PIXELS) | 1), columns
