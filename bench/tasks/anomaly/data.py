"""The data of the anomaly task: a detection set on its own split, or images sorted into folders."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from bench.core.detection import SPLITS, DetectionData, Sample
from bench.core.errors import BadInput
from bench.core.hashing import hash_value
from bench.core.images import Image
from bench.datasets.checks.split_checks import report_split
from bench.datasets.loading import assemble, simulate, stop_on_errors, tell_warnings
from bench.datasets.locating import SIMULATOR, Location, is_frozen, locate_copy
from bench.datasets.reading.labelled_images import Reading, read_dataset
from bench.datasets.splits.splitting import Split, given_parts, split_dataset, without_omitted
from bench.tasks.anomaly.folders import FORMAT, SAY_GOOD, SortedImages

ABOUT_BOXES = ("empty_split", "class_missing")
"""Problems of a split that concern detectors alone."""
HELD_OUT = 0.2
PIECE, PIECES_OF_A_KIND = 256, 8


def load_anomaly_data(source: str | None, dataset: str | None, profile: str, keep: bool) -> DetectionData:
    """With the defective images of every part. `source` is `--data`, and `dataset` the suite's own."""
    if source == SIMULATOR:
        return _in_pieces(simulate(profile)) if profile == "smoke" else simulate(profile)
    reading = without_omitted(_read(locate_copy(source, dataset)))
    stop_on_errors(reading.problems)
    split = split_dataset(reading, store=keep)
    if reading.format == FORMAT and not given_parts(reading):
        split = _with_defects_held_out(reading, split)
    report_split(reading, split)
    reading.problems[:] = [problem for problem in reading.problems if problem.kind not in ABOUT_BOXES]
    stop_on_errors(reading.problems)
    if not reading.copy_of:
        tell_warnings(reading.problems)
    return assemble(reading, split)


def is_good(sample: Sample) -> bool:
    return not len(sample.labels)


def training_and_validation(data: DetectionData) -> tuple[list[Sample], list[Sample]]:
    """The good training images, and the validation images. Refuses data that cannot be learnt or scored.

    A threshold needs good images that were not learnt. If validation has none, it takes some training groups.
    """
    train, val = list(filter(is_good, data.train)), list(data.val)
    if not any(map(is_good, (*data.train, *data.val, *data.test))):
        raise BadInput(
            f"{data.name} has no good images to learn from. Add a folder `good` or, "
            'if the images without labels are good, set unlabelled = "clean" in its card.'
        )
    groups = sorted({sample.group for sample in train}, key=hash_value)
    lacking = {
        "training part holds no good image": not train,
        "good images outside the test part are all of one group, and a threshold needs a second": (
            len(groups) == 1 and not any(map(is_good, val))
        ),
        "test part holds no good image": not any(map(is_good, data.test)),
        "test part holds no defective image": all(map(is_good, data.test)),
    }
    if cause := next((cause for cause, holds in lacking.items() if holds), None):
        raise BadInput(f"{data.name}: its {cause}. Add images, or give a split of your own in split.csv.")
    held = set() if any(map(is_good, val)) else set(groups[: math.ceil(HELD_OUT * len(groups))])
    return [one for one in train if one.group not in held], val + [one for one in train if one.group in held]


def _read(location: Location) -> Reading:
    """Labels outrank folders, so that detectors get the same images and the same split."""
    if is_frozen(location.card) or location.path.is_file() or not location.card.has_boxes:
        return read_dataset(location)
    folders = SortedImages.at(location)
    if folders.trains_on_good_only:
        return folders.read()
    try:
        return read_dataset(location)
    except BadInput as error:
        if not folders.kinds:
            raise BadInput(
                f"{error}\nNor are its images sorted into good and defective. {SAY_GOOD}"
            ) from None
        if folders.listing.label_like:
            folders.problems.warn("unused_labels", f"{error} The folders say which images are good.")
    return folders.read()


def _with_defects_held_out(reading: Reading, split: Split) -> Split:
    """No detector can train on these few defects, so a third go to validation and the rest to the test."""
    members = defaultdict(list)
    for item, group in zip(reading.items, split.groups, strict=True):
        members[group].append(item)
    held = {
        group: "test" if int(min(item.facts.pixels for item in items), 16) % 3 else "val"
        for group, items in members.items()
        if all(item.boxes for item in items)
    }
    pairs = zip(split.parts, split.groups, strict=True)
    return replace(split, parts=[held.get(group, part) if part == "train" else part for part, group in pairs])


@dataclass(frozen=True, eq=False)
class Piece(Sample):
    corner: tuple[int, int] = (0, 0)

    def read(self) -> Image:
        left, top = self.corner
        return super().read()[top : top + self.height, left : left + self.width].copy()


def _in_pieces(data: DetectionData) -> DetectionData:
    """The few frames of the smoke profile all have defects, so squares of them stand in for frames."""

    def some(frames: Sequence[Sample]) -> tuple[Sample, ...]:
        chosen: list[Sample] = []
        for pieces in (list(_pieces(frame)) for frame in frames):
            for kind in (True, False):
                chosen += [piece for piece in pieces if is_good(piece) == kind][:PIECES_OF_A_KIND]
        return tuple(chosen)

    train, val, test = (some(getattr(data, part)) for part in SPLITS)
    note = f"{data.note} The images are squares of {PIECE} pixels, cut from those frames."
    return replace(data, train=train, val=val, test=test, note=note)


def _pieces(frame: Sample) -> Iterator[Piece]:
    for left, top in product(range(0, frame.width, PIECE), range(0, frame.height, PIECE)):
        boxes = (frame.boxes - (left, top, left, top)).clip(0, PIECE).astype(np.float32)
        inside = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        name = f"{frame.name} at {left},{top}"
        yield Piece(
            name,
            frame.path,
            PIECE,
            PIECE,
            boxes[inside],
            frame.labels[inside],
            frame.group,
            corner=(left, top),
        )
