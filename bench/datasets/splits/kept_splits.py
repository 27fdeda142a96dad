"""Splits that we made, kept outside the data set so that editing labels or adding images moves no image."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from bench.core.files import atomic
from bench.core.folders import APPLICATION
from bench.core.hashing import hash_value
from bench.core.tables import read_table, write_table
from bench.datasets.reading.labelled_images import Reading


class Kept(NamedTuple):
    image: str
    split: str
    group: str
    pixels: str
    overlaps: str
    """Equal for images that overlap, so that the search is not repeated."""


def kept_file(reading: Reading) -> Path:
    """Named by the images and their given parts, so that it is found from any copy of the data."""
    key = hash_value(sorted((item.facts.pixels, item.split or "") for item in reading.items))
    return _folder() / f"{key}.csv"


def read_kept(reading: Reading) -> dict[str, Kept]:
    """By pixels: the split of these images, else the last one of this folder, else nothing."""
    file = kept_file(reading)
    if not file.is_file():
        with suppress(FileNotFoundError):
            file = _folder() / _pointer(reading).read_text()
    if not file.is_file():
        return {}
    table = read_table(file, dict.fromkeys(Kept._fields, ()))
    return {row.pixels: row for row in map(Kept, *map(table.text, Kept._fields))}


def keep(reading: Reading, rows: Iterable[Kept] | None) -> None:
    """With no rows, only notes that this folder's split is the one already kept."""
    file, pointer = kept_file(reading), _pointer(reading)
    if rows is not None:
        write_table(file, Kept._fields, rows)
    if not pointer.is_file() or pointer.read_text() != file.name:
        with atomic(pointer) as draft:
            draft.write_text(file.name)


def _folder() -> Path:
    """Not the cache: a split that grew with its data cannot be made again."""
    default = Path(platformdirs.user_state_dir(APPLICATION)) / "splits"
    return Path(os.environ.get("BENCH_SPLITS") or default).expanduser()


def _pointer(reading: Reading) -> Path:
    return _folder() / "folders" / hash_value(str(reading.root.resolve()))
