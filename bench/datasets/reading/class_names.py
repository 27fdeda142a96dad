"""From the class names as they were typed to the classes of the data set."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from difflib import get_close_matches

from bench.cards.datasets import DatasetCard
from bench.core.errors import BadInput
from bench.core.text import name_key
from bench.datasets.problems import Problems

MOST_CLASSES = 1000
MISSPELLING_SIMILARITY = 0.82
STRAY_LENGTH = 2
# A name is suspect only beside one that is used this many times as often.
RARITY = 5


def resolve_classes(
    counts: Counter[str], first_seen: Mapping[str, str], card: DatasetCard, problems: Problems
) -> dict[str, str]:
    """The class of each spelling that is used. Spellings that the card ignores are absent."""
    if len(counts) > MOST_CLASSES:
        raise BadInput(f"The labels have {len(counts):,} class names, and the limit is {MOST_CLASSES:,}.")
    on_card, ignored = card.meanings, card.ignored
    by_key = dict(on_card)
    resolved = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling.swapcase())):
        key, where = name_key(spelling), first_seen[spelling]
        if key in ignored:
            message = f"the card ignores the class '{spelling}' ({_boxes(counts[spelling])})."
            problems.warn("ignored_class", f"{where}: {message}")
            continue
        composed = unicodedata.normalize("NFC", spelling)
        resolved[spelling] = name = by_key.setdefault(key, composed)
        if name != composed and key not in on_card:
            problems.warn(
                "class_spelling", f"{where}: '{spelling}' ({_boxes(counts[spelling])}) is read as '{name}'."
            )
    totals: Counter[str] = Counter()
    for spelling, name in resolved.items():
        totals[name] += counts[spelling]
    for spelling, name in resolved.items():
        if name not in card.classes and (doubt := _doubt(name, totals)):
            problems.warn(
                "misspelt_class", f"{first_seen[spelling]}: '{name}' ({_boxes(totals[name])}) {doubt}"
            )
    return resolved


def in_order(names: set[str]) -> tuple[str, ...]:
    """Alphabetical, since the order in a label file is an accident of its format."""
    return tuple(sorted(names, key=str.casefold))


def _doubt(name: str, totals: Counter[str]) -> str | None:
    key = name_key(name)
    # Names that differ in a number, such as scale_1 and scale_2, are grades.
    commoner = {
        name_key(other): other
        for other, count in totals.items()
        if (count, other) > (totals[name], name) and _digits(other) == _digits(name)
    }
    if near := get_close_matches(key, commoner, n=1, cutoff=MISSPELLING_SIMILARITY):
        meant = commoner[near[0]]
        return f"looks like a misspelling of '{meant}'. If so, list it under [classes] in the card."
    longer = sum(count for other, count in totals.items() if len(other) > STRAY_LENGTH)
    if len(name) <= STRAY_LENGTH and key.isascii() and RARITY * totals[name] <= longer / len(totals):
        return "looks like a slip of the keyboard. If so, list it under `ignore` in the card."
    return None


def _digits(name: str) -> str:
    return "".join(filter(str.isdigit, name))


def _boxes(count: int) -> str:
    return "1 box" if count == 1 else f"{count:,} boxes"
