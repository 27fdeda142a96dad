"""What decoding each image shows, remembered for as long as its file is unchanged."""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.hashing import DIGITS, hash_value
from bench.core.images import bands, decode_open, has_colour, intensity_levels, open_image
from bench.datasets.problems import Problems
from bench.datasets.progress import track

CACHE_VERSION = 2
MOST_THREADS = 8
# Larger images are decoded one at a time, so that memory does not grow with the number of cores.
LARGE_PIXELS = 20_000_000
_one_large_image = threading.Lock()


class Facts(NamedTuple):
    width: int
    height: int
    """Upright."""
    orientation: int
    colour: bool
    pixels: str
    """A hash of the pixels, which survives a change of name, metadata or lossless format."""
    intensities: Sequence[float] | None
    """The darkest, the median and the brightest, if the image is deeper than 8 bits."""


def image_facts(root: Path, images: Sequence[str], problems: Problems) -> dict[str, Facts]:
    """An image that cannot be read is an error in `problems`, and absent from the result."""
    found = examine_all(root, images, _examine, "images", problems)
    return {image: Facts(*facts) for image, facts in found.items()}


def examine_all(
    root: Path, files: Sequence[str], examine: Callable[[Path], Sequence[Any]], kind: str, problems: Problems
) -> dict[str, Sequence[Any]]:
    """What `examine` finds in each image file. It is kept as JSON, in the cache folder named `kind`."""
    store = cache(kind) / f"{hash_value([CACHE_VERSION, str(root.resolve())])}.json"
    known: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        known = json.loads(store.read_bytes())
    stamps = {file: _stamp(f"{root}/{file}") for file in files}
    stale = [file for file in files if file not in known or known[file][0] != stamps[file]]

    def attempt(file: str) -> Sequence[Any] | BadInput:
        try:
            return examine(root / file)
        except BadInput as error:
            return BadInput(str(error))  # without the traceback, which holds the pixels

    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        results = track(pool.map(attempt, stale), len(stale), f"Reading {kind}")
        for file, result in zip(stale, results, strict=True):
            if isinstance(result, BadInput):
                problems.error("unreadable_image", str(result))
                known.pop(file, None)
            else:
                known[file] = [stamps[file], result]
    if stale:
        with atomic(store) as draft:
            draft.write_text(json.dumps(known))
    return {file: known[file][1] for file in files if file in known}


def in_turn(file: PIL.Image.Image) -> AbstractContextManager[Any]:
    """To be held for as long as the image's pixels are."""
    return _one_large_image if file.width * file.height > LARGE_PIXELS else nullcontext()


def _stamp(path: str) -> list[int]:
    """The change time is set by the system on every write, even one that keeps size and date."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _examine(path: Path) -> Facts:
    with open_image(path) as file, in_turn(file):
        return _facts_of(*decode_open(file, path))


def _facts_of(pixels: np.ndarray, orientation: int) -> Facts:
    colour = has_colour(pixels)
    pixels = pixels if colour else pixels[..., :1]
    height, width = pixels.shape[:2]
    digest = hashlib.sha256(repr(pixels.shape).encode())
    for rows in bands(height, width):
        digest.update(np.ascontiguousarray(pixels[rows]).data)
    intensities = None if pixels.dtype == np.uint8 else intensity_levels(pixels)
    return Facts(width, height, orientation, colour, digest.hexdigest()[:DIGITS], intensities)
