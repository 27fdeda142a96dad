"""Run-length masks as Kaggle, COCO, CVAT and Label Studio write them. A fault raises ValueError."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.core.images import MOST_PIXELS
from bench.datasets.reading.formats.annotation import Corners, number
from bench.datasets.reading.masks.regions import region_boxes


def whole_numbers(text: str) -> np.ndarray:
    try:
        return np.array(text.strip("[]").replace(",", " ").split(), np.int64)
    except ValueError, OverflowError:
        raise ValueError(f"the run lengths must be whole numbers, not {text[:40]!r}") from None


def kaggle_boxes(pairs: np.ndarray, width: int, height: int, along_rows: bool) -> list[Corners]:
    """`pairs` holds each run's first pixel, counted from 1, and its length. Runs go down the columns."""
    starts, lengths = pairs[np.argsort(pairs[:, 0])].T
    if starts[0] < 1:
        raise ValueError("a run starts at 0, and pixels must count from 1. Add 1 to each start")
    if lengths.min() < 0 or max(starts[-1], lengths.max(), (starts - 1 + lengths).max()) > width * height:
        raise ValueError(f"its runs do not fit the {width}x{height} image. Use the image that was labelled")
    ends = np.maximum.accumulate(starts - 1 + lengths)
    starts = np.maximum(starts - 1, np.append(0, ends[:-1]))
    counts = np.diff(np.column_stack([starts, ends]).ravel(), prepend=0)
    return _alternating_boxes(counts, width, height, along_rows)


def coco_boxes(segmentation: dict[str, Any]) -> tuple[list[Corners], tuple[int, int]]:
    """With the width and height that the mask states. Runs go down the columns."""
    height, width = (int(number(side, "the mask's size")) for side in segmentation["size"])
    counts = segmentation["counts"]
    counts = _uncompressed(counts) if isinstance(counts, str) else counts
    runs = whole_numbers(" ".join(map(str, counts)))
    return _alternating_boxes(runs, width, height, along_rows=False), (width, height)


def cvat_boxes(text: str, left: int, top: int, width: int, height: int) -> list[Corners]:
    """Runs go along the rows of the mask's own rectangle."""
    boxes = _alternating_boxes(whole_numbers(text), width, height, along_rows=True)
    return [(x1 + left, y1 + top, x2 + left, y2 + top) for x1, y1, x2, y2 in boxes]


def brush_boxes(packed: Sequence[int], width: int, height: int) -> list[Corners]:
    """Label Studio packs the canvas's RGBA bytes bit by bit, as repeats and literals. Alpha is the paint."""
    _check_size(width, height)
    content = bytes(list(packed))
    place = 0

    def take(bits: int) -> int:
        nonlocal place
        first, place = place >> 3, place + bits
        if (last := (place + 7) >> 3) > len(content):
            raise ValueError("the brush's data is cut short")
        return int.from_bytes(content[first:last]) >> (-place & 7) & ((1 << bits) - 1)

    total, word = take(32), take(5) + 1
    if total != 4 * width * height or word != 8:
        raise ValueError(f"the brush's data does not fit its size of {width}x{height}")
    length_bits = [take(4) + 1 for _ in range(4)]
    alpha = np.zeros(width * height, np.uint8)
    start = 0
    while start < total:
        repeats, length = take(1), take(length_bits[take(2)]) + 1
        pixels = slice(start // 4, (start + length) // 4)
        if repeats:
            alpha[pixels] = take(8)
        else:
            alpha[pixels] = np.frombuffer(take(8 * length).to_bytes(length), np.uint8)[3 - start % 4 :: 4]
        start += length
    return region_boxes(alpha.reshape(height, width) > alpha.max() // 2)


def _alternating_boxes(counts: np.ndarray, width: int, height: int, along_rows: bool) -> list[Corners]:
    """`counts` are the lengths of background and defect in turn."""
    _check_size(width, height)
    if not counts.size:
        return []
    if counts.min() < 0 or counts.max() > width * height or counts.sum() > width * height:
        raise ValueError(f"its run lengths do not fit its size of {width}x{height}")
    # Only the lines from the first defect to the last are drawn.
    line = width if along_rows else height
    skipped = int(counts[0]) // line
    counts = np.append(counts[0] % line, counts[1 : len(counts) // 2 * 2])
    painted = np.repeat(np.arange(len(counts)) % 2 == 1, counts)
    if not painted.size:
        return []
    lines = np.append(painted, np.zeros(-len(painted) % line, bool)).reshape(-1, line)
    boxes = region_boxes(lines, top=skipped)
    return boxes if along_rows else [(y1, x1, y2, x2) for x1, y1, x2, y2 in boxes]


def _check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or width * height > MOST_PIXELS:
        raise ValueError(f"a mask of {width}x{height} is empty, or above the limit of {MOST_PIXELS:,} pixels")


def _uncompressed(text: str) -> list[int]:
    """Five bits a letter, lowest first. From the fourth on, a count is a change from the last but one."""
    counts: list[int] = []
    value = shift = 0
    for letter in text:
        if not 0 <= (code := ord(letter) - 48) < 64 or shift > 35:
            raise ValueError("its compressed run lengths are damaged")
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= (1 << shift) * bool(code & 16)
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
