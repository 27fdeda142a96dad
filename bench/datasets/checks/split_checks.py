"""Split checks: nothing leaks, and each part has boxes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bench.core.detection import SPLITS
from bench.datasets.reading.labelled_images import Reading
from bench.datasets.splits.groups import join, positions, sure_keys
from bench.datasets.splits.splitting import (
    Split,
    frozen_split,
    given_parts,
    is_complete,
    search_overlaps,
    split_dataset,
    without_omitted,
)

if TYPE_CHECKING:
    from bench.datasets.splits.correlation import Overlap

# Images this large are whole frames, not crops.
FRAME_PIXELS = 1_000_000
# Above this the search would take most of the check's time, so it has to be asked for.
MOST_IMAGES_SEARCHED = 5000
MOST_PIXELS_SEARCHED = 1_000_000_000
NO_TRAINING_PART = (
    "all its images are held out by the given split or by the name of their folder or label file. "
    "Predictions can be scored on them, but no model can be trained."
)


def check_split(reading: Reading, search: bool | None) -> tuple[Reading, Split | None, list[Overlap] | None]:
    """The images that a run would use, their split and their overlaps. It keeps no split.

    `search` forces the overlap search on or off. Without the search, a split that needs it is not made.
    """
    reading = without_omitted(reading)
    if search is None:
        pixels = sum(item.facts.width * item.facts.height for item in reading.items)
        search = len(reading.items) <= MOST_IMAGES_SEARCHED and pixels <= MOST_PIXELS_SEARCHED
    overlaps = search_overlaps(reading) if search else None
    given, split = given_parts(reading), None
    with reading.problems.collecting("no_split"):
        if search or (given and is_complete(given)):
            split = split_dataset(reading, overlaps or [], store=False)
        else:
            split = frozen_split(reading)
    if split:
        report_split(reading, split)
        _report_overlaps(reading, split, overlaps or [])
    else:
        _report_without_split(reading)
    return reading, split, overlaps


def report_split(reading: Reading, split: Split) -> None:
    _report_leaks(reading, split.parts, split.groups)
    card, problems = reading.card, reading.problems
    present: dict[str, set[str]] = {part: set() for part in SPLITS if part in split.parts}
    if "train" not in present:
        problems.warn("no_training_part", f"{reading.root}: {NO_TRAINING_PART}")
    for item, part in zip(reading.items, split.parts, strict=True):
        present[part].update(name for name, _ in item.boxes)
    for part, names in present.items():
        if not names:
            problems.error(
                "empty_split", f"{reading.root}: the {part} part has no boxes (split: {split.origin})."
            )
        elif part != "val":
            outcome = (
                "no model can learn it" if part == "train" else "its AP is undefined and left out of the mean"
            )
            for name in sorted(set(reading.classes) - names):
                problems.warn(
                    "class_missing", f"{reading.root}: '{name}' has no boxes in {part}, so {outcome}."
                )
    _report_unknown_coils(reading)
    if card.content and card.content != reading.content:
        message = f"its images or labels differ from the published {card.name}, so it is ranked apart."
        problems.warn("altered_copy", f"{reading.root}: {message}")


def _report_unknown_coils(reading: Reading) -> None:
    items = reading.items
    by_name = any(problem.kind == "grouped_by_name" for problem in reading.problems)
    if reading.card.group is not None or by_name or given_parts(reading) or any(item.group for item in items):
        return
    if all(item.facts.width * item.facts.height >= FRAME_PIXELS for item in items):
        reading.problems.warn(
            "coils_unknown",
            f"{reading.root}: nothing says which frames share a coil, so a recurring roll mark can be in "
            "both train and test. Give the card a `group` pattern.",
        )


def _report_leaks(reading: Reading, parts: Sequence[str], groups: Sequence[str]) -> None:
    """Adds to the reading's problems what its split lets through: copies, and groups in several parts."""
    items, problems = reading.items, reading.problems
    first: dict[str, int] = {}
    for index, item in enumerate(items):
        if (other := first.setdefault(item.facts.pixels, index)) == index:
            continue
        message = f"{reading.show(item)} has the same pixels as {items[other].file}"
        if parts[index] != parts[other]:
            problems.warn(
                "duplicate_across_splits", f"{message}, but is in {parts[index]}, not {parts[other]}."
            )
        else:
            problems.warn(
                "duplicate_image",
                message + ("." if item.boxes == items[other].boxes else ", with other boxes."),
            )
    members: dict[str, dict[str, str]] = defaultdict(dict)
    for index, group in enumerate(groups):
        if first[items[index].facts.pixels] == index:
            members[group].setdefault(parts[index], items[index].file)
    for group, examples in members.items():
        if len(examples) > 1:
            spread = ", ".join(f"{file} in {part}" for part, file in examples.items())
            message = f"the group '{group}' (one coil, or overlapping crops) crosses splits: {spread}."
            problems.warn("group_across_splits", f"{reading.root}: {message}")


def _report_without_split(reading: Reading) -> None:
    places = []
    if not reading.problems.errors:
        with reading.problems.collecting("no_split"):
            places = positions(reading)
    leaders = join(len(reading.items), sure_keys(reading, places))
    groups = [(places and places[first].coil) or reading.items[first].name for first in leaders]
    _report_leaks(reading, given_parts(reading) or ["train"] * len(groups), groups)


def _report_overlaps(reading: Reading, split: Split, overlaps: list[Overlap]) -> None:
    crossing = [overlap for overlap in overlaps if split.parts[overlap.a] != split.parts[overlap.b]]
    if faint := sum(overlap.faint for overlap in crossing):
        message = f"{faint:,} pairs that overlap faintly cross splits. --json lists them."
        reading.problems.warn("faint_overlaps_across_splits", f"{reading.root}: {message}")
    for overlap in crossing:
        one, other = reading.items[overlap.a], reading.items[overlap.b]
        if not overlap.faint and one.facts.pixels != other.facts.pixels:
            reading.problems.warn(
                "overlap_across_splits",
                f"{reading.show(one)} ({split.parts[overlap.a]}) overlaps {other.file} "
                f"({split.parts[overlap.b]}) by {overlap.share:.0%}.",
            )
