"""Crops of the test images: the same defects as each model saw them, and the leader's worst mistakes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.hashing import hash_value
from bench.leaderboard.rows import grouped
from bench.leaderboard.wording import spoken
from bench.reporting.board_view import RowView
from bench.reporting.figures.figure import Figure, data_uri
from bench.scoring.diagnosis import Diagnosis
from bench.scoring.overlap import Indices
from bench.scoring.table import MatchTable
from bench.tasks.detection.images import Reader

DEFECTS, MISTAKES = 4, 6
LEAST_SIDE, MARGIN, WHOLE_UP_TO, PICTURE_SIDE = 80, 1.6, 256, 400
KEY = "Dashed yellow: a true box. Blue: a hit. Red: a false alarm. The box in question is the thick one."
# Of a label, as shares of the smallest picture's side.
LETTER_WIDTH, LINE_HEIGHT = 0.04, 0.09
Box = NDArray[np.floating]


class Window(NamedTuple):
    """A square of one image, in that image's pixels."""

    key: str
    """Names the picture, which the page holds once however often it is shown."""
    image: str
    x: int
    y: int
    side: int
    uri: str
    subject: list[float]
    """The box that it is centred on."""


class Mark(NamedTuple):
    kind: str
    box: Box
    name: str
    score: float | None


class Label(NamedTuple):
    kind: str
    text: str
    x: float
    y: float
    """Of its top left corner, as shares of the window's side."""
    spare: bool = False
    """Shown only in the enlarged picture, since it repeats a class and would hide the steel."""

    @property
    def foot(self) -> float:
        """A label above its box is held by this edge, so that it stays on the box in a larger picture."""
        return self.y + LINE_HEIGHT


class Crop(NamedTuple):
    window: Window
    boxes: list[tuple[str, list[float]]]
    """`truth`, `hit` or `alarm`, and `subject` too for the box in question; then x, y, width and height."""
    caption: str
    labels: Sequence[Label] = ()


class Defect(NamedTuple):
    """A true box, in terms that hold for every table of a board."""

    image: str
    label: int
    box: tuple[float, ...]

    @classmethod
    def at(cls, table: MatchTable, row: int) -> "Defect":
        truths = table.truths
        name = str(table.images.name[truths.image[row]])
        return cls(name, int(truths.label[row]), tuple(truths.box[row].tolist()))


def crop_figures(diagnoses: Mapping[RowView, Diagnosis], read: Reader) -> Iterator[Figure]:
    read = lru_cache(maxsize=4)(read)
    leader, diagnosis = next(iter(diagnoses.items()))
    table = diagnosis.table
    missed = {entry: {Defect.at(d.table, row) for row in d.missed} for entry, d in diagnoses.items()}

    rows = []
    for defect in _disputed(table, leader.part, list(missed.values())):
        window = _window(read, defect.image, np.array(defect.box))
        seen = [
            _crop(d, window, "missed" if defect in missed[entry] else "found")
            for entry, d in diagnoses.items()
        ]
        rows.append([Crop(window, [], f"{spoken(table.classes[defect.label])}, {defect.image}"), *seen])
    caption = f"As Luo's Figures 8 and 9: the defects on which the models disagree most. {KEY}"
    headings = ["Image", *(entry.label for entry in diagnoses)]
    yield Figure("gallery", "The same defects, as each model saw them", caption, rows, headings=headings)

    def crop(image: int, label: int, box: Box, detail: str) -> Crop:
        window = _window(read, str(table.images.name[image]), box)
        return _crop(diagnosis, window, f"{spoken(table.classes[label])}{detail}, {window.image}")

    truths, found = table.truths, table.detections
    misses = [
        crop(truths.image[row], truths.label[row], truths.box[row], "")
        for row in _worst(diagnosis.missed, truths.image, truths.label, table, leader.part)
    ]
    if misses:
        caption = "Defects that it never found or found most faintly, the largest first."
        yield Figure("crops", f"The worst misses of {leader.label}", caption, misses)
    alarms = [
        crop(found.image[row], found.label[row], found.box[row], f" at {found.score[row]:.2f}")
        for row in _worst(diagnosis.false_alarms, found.image, found.label, table, leader.part)
        if found.box[row].any()
    ]
    if alarms:
        yield Figure(
            "crops", f"The worst false alarms of {leader.label}", "The most confident first.", alarms
        )


def _worst(rows: Indices, images: Indices, labels: Indices, table: MatchTable, focus: str | None) -> Indices:
    """The first of these rows, one from each image, and of the focus class if there is one."""
    if focus:
        rows = rows[labels[rows] == table.classes.index(focus)]
    return rows[np.sort(np.unique(images[rows], return_index=True)[1])][:MISTAKES]


def _disputed(table: MatchTable, focus: str | None, missed: list[set[Defect]]) -> list[Defect]:
    """The defect that splits the models most: in each class, or in each group if one class is the focus."""
    chosen: dict[object, tuple[float, Defect]] = {}
    for row in range(len(table.truths.label)):
        defect = Defect.at(table, row)
        if focus in (None, table.classes[defect.label]):
            kind = table.images.group[table.truths.image[row]] if focus else defect.label
            agreement = abs(sum(defect in one for one in missed) - (len(missed) - 0.5) / 2)
            if kind not in chosen or agreement < chosen[kind][0]:
                chosen[kind] = agreement, defect
    return sorted(
        (defect for _, defect in sorted(chosen.values())[:DEFECTS]), key=lambda defect: defect.label
    )


def _window(read: Reader, name: str, box: Box) -> Window:
    image = read(name)
    height, width = image.shape[:2]
    wanted = max(LEAST_SIDE, MARGIN * (box[2:] - box[:2]).max())
    side = int(min(height, width, WHOLE_UP_TO if max(height, width) <= WHOLE_UP_TO else wanted))
    x, y = np.clip((box[:2] + box[2:] - side) / 2, 0, (width - side, height - side)).astype(int).tolist()
    uri = data_uri(image[y : y + side, x : x + side], PICTURE_SIDE)
    return Window(hash_value([uri, x, y, side]), name, x, y, side, uri, box.tolist())


def _crop(diagnosis: Diagnosis, window: Window, caption: str) -> Crop:
    """True boxes come last, so that their dashes lie over a hit's line and neither hides the other."""
    table = diagnosis.table
    image = int(np.argmax(table.images.name == window.image))
    found, truths, names = table.detections, table.truths, list(map(spoken, table.classes))
    marks = [
        Mark("hit" if table.hit[row] else "alarm", found.box[row], names[found.label[row]], found.score[row])
        for row in np.flatnonzero((found.image == image) & diagnosis.alarms)
    ]
    rows = np.flatnonzero(truths.image == image)
    marks += [Mark("truth", truths.box[row], names[truths.label[row]], None) for row in rows]
    corner = np.array([window.x, window.y])
    marks = [
        one for one in marks if (one.box[2:] > corner).all() and (one.box[:2] < corner + window.side).all()
    ]
    boxes = [
        (
            f"{mark.kind} subject" if mark.box.tolist() == window.subject else mark.kind,
            [round(value, 1) for value in (*mark.box[:2].tolist(), *(mark.box[2:] - mark.box[:2]).tolist())],
        )
        for mark in marks
    ]
    return Crop(window, boxes, caption, _labels(marks, window))


def _labels(marks: Sequence[Mark], window: Window) -> list[Label]:
    """Of each kind and class, all are spare but the box in question, or else the most confident."""
    marks = sorted(marks, key=lambda mark: mark.box.tolist() != window.subject)
    turns = [
        (place > 0, mark)
        for alike in grouped(marks, attrgetter("kind", "name"))
        for place, mark in enumerate(alike)
    ]
    labels: list[Label] = []
    for spare, (kind, box, name, score) in sorted(turns, key=itemgetter(0)):
        left, top, _, bottom = ((box - [window.x, window.y] * 2) / window.side).tolist()
        text, y = (name, top - LINE_HEIGHT) if score is None else (f"{name} {score:.2f}", bottom)
        labels.append(_label(kind, text, left, y, labels)._replace(spare=spare))
    return labels


def _label(kind: str, text: str, x: float, y: float, earlier: Sequence[Label]) -> Label:
    """Inside the picture, on the nearest line on which it covers no earlier label."""
    x = max(0, min(x, 1 - LETTER_WIDTH * len(text)))
    right = x + LETTER_WIDTH * len(text)
    beside = [one.y for one in earlier if one.x < right and x < one.x + LETTER_WIDTH * len(one.text)]
    lines = [min(max(y + shift * LINE_HEIGHT, 0), 1 - LINE_HEIGHT) for shift in (0, 1, -1, 2, -2, 3, -3)]
    free = (line for line in lines if all(abs(line - other) > 0.99 * LINE_HEIGHT for other in beside))
    return Label(kind, text, x, next(free, lines[0]))
