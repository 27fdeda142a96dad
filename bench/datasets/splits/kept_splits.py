"""Splits that we made and that a model was trained on, kept so that editing the data moves no image.

A kept split is found only under the declaration that it was made for: the same card, label file and given
parts. Whatever was run under another declaration has no effect on it.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs

from bench.core.files import atomic
from bench.core.folders import APPLICATION
from bench.core.hashing import hash_value
from bench.core.tables import read_table, write_table
from bench.core.text import read_text
from bench.datasets.reading.labelled_images import Reading

DECIDING_KEYS = {"group", "classes", "ignore", "unlabelled", "format"}
# By its kept part: an image that has gone had no given part, or that one, or the one that it was carved from.
GIVEN_PARTS_OF_THE_GONE: tuple[dict[str, str], ...] = (
    {},
    {"train": "train", "val": "train", "test": "test"},
    {"train": "train", "val": "train", "test": "val"},
)


class KeptImage(NamedTuple):
    image: str
    split: str
    group: str
    pixels: str
    given: str
    """The part that the data itself gave it."""


def kept_file(rows: Sequence[KeptImage]) -> Path:
    return _folder() / f"{hash_value(rows)}.csv"


def kept_parts(reading: Reading, groups: Sequence[str]) -> dict[str, str]:
    """By pixels: the split last kept for this place, else for a copy of the data, else nothing."""
    given = defaultdict(set)
    for item in reading.items:
        given[item.facts.pixels].add(item.split or "")
    for pointer in (_of_place(reading), _of_content(reading, groups)):
        rows = _rows(_target(pointer))
        if rows and all(row.given in given.get(row.pixels, {row.given}) for row in rows):
            return {row.pixels: row.split for row in rows}
    return {row.pixels: row.split for row in next(_in_first_format(reading), [])}


def keep_split(reading: Reading, rows: Sequence[KeptImage]) -> None:
    file = kept_file(rows)
    if not file.is_file():
        write_table(file, KeptImage._fields, rows)
    place, content = _of_place(reading), _of_content(reading, [row.group for row in rows])
    # The first split of this content stays, so that no copy's split changes when another copy is run.
    for pointer in (place,) if _target(content) else (place, content):
        if _target(pointer) != file:
            with atomic(pointer) as draft:
                draft.write_text(file.name)


def _folder() -> Path:
    """Not the cache: a split that grew with its data cannot be made again."""
    default = Path(platformdirs.user_state_dir(APPLICATION)) / "splits"
    return Path(os.environ.get("BENCH_SPLITS") or default).expanduser()


def _of_place(reading: Reading) -> Path:
    card = reading.card
    paths = [path and str(path.resolve()) for path in (card.path or reading.root, card.split)]
    keys = card.model_dump(include=DECIDING_KEYS)
    return _folder() / "places" / hash_value([paths, keys, any(item.group for item in reading.items)])


def _of_content(reading: Reading, groups: Sequence[str]) -> Path:
    """All that a new split is made from: the pixels, labels, groups and given parts."""
    members = defaultdict(list)
    for item, group in zip(reading.items, groups, strict=True):
        members[group].append((item.facts.pixels, item.split or ""))
    return _folder() / "contents" / hash_value([reading.content, sorted(map(sorted, members.values()))])


def _target(pointer: Path) -> Path | None:
    file = _folder() / read_text(pointer) if pointer.is_file() else None
    return file if file and file.is_file() else None


def _rows(file: Path | None) -> list[KeptImage]:
    if not file or not file.is_file():
        return []
    table = read_table(file, dict.fromkeys(KeptImage._fields[:-1], ()), {"given": ()})
    return list(map(KeptImage, *map(table.text, KeptImage._fields), strict=True))


def _in_first_format(reading: Reading) -> Iterator[list[KeptImage]]:
    """Such a file has no column `given`. Its name is the hash of its images' pixels and given parts."""
    given = sorted((item.facts.pixels, item.split or "") for item in reading.items)
    if rows := _rows(_folder() / f"{hash_value(given)}.csv"):
        yield rows
    if last := _target(_folder() / "folders" / hash_value(str(reading.root.resolve()))):
        rows, now = _rows(last), dict(given)
        for was in GIVEN_PARTS_OF_THE_GONE:
            then = sorted((row.pixels, now.get(row.pixels, was.get(row.split, ""))) for row in rows)
            if hash_value(then) == last.stem:
                yield rows
