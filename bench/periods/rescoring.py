"""What a detector gains when faint detections that lie in a series are believed. Needs match tables only."""

from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bench.periods.detections import Scale, positions, series_among
from bench.periods.lanes import Floats, Indices
from bench.periods.series import Series
from bench.scoring.matching import rematch
from bench.scoring.metrics import map50
from bench.scoring.operating import best_f1_threshold, outcome
from bench.scoring.table import Matches, MatchTable, Truths

# A short coil has too few turns for a strict test. Past 1, a level bounds the number of chance series.
LEVELS = (0.01, 0.3, 10.0)
LIFTS = (0.0, 0.2, 0.5, 0.9)


class LiftRule(NamedTuple):
    """The members of each series that passes `level` rise by the share `lift` of their way to `top`."""

    level: float
    lift: float
    top: float

    def apply(self, scores: Floats, series: list[Series]) -> Floats:
        lifted = scores.copy()
        for one in series:
            if one.p_value <= self.level:
                lifted[one.members] += self.lift * np.maximum(self.top - scores[one.members], 0)
        return lifted


@dataclass(frozen=True)
class MarksFound:
    ap: float
    missed: int
    false_alarms: int
    metres_to_alarm: float | None
    """The mean over damaged coils, from the first true mark to the end of the frame that raises a true
    alarm, or to the end of the coil. Only frames up to the alarm are used. None without a scale."""


@dataclass(frozen=True)
class Rescoring:
    plain: MarksFound
    periodic: MarksFound
    """Both are read at the same number of false alarms: the detector's, at its validation threshold."""
    marks: int
    damaged_coils: int
    rule: LiftRule


def rescore(test: MatchTable, val: MatchTable, name: str, mm_per_pixel: Scale | None) -> Rescoring | None:
    """None without coils, an order of frames or the marks' places, or with no mark to score or to tune on."""
    if not all(table.has_places and _in_coils(table) and name in table.classes for table in (test, val)):
        return None
    tuning, scored = (_Coils(table, name, mm_per_pixel or (1.0, 1.0)) for table in (val, test))
    threshold = best_f1_threshold(tuning.table)
    if threshold is None or not scored.marks:
        return None
    rule = _best_rule(tuning)
    budget = outcome(scored.table, threshold).false_alarms
    series = scored.series(rule.level) if rule.lift else []
    plain, periodic = scored.outcome(rule, [], budget), scored.outcome(rule, series, budget)
    if mm_per_pixel is None:
        plain, periodic = (replace(one, metres_to_alarm=None) for one in (plain, periodic))
    return Rescoring(plain, periodic, scored.marks, len(scored.damaged), rule)


def _in_coils(table: MatchTable) -> bool:
    coil, frame = table.images.coil, table.images.frame
    return bool((coil != "").all() and (frame >= 0).all()) and len(set(coil)) < len(coil)


def _best_rule(val: _Coils) -> LiftRule:
    """By AP. Of equals, the stricter test and the smaller lift."""
    series, top = val.series(max(LEVELS)), float(val.scores.max())
    rules = [
        LiftRule(level, lift, top) for level, lift in product(LEVELS, LIFTS) if lift or level == LEVELS[0]
    ]
    return max(rules, key=lambda rule: map50(rematch(val.table, rule.apply(val.scores, series))))


class _Coils:
    """One class of a split."""

    def __init__(self, table: MatchTable, name: str, scale: Scale) -> None:
        label = table.classes.index(name)
        truths = Truths._make(column[table.truths.label == label] for column in table.truths)
        found = Matches._make(column[table.class_rows[label]] for column in table.detections)
        table = replace(table, truths=truths, detections=found)
        self.table = rematch(table, found.score)
        self.scores = self.table.detections.score.astype(np.float64)
        self.marks = len(truths.label)
        self.damaged = np.unique(table.images.coil[truths.image]).tolist()
        self._scale = scale
        self._coil = table.images.coil[self.table.detections.image]
        self._frame = table.images.frame[self.table.detections.image].astype(np.int64)

    def series(self, level: float) -> list[Series]:
        coils = (np.flatnonzero(self._coil == coil) for coil in np.unique(self._coil))
        return [series for rows in coils for series in self._series_in(rows, level)]

    def outcome(self, rule: LiftRule, series: list[Series], budget: int) -> MarksFound:
        table = rematch(self.table, rule.apply(self.scores, series))
        alarms = table.detections.score[~table.hit]
        # The lowest threshold within the budget lies just above the next false alarm.
        floor = alarms[budget] if budget < len(alarms) else np.float32(-np.inf)
        kept = table.detections.score > floor
        hits = int((kept & table.hit).sum())
        members = np.zeros(len(self.scores), bool)
        for one in series:
            members[one.members] = True
        frames = {coil: self._first_alarm(coil, rule, members, floor) for coil in self.damaged}
        return MarksFound(
            ap=map50(table),
            missed=self.marks - hits,
            false_alarms=int((kept & ~table.hit).sum()),
            metres_to_alarm=fmean(self._metres(coil, frame) for coil, frame in frames.items()),
        )

    def _series_in(self, rows: Indices, level: float) -> list[Series]:
        found = self.table.detections
        height = int(self.table.images.height[found.image[rows[0]]])
        series = series_among(
            self._frame[rows], found.box[rows], self.scores[rows], height, self._scale, level
        )
        return [replace(one, members=rows[one.members]) for one in series]

    def _first_alarm(self, coil: str, rule: LiftRule, members: np.ndarray, floor: np.floating) -> int | None:
        """A series can't raise an alarm before enough of it has passed the camera, so it is sought anew."""
        in_coil, hit = self._coil == coil, self.table.hit
        confident = self._frame[in_coil & hit & (self.table.detections.score > floor)]
        first = int(confident.min()) if len(confident) else None
        for frame in np.unique(self._frame[in_coil & members]).tolist():
            if first is not None and frame >= first:
                break
            series = self._series_in(np.flatnonzero(in_coil & (self._frame <= frame)), rule.level)
            lifted = rule.apply(self.scores, series).astype(np.float32)
            if (in_coil & hit & (self._frame <= frame) & (lifted > floor)).any():
                return frame
        return first

    def _metres(self, coil: str, alarm_frame: int | None) -> float:
        images, truths = self.table.images, self.table.truths
        in_coil = images.coil == coil
        height, marks = int(images.height[in_coil][0]), in_coil[truths.image]
        frames = images.frame[truths.image[marks]].astype(np.int64)
        along, _ = positions(frames, truths.box[marks], height, self._scale)
        last_frame = int(images.frame[in_coil].max()) if alarm_frame is None else alarm_frame
        return ((last_frame + 1) * height * self._scale[0] - float(along.min())) / 1000
