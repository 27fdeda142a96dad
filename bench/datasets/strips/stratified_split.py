"""A split of whole batches of pictures, stratified by class, made before any strip is composed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bench.core.detection import SPLITS
from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.datasets.strips.folders import FOLDER_NAMES, Picture

SHARES = {"test": 0.2, "val": 0.15}


def stratified_split(pictures: Sequence[Picture]) -> list[Picture]:
    """Keeps the user's splits and fills the missing ones. A batch has one split in all its classes."""
    given: dict[str, str] = {}
    for picture in pictures:
        if picture.split and given.setdefault(picture.batch, picture.split) != picture.split:
            raise BadInput(
                f"The batch `{picture.batch}` is in both {given[picture.batch]} and {picture.split} "
                f"({picture.path}). Keep it in one, or the test would hold what was trained on."
            )
    splits = {batch: split for batch, split in given.items() if split != "train"}
    for role in FOLDER_NAMES:
        if of_role := [picture for picture in pictures if picture.role == role]:
            _split_role(of_role, given, splits)
    return [replace(picture, split=splits[picture.batch]) for picture in pictures]


def _split_role(pictures: Sequence[Picture], given: dict[str, str], splits: dict[str, str]) -> None:
    sizes = Counter(picture.batch for picture in pictures)
    free = sorted((batch for batch in sizes if batch not in splits), key=hash_value)
    for split, share in SHARES.items():
        if any(picture.split == split for picture in pictures):
            continue
        held = sum(size for batch, size in sizes.items() if splits.get(batch) == split)
        # The user's training folder lends batches to validation, but to the test only as a last resort.
        offered = [batch for batch in free if split == "val" or batch not in given] or free
        wanted = max(1, round(share * len(pictures))) - held
        spare = len(free) - SPLITS.index(split)
        splits.update(dict.fromkeys(_take(offered, sizes, wanted)[: max(spare, 0 if held else 1)], split))
        free = [batch for batch in free if batch not in splits]
    splits.update(dict.fromkeys(free, "train"))
    if {splits[batch] for batch in sizes} != set(SPLITS):
        raise BadInput(
            f"`{pictures[0].role}` has too few batches or different pictures ({len(sizes)}) to fill train, "
            "val and test. Each subfolder is a batch, and stays in one split."
        )


def _take(batches: Sequence[str], sizes: Counter[str], wanted: int) -> list[str]:
    """Batches in turn while they fit. One that would be most of the split is taken only if it is needed."""
    taken, passed, room = [], [], wanted
    for batch in batches:
        if sizes[batch] <= min(room, wanted / 2):
            taken.append(batch)
            room -= sizes[batch]
        else:
            passed.append(batch)
    if passed and room > max(wanted, 0) / 2:
        taken.append(min(passed, key=sizes.__getitem__))
    return taken
