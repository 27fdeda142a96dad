"""Whether a split can give honest scores: nothing leaks, and each part has boxes."""

from collections import defaultdict
from collections.abc import Sequence

from bench.core.detection import SPLITS
from bench.datasets.reading.labelled_images import Reading
from bench.datasets.splits.splitting import Split, given_parts

# Images this large are whole frames, not crops.
FRAME_PIXELS = 1_000_000


def report_split(reading: Reading, split: Split) -> None:
    report_leaks(reading, split.parts, split.groups)
    card, problems = reading.card, reading.problems
    present: dict[str, set[str]] = {part: set() for part in SPLITS}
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
    if given_parts(reading) and any(item.split in ("train", "trainval") for item in reading.items):
        for item, part in zip(reading.items, split.parts, strict=True):
            if item.split is None:
                problems.warn(
                    "not_in_split", f"{reading.show(item)}: the given split omits it. It goes to {part}."
                )
    _report_unknown_coils(reading)
    if card.content and card.content != reading.content:
        message = f"its images or labels differ from the published {card.name}, so it is ranked apart."
        problems.warn("altered_copy", f"{reading.root}: {message}")


def _report_unknown_coils(reading: Reading) -> None:
    items = reading.items
    if reading.card.group or given_parts(reading) or any(item.group for item in items):
        return
    if all(item.facts.width * item.facts.height >= FRAME_PIXELS for item in items):
        reading.problems.warn(
            "coils_unknown",
            f"{reading.root}: nothing says which frames share a coil, so a recurring roll mark can be in "
            "both train and test. Give the card a `group` pattern.",
        )


def report_leaks(reading: Reading, parts: Sequence[str], groups: Sequence[str]) -> None:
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
