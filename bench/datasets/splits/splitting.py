"""The split of a data set: frozen for ours, kept as given, or made once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bench.core.detection import SPLITS
from bench.datasets.locating import is_frozen
from bench.datasets.reading.labelled_images import Reading
from bench.datasets.reading.listing import fold, original_stem, stem
from bench.datasets.splits.declared_splits import read_split_table
from bench.datasets.splits.groups import Position, join, positions, sure_keys
from bench.datasets.splits.kept_splits import Kept, keep, kept_file, read_kept
from bench.datasets.splits.part_names import TRAINVAL
from bench.datasets.splits.stratified_split import deal

if TYPE_CHECKING:
    from bench.datasets.splits.overlaps import Overlap


@dataclass(frozen=True)
class Split:
    parts: Sequence[str]
    groups: Sequence[str]
    positions: Sequence[Position]
    origin: str
    """Where it comes from, in words."""


def split_dataset(reading: Reading, overlaps: "Sequence[Overlap] | None" = None, store: bool = True) -> Split:
    """`overlaps` spares a second search to a caller that has made one."""
    if frozen := frozen_split(reading):
        return frozen
    items, places, given = reading.items, positions(reading), given_parts(reading)
    kept = read_kept(reading)
    rows = [kept.get(item.facts.pixels) for item in items]
    if overlaps is None and all(rows):
        touching = join(len(items), [[row and row.overlaps for row in rows]])
    else:
        found = search_overlaps(reading) if overlaps is None else overlaps
        touching = join(len(items), pairs=[(overlap.a, overlap.b) for overlap in found])
    leaders = join(len(items), sure_keys(reading, places), enumerate(touching))
    before = [row.split if row else None for row in rows]
    parts = _complete(reading, given, leaders, before)
    groups = _group_names(reading, leaders, places)
    now = [
        Kept(item.name, part, group, item.facts.pixels, items[first].facts.pixels)
        for item, part, group, first in zip(items, parts, groups, touching, strict=True)
    ]
    if store:
        unchanged = kept_file(reading).is_file() and kept == {row.pixels: row for row in now}
        keep(reading, None if unchanged else now)
    return Split(parts, groups, places, _origin(reading, given))


def search_overlaps(reading: Reading) -> "list[Overlap]":
    # Deferred: OpenCV takes longer to import than a kept split takes to read.
    from bench.datasets.splits.overlaps import Overlap, find_overlaps

    items = reading.items
    # Copies are known already, and would crowd out other matches.
    firsts = join(len(items), [[item.facts.pixels for item in items]])
    distinct = sorted(set(firsts))
    found = find_overlaps(len(distinct), lambda index: reading.pixels(items[distinct[index]], 1)[..., 0])
    copies = [Overlap(first, index, 0, 0, 1.0, 1.0) for index, first in enumerate(firsts) if first != index]
    return sorted(copies + [pair._replace(a=distinct[pair.a], b=distinct[pair.b]) for pair in found])


def given_parts(reading: Reading) -> list[str] | None:
    """None where the data has no split. A lone held-out part is the test part, whatever its name."""
    parts = ["train" if item.split in (None, TRAINVAL) else item.split or "" for item in reading.items]
    if "train" not in parts or len(set(parts)) < 2:
        return None
    return parts if "test" in parts else ["test" if part == "val" else part for part in parts]


def frozen_split(reading: Reading) -> Split | None:
    """A named set's own, also for a faithful copy in any format that brings no other split."""
    card = reading.card
    named = card if is_frozen(card) else None
    known = named or reading.copy_of
    if not known or not known.split:
        return None
    table = {fold(stem(row.image)): row for row in read_split_table(known.split)}
    # A Label Studio prefix of digits alone cannot be told from a date, except against a list of names.
    names = [(fold(original_stem(item.file)), fold(stem(item.file))[9:]) for item in reading.items]
    rows = [row for name, shorter in names if (row := table.get(name) or table.get(shorter))]
    if len(rows) < len(names):
        return None
    parts, given = [row.split for row in rows], given_parts(reading)
    if not named and (card.group or (given and not _fits(given, parts))):
        return None
    if given and not _fits(given, parts):
        message = f"{known.name}'s frozen split is used. To use this copy's own, run the suite custom."
        reading.problems.warn("split_replaced", f"{reading.root}: {message}")
    return Split(parts, [row.group for row in rows], positions(reading), f"{known.name}'s frozen split")


def _fits(given: Sequence[str], frozen: Sequence[str]) -> bool:
    """A given split that has no val part may leave the frozen one's in train."""
    spare = {"val": "train"} if "val" not in given else {}
    return list(given) == [spare.get(part, part) for part in frozen]


def _complete(
    reading: Reading, given: list[str] | None, leaders: list[int], before: list[str | None]
) -> list[str]:
    if given and "val" in given:
        return given
    free = [index for index in range(len(leaders)) if not given or given[index] == "train"]
    dealt = deal(
        [reading.items[index] for index in free],
        [leaders[index] for index in free],
        SPLITS[:2] if given else SPLITS,
        [before[index] for index in free],
    )
    parts = list(given or dealt)
    for index, part in zip(free, dealt, strict=True):
        parts[index] = part
    if moved := sum(before[index] not in (None, parts[index]) for index in free):
        message = f"{moved} images changed their part of the kept split, to stay with their groups."
        reading.problems.warn("split_changed", f"{reading.root}: {message}")
    return parts


def _group_names(reading: Reading, leaders: list[int], places: Sequence[Position]) -> list[str]:
    names = {}
    taken: Counter[str] = Counter()
    for leader in sorted(set(leaders)):
        item = reading.items[leader]
        name = places[leader].coil or item.group or original_stem(item.name)
        taken[name] += 1
        names[leader] = name if taken[name] == 1 else f"{name} ({taken[name]})"
    return [names[leader] for leader in leaders]


def _origin(reading: Reading, given: list[str] | None) -> str:
    if not given:
        return f"made here; runs keep it in {kept_file(reading)}"
    if "val" in given:
        return "as it comes with the data"
    renamed = "" if any(item.split == "test" for item in reading.items) else "its val part is the test part; "
    carved = f"val is carved from train, and runs keep it in {kept_file(reading)}"
    return f"as it comes with the data ({renamed}{carved})"
