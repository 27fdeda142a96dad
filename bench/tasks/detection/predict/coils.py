"""Which images are the consecutive frames of a coil, and the series of marks along it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np

from bench.periods.detections import Scale, recurring_boxes
from bench.periods.lanes import Indices
from bench.periods.series import Series
from bench.scoring.matching import Predictions

Size = tuple[int, int]
"""Rows, then columns."""

NUMBERED = re.compile(r"(.*?)([0-9]+)([^0-9]*)", re.DOTALL)
SEPARATORS = "/_-. "


@dataclass(frozen=True, eq=False)
class CoilFrames:
    name: str
    images: Indices
    """Places among all of the images, rising."""
    frames: Indices
    """Each one's place along the coil, from 0."""
    size: Size
    scale: Scale

    def rows_of(self, found: Predictions) -> Indices:
        return np.flatnonzero(np.isin(found.image, self.images))

    def frames_of(self, images: Indices) -> Indices:
        return self.frames[np.searchsorted(self.images, images)]

    def series(self, found: Predictions) -> Iterator[tuple[int, Series]]:
        """Of every cause, each with its class. Members are rows of `found`."""
        in_coil = self.rows_of(found)
        for label in np.unique(found.label[in_coil]).tolist():
            rows = in_coil[found.label[in_coil] == label]
            frames = self.frames_of(found.image[rows])
            for one in recurring_boxes(frames, found.box[rows], found.score[rows], self.size[0], self.scale):
                yield label, replace(one, members=rows[one.members])

    def roll_marks(self, found: Predictions) -> np.ndarray:
        """For each row of `found`, whether it belongs to a roll's series on this coil."""
        marks = np.zeros(len(found.score), bool)
        for _, one in self.series(found):
            marks[one.members] |= one.is_roll
        return marks

    def as_json(self, names: Sequence[str]) -> dict[str, object]:
        """`names` are those of all of the images."""
        return {
            "frames": len(self.frames),
            "missing_frames": int(self.frames[-1]) + 1 - len(self.frames),
            "mm_per_pixel": self.scale,
            "frame_size": self.size,
            "frame_length_mm": self.size[0] * self.scale[0],
            "images": {
                names[image]: int(frame) for image, frame in zip(self.images, self.frames, strict=True)
            },
        }


def numbered_runs(names: Sequence[str], one_coil: bool) -> dict[str, tuple[Indices, Indices]]:
    """The images and frames of each set of names that differ only in a last number that counts up by one.

    A number that is left out keeps its place. With `one_coil`, any other names are taken in their order.
    """
    groups: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for index, name in enumerate(names):
        path = PurePosixPath(name)
        if parts := NUMBERED.fullmatch(path.stem):
            key = (str(path.with_name(f"{parts[1]}_")), parts[3])
            groups.setdefault(key, []).append((index, int(parts[2])))
    runs = {}
    for (prefix, ending), members in groups.items():
        images, numbers = zip(*members, strict=True)
        steps = np.diff(np.array([number - numbers[0] for number in numbers], float))
        if len(steps) and steps.min() == 1 and np.mean(steps == 1) >= 0.5 and steps.max() <= 100 * len(steps):
            name = (prefix.rstrip(SEPARATORS) + ending).strip(SEPARATORS) or "coil"
            while name in runs:
                name += "_"
            runs[name] = np.array(images), np.cumsum([0, *steps]).astype(np.int64)
    if one_coil and [len(images) for images, _ in runs.values()] != [len(names)]:
        return {"coil": (np.arange(len(names)), np.arange(len(names)))}
    return runs


def frame_size(images: Indices, sizes: Mapping[int, Size]) -> Size | None:
    """The size of the frames that could be read, if they have one. The last may be cut short."""
    known = [sizes[image] for image in images.tolist() if image in sizes]
    if not known:
        return None
    ((size, _),) = Counter(known).most_common(1)
    alike = all(other == size for other in known[:-1]) and known[-1][1] == size[1]
    return size if alike else None
