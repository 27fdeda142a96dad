"""The split of a data set: frozen for ours, kept as given, or made once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bench.cards.datasets import DatasetCard
from bench.core.detection import SPLITS
from bench.core.text import printable
from bench.datasets.locating import is_frozen, with_extensions
from bench.datasets.reading.labelled_images import Reading
from bench.datasets.reading.listing import fold, original_stem, stem
from bench.datasets.splits.declared_splits import SplitRow, read_split_table
from bench.datasets.splits.groups import Position, join, positions, sure_keys
from bench.datasets.splits.kept_splits import KeptImage, keep_split, kept_file, kept_parts
from bench.datasets.splits.part_names import OMITTED, TRAINVAL
from bench.datasets.splits.series import numbered_series
from bench.datasets.splits.stratified_split import stratified_split

if TYPE_CHECKING:
    from bench.datasets.splits.correlation import Overlap


@dataclass(frozen=True)
class Split:
    parts: Sequence[str]
    groups: Sequence[str]
    positions: Sequence[Position]
    origin: str
    """Where it comes from, in words."""


def without_omitted(reading: Reading) -> Reading:
    """Less the images to which the split gives no part: the frozen one if it applies, else the data's own."""
    card = reading.card
    frozen = _frozen_rows(reading, card) if is_frozen(card) else None
    parts = [row.split for row in frozen] if frozen else [item.split for item in reading.items]
    if OMITTED not in parts:
        return reading
    items = []
    for item, part in zip(reading.items, parts, strict=True):
        if part == OMITTED:
            message = f"{f'the frozen split of {card.name}' if frozen else 'the given split'} omits it"
            reading.problems.warn("not_in_split", f"{reading.show(item)}: {message}, so it is left out.")
        else:
            items.append(item)
    rest = replace(reading, items=items)
    return replace(rest, copy_of=card if card.content == rest.content else None)


def split_dataset(reading: Reading, overlaps: Sequence[Overlap] | None = None, store: bool = True) -> Split:
    """Of a reading `without_omitted`. `overlaps` takes the place of the search for them."""
    if frozen := frozen_split(reading):
        return frozen
    overlaps = search_overlaps(reading) if overlaps is None else overlaps
    items, places, given, series = reading.items, positions(reading), given_parts(reading), _series(reading)
    leaders = join(len(items), [*sure_keys(reading, places), series], [(pair.a, pair.b) for pair in overlaps])
    groups = _group_names(reading, leaders, places, series)
    by_name = ", grouped by the series in the names" if any(series) else ""
    if given and is_complete(given):
        return Split(given, groups, places, _origin(reading, given, "") + by_name)
    parts = _complete(reading, given, leaders, kept_parts(reading, groups))
    rows = [
        KeptImage(item.name, part, group, item.facts.pixels, item.split or "")
        for item, part, group in zip(items, parts, groups, strict=True)
    ]
    if store:
        keep_split(reading, rows)
    return Split(
        parts, groups, places, _origin(reading, given, f"{by_name}; runs keep it in {kept_file(rows)}")
    )


def search_overlaps(reading: Reading) -> list[Overlap]:
    # Deferred: OpenCV takes longer to import than a frozen split takes to read.
    from bench.datasets.splits.overlap_cache import cached_overlaps

    return cached_overlaps(reading)


def given_parts(reading: Reading) -> list[str] | None:
    """None where the data holds nothing out. A lone held-out part is the test part, whatever its name."""
    parts = [
        "train" if item.split in (None, TRAINVAL, OMITTED) else item.split or "" for item in reading.items
    ]
    if not {"val", "test"}.intersection(parts):
        return None
    return parts if "test" in parts else ["test" if part == "val" else part for part in parts]


def is_complete(given: Sequence[str]) -> bool:
    """Whether there is no validation part to carve from the training part."""
    return "val" in given or "train" not in given


def frozen_split(reading: Reading) -> Split | None:
    """A named set's own, also for a faithful copy in any format that brings no other split."""
    card, given = reading.card, given_parts(reading)
    named = is_frozen(card)
    copied = with_extensions(reading.copy_of) if reading.copy_of and not card.group else []
    for known in [card] if named else copied:
        if not (rows := _frozen_rows(reading, known)):
            continue
        parts = [row.split for row in rows]
        if given and not _fits(given, parts):
            if not named:
                continue
            message = f"{known.name}'s frozen split is used. To use this copy's own, run the suite custom."
            reading.problems.warn("split_replaced", f"{reading.root}: {message}")
        return Split(parts, [row.group for row in rows], positions(reading), f"{known.name}'s frozen split")
    return None


def _frozen_rows(reading: Reading, card: DatasetCard) -> list[SplitRow] | None:
    """Each image's row, if the card's table has them all."""
    if not card.split:
        return None
    table = {fold(stem(row.image)): row for row in read_split_table(card.split, reading.problems)}
    # A Label Studio prefix of digits alone cannot be told from a date, except against a list of names.
    names = [(fold(original_stem(item.file)), fold(stem(item.file))[9:]) for item in reading.items]
    rows = [row for name, shorter in names if (row := table.get(name) or table.get(shorter))]
    return rows if len(rows) == len(names) else None


def _fits(given: Sequence[str], frozen: Sequence[str]) -> bool:
    """A given split that has no val part may leave the frozen one's in train."""
    spare = {"val": "train"} if "val" not in given else {}
    return list(given) == [spare.get(part, part) for part in frozen]


def _series(reading: Reading) -> list[str]:
    """Each image's numbered series, where nothing else says which images share a coil."""
    items = reading.items
    named = reading.card.group is not None or any(item.group for item in items)
    classes = [{name for name, _ in item.boxes} for item in items]
    series = None if named else numbered_series([item.file for item in items], classes)
    if not series:
        return [""] * len(items)
    example = next(place for place, name in enumerate(series) if name)
    reading.problems.warn(
        "grouped_by_name",
        f"{reading.root}: the names show {len(set(series) - {''}):,} numbered series, such as "
        f"'{series[example]}' in {items[example].file}. Each is taken for a coil, and is one group. "
        'To group otherwise, give the card a `group` pattern, or group = "" for none.',
    )
    return series


def _complete(
    reading: Reading, given: list[str] | None, leaders: list[int], kept: Mapping[str, str]
) -> list[str]:
    free = [index for index in range(len(leaders)) if not given or given[index] == "train"]
    items, names = [reading.items[index] for index in free], SPLITS[: 2 if given else 3]
    before = [kept.get(item.facts.pixels) for item in items]
    made = stratified_split(items, [leaders[index] for index in free], names, before)
    parts = list(given or made)
    for index, part in zip(free, made, strict=True):
        parts[index] = part
    if moved := sum(old in names and old != new for old, new in zip(before, made, strict=True)):
        message = f"{moved} images changed their part of the kept split, to stay with their groups."
        reading.problems.warn("split_changed", f"{reading.root}: {message}")
    return parts


def _group_names(
    reading: Reading, leaders: list[int], places: Sequence[Position], series: Sequence[str]
) -> list[str]:
    names = {}
    taken: Counter[str] = Counter()
    for leader in sorted(set(leaders)):
        item = reading.items[leader]
        name = places[leader].coil or item.group or printable(series[leader]) or original_stem(item.name)
        taken[name] += 1
        names[leader] = name if taken[name] == 1 else f"{name} ({taken[name]})"
    return [names[leader] for leader in leaders]


def _origin(reading: Reading, given: list[str] | None, kept: str) -> str:
    if not given:
        return f"made here{kept}"
    declared = {item.split for item in reading.items}
    remarks = {
        "its val part is the test part": "test" not in declared,
        "it names no training part, so the other images are that": None in declared,
        f"val is carved from train{kept}": not is_complete(given),
    }
    said = "; ".join(remark for remark, holds in remarks.items() if holds)
    return "as it comes with the data" + (f" ({said})" if said else "")
