"""Checking a folder's pictures, and giving each its batch and split."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

from bench.core.detection import SPLITS
from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.folders import cache, shipped
from bench.core.hashing import hash_value
from bench.core.images import read_image
from bench.core.sequences import TILES
from bench.datasets.progress import track
from bench.datasets.splits.orientations import ORIENTATIONS, oriented
from bench.datasets.strips.folders import FOLDER_NAMES, STRIP_ROLES, TILE_ROLES, Picture
from bench.datasets.strips.recipe import VERSION
from bench.datasets.strips.stratified_split import stratified_split

SPLIT_VERSION = 2
SMALLEST_SIDE = 8
LONGEST_TILE = 4
"""As a multiple of its shorter side."""


def identify(pictures: Sequence[Picture]) -> str:
    return hash_value(
        [VERSION, SPLIT_VERSION, [(each.digest, each.role, each.split, each.batch) for each in pictures]]
    )


def catalogue(pictures: Sequence[Picture]) -> list[Picture]:
    """The pictures without their copies in any orientation, each with its batch, split and size."""
    name = f"{identify(pictures)}.json"
    # X-SDD's comes with the project, which spares a first run or report the search for near-duplicates.
    path = next(shipped("datasets").glob(f"*_split_{name}"), None) or cache("strips") / name
    if not path.exists():
        place = {picture.path: index for index, picture in enumerate(pictures)}
        rows = [(place[each.path], each.split, each.batch, each.side) for each in _examine(pictures)]
        with atomic(path) as draft:
            draft.write_text(json.dumps(rows))
    return [
        replace(pictures[index], split=split, batch=batch, side=side)
        for index, split, batch, side in json.loads(path.read_text())
    ]


def _examine(pictures: Sequence[Picture]) -> list[Picture]:
    distinct = _distinct(pictures)
    # Backgrounds are often sorted by kind, so their subfolder is a batch only if another class shares it.
    batches = {picture.batch for picture in distinct if picture.role != "backgrounds"}
    distinct = [each if each.batch in batches else replace(each, batch="") for each in distinct]
    by_role = ([picture for picture in distinct if picture.role == role] for role in FOLDER_NAMES)
    return stratified_split([picture for of_role in by_role for picture in _with_batches(of_role)])


def _distinct(pictures: Sequence[Picture]) -> list[Picture]:
    """Reads every picture. Of copies in two of the user's splits, the held-out one stays."""
    kept: dict[bytes, Picture] = {}
    held_out_first = sorted(pictures, key=lambda each: (each.split != "test", each.split != "val"))
    for picture in track(held_out_first, len(pictures), "Reading pictures"):
        pixels = read_image(picture.path, 1)
        _check_shape(picture, *pixels.shape[:2])
        views = (oriented(pixels[:, :, 0], orientation) for orientation in range(ORIENTATIONS))
        key = min(hashlib.sha256(view.tobytes()).digest() for view in views)
        first = kept.setdefault(key, replace(picture, side=min(pixels.shape[:2])))
        if first.role != picture.role:
            raise BadInput(f"{first.path} and {picture.path} are the same picture in two classes.")
    return list(kept.values())


def _with_batches(pictures: Sequence[Picture]) -> list[Picture]:
    # Here, because SciPy is slow to import and a job finds the catalogue in the cache.
    from bench.datasets.strips.near_duplicates import guess_batches

    loose = [picture for picture in pictures if not picture.batch]
    names = [f"picture {picture.digest[:8]}" for picture in loose]
    if loose:
        numbers = guess_batches(loose)
        # Marks that all look alike can still be split, by picture.
        if len(set(numbers)) >= len(SPLITS):
            names = [
                f"near-duplicate {each.role} {number} {each.split}".strip()
                for number, each in zip(numbers, loose, strict=True)
            ]
    named = [replace(picture, batch=name) for picture, name in zip(loose, names, strict=True)]
    return [picture for picture in pictures if picture.batch] + named


def _check_shape(picture: Picture, height: int, width: int) -> None:
    short, long = sorted((height, width))
    found = f"{picture.path} is {width}x{height} pixels"
    if picture.role in STRIP_ROLES and long != TILES * short:
        raise BadInput(f"{found}, but a strip is {TILES} square tiles in a row, such as 2240x224.")
    if picture.role in TILE_ROLES and long > LONGEST_TILE * short:
        raise BadInput(
            f"{found}, but a tile is roughly square. Whole strips go in `positive` and `negative`."
        )
    if short < SMALLEST_SIDE:
        raise BadInput(f"{found}, but a tile is at least {SMALLEST_SIDE} pixels a side.")
