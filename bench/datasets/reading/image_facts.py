"""What decoding each image shows, remembered for as long as its file is unchanged."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.hashing import DIGITS, hash_value
from bench.core.images import decode, has_colour, intensity_range
from bench.datasets.problems import Problems
from bench.datasets.progress import track

CACHE_VERSION = 1
MOST_THREADS = 8


class Facts(NamedTuple):
    width: int
    height: int
    """Upright."""
    orientation: int
    colour: bool
    pixels: str
    """A hash of the pixels, which survives a change of name, metadata or lossless format."""
    intensities: Sequence[float] | None
    """The darkest and brightest, if the image is deeper than 8 bits."""


def image_facts(root: Path, images: Sequence[str], problems: Problems) -> dict[str, Facts]:
    """An image that cannot be read is an error in `problems`, and absent from the result."""
    store = cache("images") / f"{hash_value([CACHE_VERSION, str(root.resolve())])}.json"
    known: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        known = json.loads(store.read_bytes())
    stamps = {image: _stamp(f"{root}/{image}") for image in images}
    stale = [image for image in images if image not in known or known[image][0] != stamps[image]]
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        results = pool.map(_examine, (root / image for image in stale))
        for image, result in zip(stale, track(results, len(stale), "Reading images"), strict=True):
            if isinstance(result, BadInput):
                problems.error("unreadable_image", str(result))
                known.pop(image, None)
            else:
                known[image] = [stamps[image], result]
    if stale:
        with atomic(store) as draft:
            draft.write_text(json.dumps(known))
    return {image: Facts(*known[image][1]) for image in images if image in known}


def _stamp(path: str) -> list[int]:
    """The change time is set by the system on every write, even one that keeps size and date."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _examine(path: Path) -> Facts | BadInput:
    try:
        pixels, orientation = decode(path)
    except BadInput as error:
        return error
    colour = has_colour(pixels)
    pixels = np.ascontiguousarray(pixels if colour else pixels[..., :1])
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(pixels.data)
    intensities = None if pixels.dtype == np.uint8 else intensity_range(pixels)
    return Facts(
        pixels.shape[1], pixels.shape[0], orientation, colour, digest.hexdigest()[:DIGITS], intensities
    )
