"""Crops of the test images: the same defects as each model saw them, and the leader's worst mistakes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.hashing import hash_value
from bench.leaderboard.rows import grouped
from bench.leaderboard.wording import spoken
from bench.records.schema import Record
from bench.records.scored_data import DataFinder
from bench.reporting.board_view import RowView
from bench.reporting.figures.figure import Figure, data_uri
from bench.scoring.alarm_budget import Mask
from bench.scoring.diagnosis import Diagnosis
from bench.scoring.overlap import Indices
from bench.scoring.table import MatchTable
from bench.tasks.detection.images import Reader, scored_images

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


class Subjects(NamedTuple):
    """What the pictures show, as rows of the leader's table."""

    disputed: Indices
    misses: Indices
    alarms: Indices

    def images(self, table: MatchTable) -> set[str]:
        truths = table.truths.image[np.concatenate([self.disputed, self.misses])]
        return set(table.images.name[np.concatenate([truths, table.detections.image[self.alarms]])].tolist())


def crop_figures(diagnoses: Mapping[RowView, Diagnosis], finder: DataFinder, record: Record) -> list[Figure]:
    """Empty if the images are not found. They are chosen first, so that only those need be looked for."""

    def naming(entry: RowView) -> tuple[object, ...]:
        table = diagnoses[entry].table
        return frozenset(table.images.name.tolist()), len(table.truths.label)

    # A run that was published without its images' names, or made on a renamed copy, is left out.
    for entries in grouped(diagnoses, naming):
        alike, leader = {entry: diagnoses[entry] for entry in entries}, diagnoses[entries[0]]
        table, focus = leader.table, entries[0].part
        missed = {entry: _missed(diagnosis, table) for entry, diagnosis in alike.items()}
        alarms = _worst(leader.false_alarms, table.detections.image, table.detections.label, table, focus)
        subjects = Subjects(
            _disputed(table, focus, np.array(list(missed.values()))),
            _worst(leader.missed, table.truths.image, table.truths.label, table, focus),
            alarms[table.detections.box[alarms].any(axis=1)],
        )
        if images := scored_images(finder, record, subjects.images(table)):
            placed = {entry: replace(one, table=images.placed(one.table)) for entry, one in alike.items()}
            return list(_figures(placed, missed, subjects, lru_cache(maxsize=4)(images.read)))
    return []


def _figures(
    diagnoses: Mapping[RowView, Diagnosis], missed: Mapping[RowView, Mask], subjects: Subjects, read: Reader
) -> Iterator[Figure]:
    leader, diagnosis = next(iter(diagnoses.items()))
    table = diagnosis.table
    truths, found = table.truths, table.detections

    rows = []
    for row in subjects.disputed:
        window = _window(read, str(table.images.name[truths.image[row]]), truths.box[row].astype(float))
        seen = [
            _crop(d, window, "missed" if missed[entry][row] else "found") for entry, d in diagnoses.items()
        ]
        rows.append([Crop(window, [], f"{spoken(table.classes[truths.label[row]])}, {window.image}"), *seen])
    caption = f"As Luo's Figures 8 and 9: the defects on which the models disagree most. {KEY}"
    headings = ["Image", *(entry.label for entry in diagnoses)]
    yield Figure("gallery", "The same defects, as each model saw them", caption, rows, headings=headings)

    def crop(image: int, label: int, box: Box, detail: str) -> Crop:
        window = _window(read, str(table.images.name[image]), box)
        return _crop(diagnosis, window, f"{spoken(table.classes[label])}{detail}, {window.image}")

    if misses := [crop(truths.image[row], truths.label[row], truths.box[row], "") for row in subjects.misses]:
        caption = "Defects that it never found or found most faintly, the largest first."
        yield Figure("crops", f"The worst misses of {leader.label}", caption, misses)
    alarms = [
        crop(found.image[row], found.label[row], found.box[row], f" at {found.score[row]:.2f}")
        for row in subjects.alarms
    ]
    if alarms:
        yield Figure(
            "crops", f"The worst false alarms of {leader.label}", "The most confident first.", alarms
        )


def _missed(diagnosis: Diagnosis, table: MatchTable) -> Mask:
    """For each true box of `table`, which may list the same images in another order."""
    own, theirs = (
        np.argsort(one.images.name[one.truths.image], kind="stable") for one in (diagnosis.table, table)
    )
    missed = np.zeros(len(theirs), bool)
    missed[theirs] = np.isin(own, diagnosis.missed)
    return missed


def _worst(rows: Indices, images: Indices, labels: Indices, table: MatchTable, focus: str | None) -> Indices:
    """The first of these rows, one from each image, and of the focus class if there is one."""
    if focus:
        rows = rows[labels[rows] == table.classes.index(focus)]
    return rows[np.sort(np.unique(images[rows], return_index=True)[1])][:MISTAKES]


def _disputed(table: MatchTable, focus: str | None, missed: Mask) -> Indices:
    """The defect that splits the models most: in each class, or in each group if one class is the focus.

    `missed` has a row for each model, and a column for each true box.
    """
    truths = table.truths
    agreement = np.abs(missed.sum(axis=0) - (len(missed) - 0.5) / 2)
    kinds = table.images.group[truths.image] if focus else truths.label
    rows = np.argsort(agreement, kind="stable")
    rows = rows[truths.label[rows] == table.classes.index(focus)] if focus else rows
    rows = rows[np.sort(np.unique(kinds[rows], return_index=True)[1])][:DEFECTS]
    return rows[np.argsort(truths.label[rows], kind="stable")]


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
