"""From a file or an array to the image that a model takes, unless the frame shows no steel."""

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import BadInput
from bench.core.images import MOST_PIXELS, Image, as_image, decode
from bench.records.schema import DataSummary

Frame = np.ndarray | str | os.PathLike[str]
UNREADABLE, BLACK, WHITE, OUTSIDE_WINDOW, UNUSABLE = (
    "unreadable",
    "black",
    "white",
    "outside window",
    "unusable",
)

BLACK_UP_TO, WHITE_FROM = 12, 245
BLACK_SHARE, WHITE_SHARE = 0.99, 0.998
"""Of a frame's pixels. The rest may be hot or dead cells of the sensor."""
MARGIN_SHARE, WANDER_SHARE = 1 / 8, 0.03
"""Of the width: the margin on each side, and the columns that the strip's edges cross within a frame."""
WINDOW_SLACK = 0.02
SAMPLED_PIXELS = 40_000


class BadFrame(BadInput):
    """A frame that says nothing about the steel.

    Attributes:
        kind: `unreadable`, `black`, `white`, `outside window` or `unusable`.
        frame: Its place along the coil, where one is followed.
    """

    def __init__(self, reason: str, kind: str = UNUSABLE, frame: int | None = None) -> None:
        super().__init__(reason)
        self.kind, self.frame = kind, frame


def read_frame(frame: Frame, data: DataSummary, check: bool = True) -> Image:
    """As the run's own images were read. With `check`, a frame that shows no steel raises `BadFrame`."""
    if isinstance(frame, str | os.PathLike):
        name = f"{os.fspath(frame)}: it"
        try:
            pixels = decode(Path(frame), grey=data.channels == 1).pixels
        except BadInput as error:
            raise BadFrame(str(error), UNREADABLE) from None
    else:
        name, pixels = "The frame", _pixels(frame)
    if pixels.dtype != np.uint8 and not (data.window or data.stretched):
        # Stretched to its own range, a clean frame's noise would look like defects.
        raise BadFrame(
            f"{name} is deeper than 8 bits ({pixels.dtype}), and the run was trained on 8-bit images. "
            "Convert it as those were converted.",
            UNREADABLE,
        )
    if check:
        _check_exposure(pixels, data, name)
    return as_image(pixels, data.channels, data.window)


def is_one_frame(frames: object) -> bool:
    """A path or an image can be iterated over too, and would pass for several."""
    if isinstance(frames, np.ndarray):
        return frames.ndim < 3 or frames.shape[2:] in ((1,), (3,))
    return isinstance(frames, str | os.PathLike)


def copied(frames: Iterable[Any]) -> Iterator[Any]:
    """For reading ahead, since a camera's driver may fill the same array again."""
    return (frame.copy() if isinstance(frame, np.ndarray) else frame for frame in frames)


def _pixels(array: object) -> np.ndarray:
    """Without alpha."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "uif":
        what = f"an array of {array.dtype}" if isinstance(array, np.ndarray) else f"a {type(array).__name__}"
        raise BadFrame(f"A frame is a NumPy array of numbers, or a file's path, not {what}.", UNREADABLE)
    if not array.size or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        shapes = "(height, width), or (height, width, channels) with 1, 3 or 4 channels"
        raise BadFrame(f"A frame has the shape {shapes}, not {array.shape}.", UNREADABLE)
    if array.shape[0] * array.shape[1] > MOST_PIXELS:
        raise BadFrame(f"The frame has more than the limit of {MOST_PIXELS:,} pixels.", UNREADABLE)
    return np.atleast_3d(array)[..., :3]


def _check_exposure(pixels: np.ndarray, data: DataSummary, name: str) -> None:
    # An odd step, which no pattern of a sensor's taps shares.
    step = math.isqrt(pixels.shape[0] * pixels.shape[1] // SAMPLED_PIXELS) | 1
    sample = pixels[::step, ::step]
    if sample.dtype != np.uint8 and data.window:
        low, high = data.window
        slack = WINDOW_SLACK * (high - low)
        if ((low - slack <= sample) & (sample <= high + slack)).mean() < 0.5:
            raise BadFrame(
                f"{name} lies outside the run's intensity window of {low:g} to {high:g}: "
                f"its median is {np.median(sample):g}.",
                OUTSIDE_WINDOW,
            )
    levels = as_image(sample, sample.shape[2], data.window)
    if (levels.max(axis=2) <= BLACK_UP_TO).mean() >= BLACK_SHARE:
        raise BadFrame(f"{name} is black.", BLACK)
    if _overexposed(levels.min(axis=2) >= WHITE_FROM):
        raise BadFrame(f"{name} is white.", WHITE)


def _overexposed(white: np.ndarray) -> bool:
    """White throughout, but for straight margins: beyond the strip's edges, even such a frame is dark."""
    by_column, margin = white.mean(axis=0), int(MARGIN_SHARE * white.shape[1])
    partly_white = np.abs(by_column - 0.5) < 0.48
    middle = by_column[margin : len(by_column) - margin]
    return bool(middle.mean() >= WHITE_SHARE and partly_white.mean() <= WANDER_SHARE)
