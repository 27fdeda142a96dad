"""What `bench data check` finds out. It keeps no split, so a card added afterwards still counts."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from bench.core.detection import SPLITS
from bench.core.errors import BadInput
from bench.datasets.checks.split_checks import report_leaks, report_split
from bench.datasets.locating import SIMULATOR, locate
from bench.datasets.reading.labelled_images import Reading, read_dataset
from bench.datasets.splits.groups import join, positions, sure_keys
from bench.datasets.splits.overlaps import Overlap
from bench.datasets.splits.splitting import Split, frozen_split, given_parts, search_overlaps, split_dataset

# Above this the search would take most of the check's time, so it has to be asked for.
MOST_IMAGES_SEARCHED = 5000
MOST_PIXELS_SEARCHED = 1_000_000_000


@dataclass(frozen=True)
class Check:
    reading: Reading
    split: Split | None
    """None if it cannot be made, or needs the overlap search that was skipped."""
    overlaps: list[Overlap] | None
    """None if they were not searched for."""

    def boxes_by_class(self, part: str | None = None) -> dict[str, int]:
        items = self.reading.items
        if part and self.split:
            items = [item for item, own in zip(items, self.split.parts, strict=True) if own == part]
        counts = Counter(name for item in items for name, _ in item.boxes)
        return {name: counts[name] for name in self.reading.classes}

    def as_json(self) -> dict[str, Any]:
        reading, split, items = self.reading, self.split, self.reading.items
        return {
            "name": reading.card.name,
            "format": reading.format,
            "images": len(items),
            "boxes": sum(len(item.boxes) for item in items),
            "classes": self.boxes_by_class(),
            "clean_images": sum(not item.boxes for item in items),
            "channels": reading.channels,
            "window": reading.window,
            "content": reading.content,
            "splits": split and {part: split.parts.count(part) for part in SPLITS},
            "split_origin": split and split.origin,
            "groups": split and len(set(split.groups)),
            "problems": [problem._asdict() for kind in reading.problems.by_kind() for problem in kind],
            "overlaps": self._pairs(faint=False),
            "faint_overlaps": self._pairs(faint=True),
        }

    def _pairs(self, faint: bool) -> list[dict[str, Any]] | None:
        if self.overlaps is None:
            return None
        items = self.reading.items
        return [
            overlap._asdict() | {"a": items[overlap.a].name, "b": items[overlap.b].name}
            for overlap in self.overlaps
            if overlap.faint == faint
        ]


def check_dataset(name_or_path: str, search: bool | None = None) -> Check:
    """`search` forces the overlap search on or off."""
    if name_or_path == SIMULATOR:
        raise BadInput(f"{SIMULATOR} is drawn from a recipe, and has no label files to check.")
    reading = read_dataset(locate(name_or_path))
    if search is None:
        pixels = sum(item.facts.width * item.facts.height for item in reading.items)
        search = len(reading.items) <= MOST_IMAGES_SEARCHED and pixels <= MOST_PIXELS_SEARCHED
    overlaps = search_overlaps(reading) if search else None
    split = None
    with reading.problems.collecting("no_split"):
        split = _split(reading, overlaps)
    if split:
        report_split(reading, split)
        _report_overlaps(reading, split, overlaps or [])
    else:
        _report_without_split(reading)
    return Check(reading, split, overlaps)


def _split(reading: Reading, overlaps: list[Overlap] | None) -> Split | None:
    if overlaps is not None or "val" in (given_parts(reading) or ()):
        return split_dataset(reading, overlaps or [], store=False)
    return frozen_split(reading)


def _report_without_split(reading: Reading) -> None:
    places = []
    if not reading.problems.errors:
        with reading.problems.collecting("no_split"):
            places = positions(reading)
    leaders = join(len(reading.items), sure_keys(reading, places))
    groups = [(places and places[first].coil) or reading.items[first].name for first in leaders]
    report_leaks(reading, given_parts(reading) or ["train"] * len(groups), groups)


def _report_overlaps(reading: Reading, split: Split, overlaps: list[Overlap]) -> None:
    crossing = [overlap for overlap in overlaps if split.parts[overlap.a] != split.parts[overlap.b]]
    if faint := sum(overlap.faint for overlap in crossing):
        message = f"{faint:,} pairs that overlap with a faint likeness cross splits. --json lists them."
        reading.problems.warn("faint_overlaps_across_splits", f"{reading.root}: {message}")
    for overlap in crossing:
        one, other = reading.items[overlap.a], reading.items[overlap.b]
        if not overlap.faint and one.facts.pixels != other.facts.pixels:
            reading.problems.warn(
                "overlap_across_splits",
                f"{reading.show(one)} ({split.parts[overlap.a]}) overlaps {other.file} "
                f"({split.parts[overlap.b]}) by {overlap.share:.0%}.",
            )
