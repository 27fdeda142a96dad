"""What `bench data check` finds out. It keeps no split, so a card added afterwards still counts."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from bench.core.detection import SPLITS
from bench.core.errors import BadInput
from bench.core.text import printable
from bench.datasets.checks.split_checks import check_split
from bench.datasets.locating import SIMULATOR, locate
from bench.datasets.reading.labelled_images import Reading, read_dataset
from bench.datasets.splits.correlation import Overlap
from bench.datasets.splits.splitting import Split


@dataclass(frozen=True)
class DataCheck:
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

    def used_files(self) -> dict[str, list[str]]:
        """By what each was used for: labels, class names, split or card."""
        files = defaultdict(list)
        for file, purpose in sorted(self.reading.used.items()):
            files[purpose].append(printable(file))
        if written := self.reading.card.written:
            files.setdefault("card", [printable(str(written[0]))])
        return dict(sorted(files.items()))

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
            "used": self.used_files(),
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


def check_dataset(name_or_path: str, search: bool | None = None) -> DataCheck:
    """`search` forces the overlap search on or off."""
    if name_or_path == SIMULATOR:
        raise BadInput(f"{SIMULATOR} is drawn from a recipe, and has no label files to check.")
    return DataCheck(*check_split(read_dataset(locate(name_or_path)), search))
