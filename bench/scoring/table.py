"""The match table: all that scores, curves, pictures and intervals need, without data or weights."""

import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BadInput
from bench.scoring.overlap import Pairs, areas, overlapping, places
from bench.scoring.protocol import SIZES

# See `MatchTable._compacted`. NEAR is a share of the lowest IoU threshold.
NEAR = 0.9
# A false alarm that overlaps a true box by less than this is on the background.
NEARBY = 0.1
BOXES_KEPT, BOXES_KEPT_PER_TRUTH = 300, 3
TYPICAL_SIDES = (16, 64, 128)
"""Of a square in each of `SIZES`."""
STORED_TYPES = {"box": "<f4", "score": "<f4", "image": "<i4", "truth": "<i4"}
UNREADABLE = (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)
"""What a damaged or foreign .npz file raises."""


class Images(NamedTuple):
    name: NDArray[np.str_]
    width: NDArray[np.int32]
    height: NDArray[np.int32]
    group: NDArray[np.str_]
    coil: NDArray[np.str_]
    """Empty where unknown."""
    frame: NDArray[np.int32]
    """-1 where unknown."""


class Truths(NamedTuple):
    image: NDArray[np.int32]
    label: NDArray[np.int32]
    box: NDArray[np.floating]


class Matches(NamedTuple):
    """The detections in the order that AP reads them: by class, then from the most confident down."""

    image: NDArray[np.int32]
    label: NDArray[np.int32]
    box: NDArray[np.floating]
    score: NDArray[np.floating]
    truth: NDArray[np.int32]
    """The true box that it found at IoU 0.5, or -1."""
    hits: NDArray[np.uint16]
    """A column for all sizes, then one for each of `SIZES`. Bit t: a hit at the table's IoU number t."""
    ignored: NDArray[np.uint16]
    """Laid out as `hits`: neither a hit nor a false alarm, since it belongs to another size."""


PARTS: dict[str, Any] = {"images": Images, "truths": Truths, "detections": Matches}
FOR_AP, FOR_THRESHOLDS = ("image", "label", "hits", "ignored"), ("image", "label", "score", "truth")
"""The columns of `Matches` that each needs."""


@dataclass(frozen=True, eq=False)
class MatchTable:
    classes: tuple[str, ...]
    ious: tuple[float, ...]
    max_detections: int
    images: Images
    truths: Truths
    detections: Matches
    neighbours: Pairs | None = None
    """Only in a table `without_places`: its `overlaps`, which its true boxes can no longer give."""

    @cached_property
    def hit(self) -> NDArray[np.bool_]:
        """For each detection, whether it found a true box at IoU 0.5."""
        return self.detections.truth >= 0

    @cached_property
    def class_rows(self) -> list[slice]:
        """Where each class lies in `detections`."""
        ends = np.searchsorted(self.detections.label, np.arange(len(self.classes) + 1))
        return [slice(start, end) for start, end in pairwise(ends.tolist())]

    @cached_property
    def class_counts(self) -> NDArray[np.int64]:
        """True boxes by class."""
        return np.bincount(self.truths.label, minlength=len(self.classes))

    @property
    def has_places(self) -> bool:
        """False once published `without_places`: its true boxes can't be matched again, located or drawn."""
        return self.neighbours is None

    def overlaps(self, rows: NDArray[np.integer]) -> Pairs:
        """The true boxes `NEARBY` the false alarms in these rows. Its detections are places in `rows`."""
        found = self.detections
        if self.neighbours is None:
            return overlapping(found.box[rows], found.image[rows], self.truths.box, self.truths.image, NEARBY)
        place = np.full(len(found.score), -1)
        place[rows] = np.arange(len(rows))
        detection, truth, iou = self.neighbours
        asked = place[detection] >= 0
        return Pairs(place[detection[asked]], truth[asked], iou[asked])

    def without_places(self) -> MatchTable:
        """Of a true box only its class of size is left. Every score and count stays what it was."""
        alarms = np.flatnonzero(~self.hit)
        detection, truth, iou = self.overlaps(alarms)
        borders, area = [least for least, _ in SIZES.values()][1:], areas(self.truths.box)
        # A box on the border of two classes belongs to both, so it stays on it.
        side = np.where(
            np.isin(area, borders), np.sqrt(area), np.take(TYPICAL_SIDES, np.digitize(area, borders))
        )
        sizes = np.outer(side, (0, 0, 1, 1)).astype(self.truths.box.dtype)
        neighbours = Pairs(alarms[detection].astype(np.int32), truth.astype(np.int32), iou.astype(np.float32))
        return replace(self, truths=self.truths._replace(box=sizes), neighbours=neighbours)

    def save(self, path: Path) -> None:
        found = self._compacted() if self.has_places else self.detections
        parts = self.images._asdict(), self.truths._asdict(), found._asdict()
        columns: dict[str, Any] = {
            f"{part}.{name}": _byte_planes(column, name)
            for part, rows in zip(PARTS, parts, strict=True)
            for name, column in rows.items()
        }
        columns |= {"classes": self.classes, "ious": self.ious, "max_detections": self.max_detections}
        if self.neighbours is not None:
            columns |= {f"neighbours.{name}": column for name, column in self.neighbours._asdict().items()}
        np.savez_compressed(path, **columns)

    @classmethod
    def load(cls, path: Path, columns: Collection[str] = Matches._fields) -> MatchTable:
        """Of the detections only `columns` are unpacked, which is most of the time. The others are None."""

        def column(part: str, name: str) -> np.ndarray | None:
            wanted = part != "detections" or name in columns
            return _from_byte_planes(stored[f"{part}.{name}"], name) if wanted else None

        try:
            with path.open("rb") as file, np.load(file) as stored:
                parts = {
                    part: kind(*(column(part, name) for name in kind._fields)) for part, kind in PARTS.items()
                }
                if "neighbours.truth" in stored:
                    parts["neighbours"] = Pairs(*(stored[f"neighbours.{name}"] for name in Pairs._fields))
                classes, ious = tuple(stored["classes"].tolist()), tuple(stored["ious"].tolist())
                return cls(classes, ious, int(stored["max_detections"]), **parts)
        except UNREADABLE as error:
            raise BadInput(f"{path} is not a readable match table: {error}") from error

    def _compacted(self) -> Matches:
        """Most detections are faint or far from any defect, and would be most of the file.

        A box that is nowhere near a hit is rounded to whole pixels. A faint one becomes zeros, and its score
        keeps two digits. Order and hits are untouched, and so is every AP.
        """
        found, truths, kinds = self.detections, self.truths, len(self.classes)
        cells, true_cells = found.image * kinds + found.label, truths.image * kinds + truths.label
        near = overlapping(found.box, cells, truths.box, true_cells, NEAR * min(self.ious)).detection
        box, score, faint = found.box.round(), found.score.astype(np.float32), self._faint()
        box[near] = found.box[near]
        box[faint] = 0
        score.view(np.uint32)[faint] &= 0xFFFF0000
        return found._replace(box=box, score=score)

    def _faint(self) -> NDArray[np.bool_]:
        """Far down the class's ranking, and far below the threshold with the best F1.

        Never in the frames of a coil, where a faint box can still be part of a series.
        """
        found = self.detections
        kept = BOXES_KEPT + BOXES_KEPT_PER_TRUTH * self.class_counts
        faint = (places(found.label) >= kept[found.label]) & (self.images.frame[found.image] < 0)
        if faint.any():
            order = np.argsort(-found.score, kind="stable")
            f1 = self.hit[order].cumsum() / (np.arange(1, len(order) + 1) + len(self.truths.label))
            faint[order[: 2 * f1.argmax()]] = False
        return faint


def _byte_planes(column: np.ndarray, name: str) -> np.ndarray:
    """All first bytes, then all second bytes, and so on, which compresses far better."""
    if name not in STORED_TYPES:
        return column
    stored = np.ascontiguousarray(column, STORED_TYPES[name])
    return np.ascontiguousarray(stored[..., None].view(np.uint8).T)


def _from_byte_planes(planes: np.ndarray, name: str) -> np.ndarray:
    if name not in STORED_TYPES:
        return planes
    if planes.dtype != np.uint8 or len(planes) != 4:
        raise ValueError(f"its column '{name}' is not in four planes of bytes")
    # Shifts on whole planes are several times faster than moving single bytes.
    words = np.zeros(planes.shape[1:], "<u4")
    for plane in planes[::-1]:
        words <<= 8
        words |= plane
    return words.T.view(STORED_TYPES[name])
