"""Naming each label-like file and card key that was not used, so that none is passed over in silence."""

import re
from collections.abc import Collection, Iterator

from bench.cards.datasets import CARD_FILE, DatasetCard
from bench.core.tables import TABLE_SUFFIXES
from bench.core.text import name_key
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.yolo import NAME_LISTS
from bench.datasets.reading.listing import ARCHIVE_SUFFIXES, LABEL_SUFFIXES, Listing, base_name, stem, suffix
from bench.datasets.splits.part_names import list_part

PAPERWORK = re.compile(
    r"(?:^|/)(?:(?:read_?me|licen[cs]e|copying|citation|changelog|requirements)[^/]*"
    r"|dataset-metadata\.json|notes\.(?:txt|json)|labelmap\.txt|imagesets/.*)$",
    re.IGNORECASE,
)
SPLIT_NAME = re.compile(r"(?<![a-z])splits?(?![a-z])", re.IGNORECASE)
CARD_NAME = re.compile(r"\.to?ml|^dataset(?:\.(?:txt|ya?ml|ini|cfg))?$")
SETTINGS_SUFFIXES = (".yaml", ".yml", ".names", ".labels")


def unused_files(listing: Listing) -> list[str]:
    return [file for file in listing.label_like if file not in listing.used and not PAPERWORK.search(file)]


def may_hold_labels(file: str) -> bool:
    """Unlike a card, a split, a list of names or the archive that the data came in."""
    name = base_name(file).lower()
    return not (
        CARD_NAME.search(name)
        or suffix(name) in (*SETTINGS_SUFFIXES, *ARCHIVE_SUFFIXES)
        or SPLIT_NAME.search(name)
        or list_part(name)
        or (suffix(name) == ".txt" and stem(name) in NAME_LISTS)
    )


def report_unused_files(listing: Listing, problems: Problems) -> None:
    """Those that no other problem is about."""
    told = listing.files_named(problem.message for problem in problems) | listing.set_aside
    for file in unused_files(listing):
        if file not in told:
            kind, advice = _advice(file)
            problems.warn(kind, f"{listing.show(file)}: not used. {advice}")


def _advice(file: str) -> tuple[str, str]:
    name = base_name(file).lower()
    if CARD_NAME.search(name):
        return "misplaced_file", f"A card counts as {CARD_FILE} at the top of the data, or given as the path."
    if SPLIT_NAME.search(name) or list_part(name):
        return "misplaced_file", (
            "A split counts as split.csv at the top of the data, or as the card's `split`."
        )
    if suffix(name) in ARCHIVE_SUFFIXES:
        return "unused_file", "If it holds more of the data, unpack it."
    if suffix(name) not in LABEL_SUFFIXES:
        return "unused_file", "Its format is not read. Save labels as COCO or CSV, and images as PNG."
    if suffix(name) in TABLE_SUFFIXES or not may_hold_labels(file):
        return "unused_file", "Another file was given or chosen."
    return (
        "unused_file",
        "If it holds labels, give their folder as the path, in a format such as COCO or CSV.",
    )


def report_unused_keys(
    card: DatasetCard,
    label_format: str,
    spellings: Collection[str],
    deep: bool,
    colour: bool,
    problems: Problems,
) -> None:
    """Of the user's own card. `spellings` are the class names and tags in the labels."""
    if not card.written:
        return
    file, keys = card.written
    causes = {
        "window": not deep and "no image has more than 8 bits",
        "grey": keys.get("grey") and not colour and "no image has colour",
        "first_pixel": label_format not in ("voc", "csv") and f"it concerns VOC and CSV, not {label_format}",
        "run_order": label_format != "csv" and "it concerns tables of run lengths",
    }
    unused = [(f"`{key}`", cause) for key, cause in causes.items() if key in keys and cause]
    for key, cause in (*unused, *_unused_names(keys, set(map(name_key, spellings)))):
        problems.warn("unused_card_key", f"{file}: {key} has no effect, as {cause}.")


def _unused_names(keys: dict, present: set[str]) -> Iterator[tuple[str, str]]:
    for name, aliases in keys.get("classes", {}).items():
        if present.isdisjoint(map(name_key, (name, *aliases))):
            spellings = " or ".join(f"'{spelling}'" for spelling in (name, *aliases))
            yield f"`{name}` under [classes]", f"no label is named {spellings}"
    for name in keys.get("ignore", ()):
        if name_key(name) not in present:
            yield f"'{name}' in `ignore`", "no label has that name"
