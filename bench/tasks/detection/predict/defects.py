"""Boxes of consecutive frames as defects on a coil: the pieces of one that crosses frames are joined."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bench.core.detection import Detections
from bench.periods.detections import Scale

# A box reaches a frame's end if it stops within so many pixels, or within this share of its own length.
END_PIXELS, END_SHARE = 3, 0.05
SIDEWAYS_PIXELS = 4
"""The pieces of a thin defect may miss each other by this much."""


@dataclass(frozen=True)
class Defect:
    """One defect, however many frames it crosses.

    Millimetres run from the start of frame 0, and from the left of the image. `score` is its best box's.
    """

    name: str
    score: float
    start_mm: float
    end_mm: float
    left_mm: float
    right_mm: float
    first_frame: int
    last_frame: int

    @property
    def length_mm(self) -> float:
        return self.end_mm - self.start_mm

    @property
    def frames(self) -> int:
        return self.last_frame - self.first_frame + 1


class Unfinished(NamedTuple):
    """A defect that has reached the end of the last frame, in these columns."""

    defect: Defect
    left: float
    right: float


class DefectJoiner:
    """Holds only the defects that touch the end of the last frame."""

    def __init__(self, classes: tuple[str, ...], height: int, scale: Scale) -> None:
        self._classes, self._height, self._scale = classes, height, scale
        self._unfinished: list[Unfinished] = []

    @property
    def unfinished(self) -> list[Defect]:
        return [one.defect for one in self._unfinished]

    def add(self, frame: int, alarms: Detections) -> list[Defect]:
        """Returns the defects that have ended. Nothing is joined across a frame that was left out."""
        boxes = alarms.boxes.astype(np.float64)
        reach = np.maximum(END_PIXELS, END_SHARE * (boxes[:, 3] - boxes[:, 1]))
        pieces = [self._piece(frame, *row) for row in zip(*(part.tolist() for part in alarms), strict=True)]
        earlier = dict(enumerate(self._unfinished))
        for _, place, row in self._meetings(frame, pieces, boxes, np.flatnonzero(boxes[:, 1] <= reach)):
            if place in earlier and pieces[row].frames == 1:
                pieces[row] = _joined(earlier.pop(place).defect, pieces[row])
        goes_on = boxes[:, 3] >= self._height - reach
        self._unfinished = [Unfinished(pieces[row], *boxes[row, ::2]) for row in np.flatnonzero(goes_on)]
        return [one.defect for one in earlier.values()] + [pieces[row] for row in np.flatnonzero(~goes_on)]

    def finish(self) -> list[Defect]:
        ended, self._unfinished = self.unfinished, []
        return ended

    def _piece(self, frame: int, box: list[float], score: float, label: int) -> Defect:
        along, across = self._scale
        start, end = ((frame * self._height + row) * along for row in box[1::2])
        return Defect(self._classes[label], score, start, end, box[0] * across, box[2] * across, frame, frame)

    def _meetings(
        self, frame: int, pieces: list[Defect], boxes: np.ndarray, starting: np.ndarray
    ) -> list[tuple[float, int, int]]:
        """Each unfinished defect with each piece that could continue it, the best aligned first."""
        meetings = []
        for place, (defect, left, right) in enumerate(self._unfinished):
            lefts, rights = boxes[starting, 0], boxes[starting, 2]
            shared = np.minimum(right, rights) - np.maximum(left, lefts) + SIDEWAYS_PIXELS
            alignment = shared / (np.maximum(right, rights) - np.minimum(left, lefts) + SIDEWAYS_PIXELS)
            meetings += [
                (-aligned, place, row)
                for aligned, row in zip(alignment[shared > 0], starting[shared > 0].tolist(), strict=True)
                if defect.last_frame == frame - 1 and defect.name == pieces[row].name
            ]
        return sorted(meetings)


def _joined(head: Defect, tail: Defect) -> Defect:
    return replace(
        head,
        score=max(head.score, tail.score),
        end_mm=tail.end_mm,
        left_mm=min(head.left_mm, tail.left_mm),
        right_mm=max(head.right_mm, tail.right_mm),
        last_frame=tail.last_frame,
    )
