"""The parts and batches that a split table, lists, a card or the names of the files give to pictures."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bench.cards.datasets import DatasetCard
from bench.core.errors import BadInput
from bench.datasets.loading import stop_on_errors, tell_warnings
from bench.datasets.problems import Problems
from bench.datasets.reading.listing import Finder, Listing, base_name, fold
from bench.datasets.splits.declared_splits import given_splits, listed_splits, tabled_splits
from bench.datasets.splits.groups import position_in
from bench.datasets.splits.part_names import OMITTED, TRAINVAL
from bench.datasets.splits.series import numbered_series
from bench.datasets.strips.folders import Picture, in_order


def as_declared(
    pictures: Sequence[Picture], listing: Listing, card: DatasetCard
) -> tuple[list[Picture], list[str]]:
    """The pictures that are used, and remarks on what was done."""
    files = [picture.path.relative_to(listing.root).as_posix() for picture in pictures]
    problems, finder = Problems(), Finder(listing.images)
    listed = listed_splits(listing, finder, set(), problems)
    tabled, groups = tabled_splits(listing, finder, card.split, problems)
    parts = given_splits(listing, finder, {file: [] for file in files}, listed, problems, tabled)
    stop_on_errors(problems)
    tell_warnings(problems)
    coils = _by_pattern(files, card.group) if card.group else [groups.get(file, "") for file in files]
    remarks = []
    if card.group is None and not any(coils) and (series := _series(pictures, files)):
        coils = series
        remarks.append(
            f"The names show {len(set(series) - {''}):,} numbered series, which are taken for batches."
        )
    # A split of the strips alone says nothing about the tiles beside them.
    split_roles = {
        each.role for each, file in zip(pictures, files, strict=True) if parts.get(file) != OMITTED
    }
    used = [
        replace(each, split={TRAINVAL: "train", OMITTED: ""}.get(part, part), batch=fold(coil) or each.batch)
        for each, file, coil in zip(pictures, files, coils, strict=True)
        if (part := parts.get(file, "")) != OMITTED or each.role not in split_roles
    ]
    if omitted := len(pictures) - len(used):
        remarks.append(f"Pictures that the given split omits, left out: {omitted:,}.")
    return in_order(used), remarks


def _by_pattern(files: Sequence[str], pattern: str) -> list[str]:
    coils = [position_in(re.compile(pattern), file).coil or "" for file in files]
    if not any(coils):
        raise BadInput(f"The card's group pattern '{pattern}' fits no image, such as '{files[0]}'.")
    return coils


def _series(pictures: Sequence[Picture], files: Sequence[str]) -> list[str] | None:
    """Only where no subfolder names a batch. Those that only backgrounds have are kinds of background."""
    if any(each.batch and each.role != "backgrounds" for each in pictures):
        return None
    return numbered_series(list(map(base_name, files)), [{each.role} for each in pictures])
