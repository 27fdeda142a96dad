"""The overlaps among a data set's images, searched for once for each set of pixels."""

import json
import math
import threading
from contextlib import suppress

import cv2
import numpy as np

from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.hashing import hash_value
from bench.datasets.reading.labelled_images import Item, Reading
from bench.datasets.splits.correlation import Overlap
from bench.datasets.splits.groups import join
from bench.datasets.splits.overlaps import find_overlaps

SEARCH_VERSION = 2
# The search holds some 30 bytes for each pixel on each thread, so a larger image is reduced first.
MOST_PIXELS_AT_FULL_SIZE = 16_000_000
_one_large_image = threading.Lock()


def cached_overlaps(reading: Reading) -> list[Overlap]:
    items = reading.items
    # Exact copies are known already, and would crowd out other matches.
    firsts = join(len(items), [[item.facts.pixels for item in items]])
    distinct = sorted(set(firsts))
    copies = [Overlap(first, index, 0, 0, 1.0, 1.0) for index, first in enumerate(firsts) if first != index]
    found = _among(reading, distinct)
    return sorted(copies + [pair._replace(a=distinct[pair.a], b=distinct[pair.b]) for pair in found])


def _among(reading: Reading, indices: list[int]) -> list[Overlap]:
    items = [reading.items[index] for index in indices]
    key = hash_value([SEARCH_VERSION, reading.window, [item.facts.pixels for item in items]])
    file = cache("overlaps") / f"{key}.json"
    with suppress(OSError, ValueError):
        return [Overlap(*row) for row in json.loads(file.read_bytes())]
    found = find_overlaps(len(items), lambda index: _reduced_grey(reading, items[index]))
    steps = [_reduction(item) for item in items]
    found = [pair._replace(dx=pair.dx * steps[pair.a], dy=pair.dy * steps[pair.a]) for pair in found]
    with atomic(file) as draft:
        draft.write_text(json.dumps(found))
    return found


def _reduction(item: Item) -> int:
    return math.ceil(math.sqrt(item.facts.width * item.facts.height / MOST_PIXELS_AT_FULL_SIZE))


def _reduced_grey(reading: Reading, item: Item) -> np.ndarray:
    if (step := _reduction(item)) == 1:
        return reading.pixels(item, 1)[..., 0]
    size = math.ceil(item.facts.width / step), math.ceil(item.facts.height / step)
    with _one_large_image:
        return cv2.resize(reading.pixels(item, 1)[..., 0], size, interpolation=cv2.INTER_AREA)
