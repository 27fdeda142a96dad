"""The overlaps among a data set's images, searched for once for each set of pixels."""

import json
from contextlib import suppress

from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.hashing import hash_value
from bench.datasets.reading.labelled_images import Reading
from bench.datasets.splits.correlation import Overlap
from bench.datasets.splits.groups import join
from bench.datasets.splits.overlaps import find_overlaps

SEARCH_VERSION = 2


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
    found = find_overlaps(len(items), lambda index: reading.pixels(items[index], 1)[..., 0])
    with atomic(file) as draft:
        draft.write_text(json.dumps(found))
    return found
