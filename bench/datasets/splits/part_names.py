"""The names that people and tools give to the parts of a split."""

import re
from functools import lru_cache

from bench.datasets.reading.listing import stem, suffix

TRAINVAL = "trainval"
OMITTED = "omitted"
"""Stands for the part of an image that a declared split does not name."""
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "eval", "evaluation"), "val"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), "test"),
    TRAINVAL: TRAINVAL,
}
FILLERS = frozenset(
    "image images img imgs jpegimages label labels annotation annotations "  # noqa: SIM905
    "data dataset set obj split autosplit list files".split()
)


@lru_cache(maxsize=4096)
def split_named(name: str, strict: bool = True) -> str | None:
    """`train2017` and `Validation_Images` name a part. `tensile_test` does so only if not `strict`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    parts = {PARTS[word] for word in words if word in PARTS}
    if strict and not all(word in PARTS or word in FILLERS for word in words):
        return None
    if parts == {"train", "val"}:
        return TRAINVAL
    return parts.pop() if len(parts) == 1 else None


def folder_part(file: str, strict: bool = True) -> str | None:
    """The part that the innermost of its folders names."""
    return next(filter(None, (split_named(name, strict) for name in reversed(file.split("/")[:-1]))), None)


def list_part(file: str) -> str | None:
    """The part of a list such as train.txt."""
    return split_named(stem(file)) if suffix(file) == ".txt" else None


def is_split_table(file: str) -> bool:
    return "/" not in file and stem(file).lower() in ("split", "splits")
