"""Stratified group K-fold cross-validation: every image is tested once, and no group straddles two parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bench.core.detection import DetectionData, Sample
from bench.core.errors import BadInput
from bench.datasets.splits.stratified_split import SHARES, stratify


def cut_into_folds(data: DetectionData, count: int) -> list[DetectionData]:
    """Each fold's split of all the images, whatever split they had.

    A fold validates on a part of the next fold's test images, so no image is validated on twice either.
    """
    samples = (*data.train, *data.val, *data.test)
    needed = 4 if count == 2 else count  # Of two folds, each also holds the other's validation part.
    if (marked := _marked_groups(samples)) < needed:
        raise BadInput(
            f"--folds {count} needs {needed} independent groups of images with defects, and {data.name} has "
            f"{marked}, as copies, overlapping crops and coils stay together. Take fewer folds, or add data."
        )
    tests = list(_split(samples, {str(fold): 1 / count for fold in range(count)}).values())
    folds = []
    for test, following in zip(tests, [*tests[1:], tests[0]], strict=True):
        share, val = SHARES["val"] * count, following
        if share < 1 and _marked_groups(following) > 1:
            val = _split(following, {"train": 1 - share, "val": share})["val"]
        held_out = {*test, *val}
        train = tuple(sample for sample in samples if sample not in held_out)
        if not _marked_groups(train):
            raise BadInput(f"With --folds {count}, a fold of {data.name} has no defects left to train on.")
        folds.append(replace(data, train=train, val=val, test=test))
    return folds


def _marked_groups(samples: Sequence[Sample]) -> int:
    return len({sample.group for sample in samples if len(sample.labels)})


def _split(samples: Sequence[Sample], shares: Mapping[str, float]) -> dict[str, tuple[Sample, ...]]:
    parts = stratify(
        [list(map(str, sample.labels)) for sample in samples],
        [sample.digest or sample.name for sample in samples],
        [sample.group for sample in samples],
        shares,
        [None] * len(samples),
    )
    return {
        name: tuple(one for one, part in zip(samples, parts, strict=True) if part == name) for name in shares
    }
