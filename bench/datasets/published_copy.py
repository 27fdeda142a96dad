"""A named data set whose files are byte for byte those of its download."""

import hashlib
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from fnmatch import translate
from pathlib import Path
from typing import Any

from bench.cards.datasets import DatasetCard, Download
from bench.core.detection import Sample
from bench.core.errors import BadInput
from bench.core.hashing import DIGITS, hash_value
from bench.core.images import IMAGE_SUFFIXES
from bench.datasets.loading import box_arrays
from bench.datasets.locating import home_of
from bench.datasets.problems import Problems
from bench.datasets.reading.labelled_images import read_listing
from bench.datasets.reading.listing import Listing, stem, suffix


def checksum(folder: Path, source: Download) -> str:
    return hash_value(_file_hashes(folder, source))


def few_samples(
    card: DatasetCard, names: Collection[str], classes: Sequence[str], channels: int
) -> dict[str, Sample] | None:
    """Some images of a named set with their boxes, by name. None unless its files are the download's.

    A whole reading proves the same by decoding every image, which takes ten times as long as the checksum.
    `classes` and `channels` are those of the whole set.
    """
    with suppress(BadInput, OSError):
        if (
            card.source
            and hash_value(files := _file_hashes(home_of(card), card.source)) == card.source.checksum
        ):
            reading = read_listing(_listing(home_of(card), sorted(files), names), card, Problems())
            samples = {
                item.name: Sample(
                    item.name,
                    reading.root / item.file,
                    item.facts.width,
                    item.facts.height,
                    *box_arrays(item.boxes, classes),
                    item.group,
                    channels=channels,
                )
                for item in reading.items
            }
            return samples if samples.keys() >= set(names) and not reading.problems.errors else None
    return None


def _listing(root: Path, files: Sequence[str], names: Collection[str]) -> Listing:
    """A label is named as its image or, in DeepPCB, as the part of that name before `_test`."""
    stems = {own for name in map(stem, names) for own in (name, name.removesuffix("_test"))}
    kept = [file for file in files if stem(file) in stems]
    images = [file for file in kept if suffix(file) in IMAGE_SUFFIXES]
    return Listing(root, images, [file for file in kept if file not in images])


def _file_hashes(folder: Path, source: Download) -> dict[str, str]:
    """By path below `folder`. Plain strings, since `Path` objects would cost more than the hashing."""
    wanted = re.compile(rf"(?!\.)(?:{'|'.join(map(translate, source.patterns))})").match
    hashes = {}
    for place in {folder / place for place in source.take.values()}:
        walk: Any = [(place.parent, (), [place.name])] if place.is_file() else os.walk(place)
        for parent, _, names in walk:
            below = Path(parent).relative_to(folder).as_posix()
            for name in filter(wanted, names):
                with open(f"{parent}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
                    digest = hashlib.sha256(file.read()).hexdigest()[:DIGITS]
                hashes[f"{below}/{name}".removeprefix("./")] = digest
    return hashes
