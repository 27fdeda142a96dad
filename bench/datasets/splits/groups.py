"""Which images belong together by their coil, name or exact pixels, and joining them into groups."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from bench.core.errors import BadInput
from bench.core.text import name_key, printable
from bench.datasets.reading.labelled_images import Reading
from bench.datasets.reading.listing import (
    ROBOFLOW_NAME,
    fold,
    folder_of,
    original_stem,
    original_stems,
    stem,
    suffix,
)

COPY_MARK = re.compile(r"( ?\(\d\)|[ _-]+(copy|kopie|copie|copia|副本)( ?\d)?)+$")
# More images of one name are a series, or the first frames of many coils.
MOST_UPLOADS = 3


class Position(NamedTuple):
    coil: str | None
    frame: int | None


def positions(reading: Reading) -> list[Position]:
    """By the card's pattern. Frames count from each coil's first, and keep their gaps."""
    if not reading.card.group:
        return [Position(None, None)] * len(reading.items)
    pattern = re.compile(reading.card.group)
    found = [position_in(pattern, item.file) for item in reading.items]
    if found and not any(coil for coil, _ in found):
        example = reading.items[0].file
        raise BadInput(f"The card's group pattern '{pattern.pattern}' fits no image, such as '{example}'.")
    first: dict[str | None, int] = {}
    for item, (coil, frame) in zip(reading.items, found, strict=True):
        if coil is None:
            message = "the card's group pattern does not fit it, so it belongs to no coil."
            reading.problems.warn("no_group", f"{reading.show(item)}: {message}")
        elif frame is not None:
            first[coil] = min(frame, first.get(coil, frame))
    return [Position(coil, None if frame is None else frame - first[coil]) for coil, frame in found]


def position_in(pattern: re.Pattern[str], file: str) -> Position:
    original = original_stem(file) + file[len(file) - len(suffix(file)) :]
    texts = (original, original_stem(file), f"{folder_of(file)}/{original}".lstrip("/"), file)
    found = next(filter(None, map(pattern.search, texts)), None)
    if not found:
        return Position(None, None)
    coil = found["coil"] if "coil" in pattern.groupindex else found[min(pattern.groups, 1)]
    frame = found.groupdict().get("frame")
    if frame and not frame.isdecimal():
        raise BadInput(
            f"The card's group pattern finds the frame '{frame}' in '{file}', which is not a number."
        )
    return Position(printable(coil) if coil else None, int(frame) if frame and coil else None)


def sure_keys(reading: Reading, places: Sequence[Position]) -> list[Sequence[str | None]]:
    """What ties images together without a search. A coil is one however it was typed."""
    items = reading.items
    return [
        [item.facts.pixels for item in items],
        [name_key(item.group.removesuffix(".0")) for item in items],
        [fold(place.coil or "") for place in places],
        # Roboflow's augmented copies of one image share the name before their hash.
        [original_stem(item.file) if ROBOFLOW_NAME.fullmatch(stem(item.file)) else None for item in items],
        _uploads([item.file for item in items]),
    ]


def _uploads(files: Sequence[str]) -> list[str | None]:
    """The name that an image had before a second upload or a file manager changed it."""
    names = [COPY_MARK.sub("", fold(name)) for name in original_stems(files)]
    renamed = {name for name, file in zip(names, files, strict=True) if name != fold(stem(file))}
    counts = Counter(names)
    return [name if name in renamed and counts[name] <= MOST_UPLOADS else None for name in names]


def join(
    count: int, keys: Iterable[Sequence[Hashable]] = (), pairs: Iterable[tuple[int, int]] = ()
) -> list[int]:
    """For each item, the first of its group. Items join by a pair, or by sharing a key that isn't blank."""
    leader = list(range(count))

    def find(item: int) -> int:
        while leader[item] != item:
            leader[item] = leader[leader[item]]
            item = leader[item]
        return item

    links = list(pairs)
    for column in keys:
        first: dict[Hashable, int] = {}
        links += [(first.setdefault(key, item), item) for item, key in enumerate(column) if key]
    for one, other in links:
        low, high = sorted((find(one), find(other)))
        leader[high] = low
    return [find(item) for item in range(count)]
