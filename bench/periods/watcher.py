"""Series as they arise, on a coil that is still passing the camera."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bench.core.detection import Detections
from bench.periods.causes import Marks, explained_series
from bench.periods.detections import Scale, searched_marks
from bench.periods.finder import DEFAULT_SEARCH, FEWEST_MARKS, SAME_PERIOD
from bench.periods.screening import LEAST_CHANCE
from bench.periods.search import Search
from bench.periods.series import Series

TURNS_HELD = 12
"""Marks are forgotten after this many turns of the longest period."""
NEWEST_MARKS, OLDER_MARKS = 2560, 1536
"""Of each class. Of the older marks, the most confident are held."""
GROWTH, MOST_FRAMES_APART = 0.25, 32
"""A class is searched again when this share of its marks is new, or after this many frames."""
MARKS_SEARCHED = 1024
"""After this many in one frame, the other classes wait for the next, so that no frame is held up for long."""
EARLY_SHARE = 0.1
"""Of the level. The rest is kept for the search at the coil's end."""
EARLY_PAIRS = 4096
FEWEST_FRAMES = 5
"""An early alarm waits for marks in this many frames. In fewer, the seams of tiles pass for a small roll."""
SERIES_REMEMBERED = 256
UNTOLD, TOLD, TOLD_AS_ROLL = 0, 1, 2
HELD = np.dtype([*((name, np.float64) for name in Marks._fields), ("told", np.int8)])


class Alarm(NamedTuple):
    label: int
    series: Series
    """As far as it had come. Its `cause` says whether it is a roll's. Its members only count its marks."""
    frame: int
    """The frame after which it was known."""


class RollWatcher:
    """Follows one coil in bounded memory, and tells each series once.

    A series that was told as the camera's is told again if it goes on to drift through the frames, as a
    roll's does. All the searches of a class share `search.level` (alpha spending), so that the chance of a
    series that is only clutter does not grow with the length of the coil.
    """

    def __init__(self, height: int, scale: Scale, search: Search = DEFAULT_SEARCH) -> None:
        """`height` is a frame's, in pixels."""
        self._height, self._scale, self._frame = height, scale, -1
        self._classes: defaultdict[int, _Watch] = defaultdict(lambda: _Watch(height * scale[0], search))

    def add(self, frame: int, found: Detections) -> list[Alarm]:
        """Takes all of a frame's boxes, however faint, and returns the series that have become known.

        `frame` is its place along the coil. The numbers must rise, and may leave out frames that were lost.
        """
        if frame <= self._frame:
            raise ValueError(f"Frame numbers must rise from 0, and {frame} follows {self._frame}.")
        self._frame = frame
        for label in np.unique(found.labels).tolist():
            boxes, scores = found.boxes[found.labels == label], found.scores[found.labels == label]
            _, marks = searched_marks(np.full(len(boxes), frame), boxes, scores, self._height, self._scale)
            self._classes[label].add(marks, frame)
        due = [label for label, watch in sorted(self._classes.items()) if watch.is_due(frame)]
        alarms, searched = [], 0
        for label in sorted(due, key=lambda label: self._classes[label].new_since):
            if searched < MARKS_SEARCHED:
                searched += len(self._classes[label])
                alarms += [Alarm(label, series, frame) for series in self._classes[label].early_look()]
        return sorted(alarms, key=lambda alarm: alarm.label)

    def finish(self) -> list[Alarm]:
        """Call it once, at the coil's end. Returns the series that only a last, fuller search shows."""
        watches = sorted(self._classes.items())
        return [Alarm(label, series, self._frame) for label, watch in watches for series in watch.last_look()]


class _Watch:
    """One class."""

    def __init__(self, frame_mm: float, search: Search) -> None:
        self._frame_mm, self._search = frame_mm, search
        self._held = np.zeros(0, HELD)
        self._new = self.new_since = self._looks = 0
        self._told: list[Series] = []

    def __len__(self) -> int:
        return len(self._held)

    def add(self, marks: Marks, frame: int) -> None:
        new = np.zeros(len(marks.along_mm), HELD)
        for name, column in marks._asdict().items():
            new[name] = column
        if not self._new:
            self.new_since = frame
        self._held, self._new = np.concatenate([self._held, new]), self._new + len(new)

    def is_due(self, frame: int) -> bool:
        waited = self._new > 0 and frame - self.new_since >= MOST_FRAMES_APART
        return len(self._held) >= FEWEST_MARKS and (waited or self._new >= GROWTH * len(self._held))

    def early_look(self) -> list[Series]:
        # The shares of looks 0, 1, 2, ... add up to 1, and fall slowly enough for a coil of any length.
        share = 1 / math.log(self._looks + math.e) - 1 / math.log(self._looks + 1 + math.e)
        self._looks, self._new = self._looks + 1, 0
        self._forget()
        level = max(self._search.level * EARLY_SHARE * share, LEAST_CHANCE)
        return self._look(replace(self._search, level=level, pairs=EARLY_PAIRS), FEWEST_FRAMES)

    def last_look(self) -> list[Series]:
        return self._look(replace(self._search, level=self._search.level * (1 - EARLY_SHARE)), 1)

    def _forget(self) -> None:
        along = self._held["along_mm"]
        held = self._held[along > along[-1] - TURNS_HELD * self._search.longest_mm]
        older, newest = held[:-NEWEST_MARKS], held[-NEWEST_MARKS:]
        confident = np.sort(np.argsort(older["scores"], kind="stable")[-OLDER_MARKS:])
        self._held = np.concatenate([older[confident], newest])

    def _look(self, search: Search, fewest_frames: int) -> list[Series]:
        marks, news = Marks(*(self._held[name] for name in Marks._fields)), []
        for series in explained_series(marks, self._frame_mm, search):
            if len(np.unique(marks.along_mm[series.members] // self._frame_mm)) < fewest_frames:
                continue
            told = TOLD_AS_ROLL if series.is_roll else TOLD
            before = self._held["told"][series.members]
            # A search that sees other marks may find the same series at a multiple of its period.
            if np.mean(before >= told) < 1 / 3 and not any(self._resumes(series, one) for one in self._told):
                news.append(series)
            self._held["told"][series.members] = np.maximum(before, told)
            others = [one for one in self._told if not self._resumes(series, one)]
            self._told = [*others[-SERIES_REMEMBERED:], series]
        return news

    def _resumes(self, series: Series, earlier: Series) -> bool:
        """Whether it is an earlier series, after a pause or with the sideways drift of the strip."""
        return (
            series.is_roll == earlier.is_roll
            and abs(series.period_mm / earlier.period_mm - 1) < SAME_PERIOD
            and abs(series.across_mm - earlier.across_mm) < 2 * self._search.lane_mm
        )
