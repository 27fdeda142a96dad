"""Not all that recurs is a roll. This tells a roll's series from the camera's, and from one long defect.

A roll knows nothing of the frames, so its marks walk through them. What stays at the same rows of the frames
was put there by the camera, or by the way that a detector cuts the strip into frames and tiles.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, pdtrc, stdtrit

from bench.periods.finder import find_series
from bench.periods.lanes import Floats
from bench.periods.search import Search
from bench.periods.series import Cause, Series

LONG_SHARE = 0.5
"""Marks that fill this much of their period are pieces of one defect."""
# These four are shares of the frame's length.
EDGE, STANDSTILL, ARTEFACT_SWAY, SAME_ROW = 0.003, 0.007, 0.02, 0.01
NEAR_STEP = 0.1
"""A period further than this share from a multiple or a fraction of the frame is not in step with it."""
MISTAKE_CHANCE = 1e-3
"""The level of the t-tests that tell the camera's marks from a roll's."""
FRAMES_COMPARED, MARKS_COMPARED = 32, 64
EDGE_CHANCE, CROWDED_CHANCE = 0.01, 0.1


class Marks(NamedTuple):
    """Those of one class on one coil."""

    along_mm: Floats
    across_mm: Floats
    scores: Floats | None = None
    lengths_mm: Floats | None = None
    """Along the strip."""


def explained_series(marks: Marks, frame_mm: float | None, search: Search) -> list[Series]:
    """Every series among `marks` with its cause, the rolls' first. Members index `marks`.

    `frame_mm` is the length of strip in a frame. Without it, no series can be known for the camera's.
    """
    found = find_series(marks.along_mm, marks.across_mm, marks.scores, search)
    found = [replace(one, cause=_cause(one, marks, frame_mm, search.lane_mm)) for one in found]
    return sorted(found, key=lambda one: not one.is_roll)


def _cause(series: Series, marks: Marks, frame: float | None, lane: float) -> Cause:
    along = marks.along_mm[series.members]
    lengths = np.zeros(len(along)) if marks.lengths_mm is None else marks.lengths_mm[series.members]
    length = float(np.median(lengths))
    if length >= LONG_SHARE * series.period_mm:
        return "long_defect"
    if frame and (
        _cut_by_edges(along, lengths, frame)
        or _keeps_step(along, series.period_mm, length, frame)
        or _on_crowded_rows(series, marks, length, frame, lane)
    ):
        return "long_defect" if length >= LONG_SHARE * frame else "camera"
    return "roll"


def _off_grid(values: Floats, step: float) -> Floats:
    return np.abs(values - step * np.rint(values / step))


def _cut_by_edges(along: Floats, lengths: Floats, frame: float) -> bool:
    """Whether most touch an end of their frame, more than their length explains. Their centres say little."""
    reach = lengths / 2 + EDGE * frame
    cut, by_chance = np.count_nonzero(_off_grid(along, frame) < reach), min(2 * reach.mean() / frame, 1)
    return bool(cut > len(along) / 2 and bdtrc(cut - 1, len(along), by_chance) < EDGE_CHANCE)


def _keeps_step(along: Floats, period: float, length: float, frame: float) -> bool:
    """Whether the period is a multiple or a fraction of the frame, as nearly as the marks can show."""
    step = frame * round(period / frame) if period > frame else frame / round(frame / period)
    if abs(period / step - 1) > NEAR_STEP or along[-1] - along[0] < 1.5 * frame:
        return False
    turns = np.r_[0, np.rint(np.diff(along) / step).cumsum()]
    offsets, span = along - turns * step, turns[-1]
    # Tiles may divide a frame unevenly, so each of its rows is compared with itself alone.
    _, row, counts = np.unique(turns % max(round(frame / step), 1), return_inverse=True, return_counts=True)
    turns, offsets = (values - (np.bincount(row, values) / counts)[row] for values in (turns, offsets))
    freedom = len(along) - len(counts) - 1
    if freedom < 1 or not turns.any():
        return False
    slope = turns @ offsets / (turns @ turns)
    error = np.sqrt(np.sum((offsets - slope * turns) ** 2) / freedom / (turns @ turns))
    by_chance = stdtrit(freedom, 1 - MISTAKE_CHANCE / 2) * error * span
    # A long scratch may be boxed anywhere in its frame, but an artefact keeps close to its row.
    if step == frame:
        allowed = max(min(by_chance, frame / 2), ARTEFACT_SWAY * frame, length)
    else:
        allowed = max(min(by_chance, ARTEFACT_SWAY * frame, step / 20), STANDSTILL * frame)
    return bool(abs(slope) * span < allowed)


def _on_crowded_rows(series: Series, marks: Marks, length: float, frame: float, lane: float) -> bool:
    """Whether most members lie where other frames have marks too, more often than their lane's clutter would.

    Tiles give a frame several such rows, and a series that hops among them can have any period.
    """
    reach = max(SAME_ROW * frame, length / 4)
    own = np.zeros(len(marks.along_mm), bool)
    own[series.members] = True
    compared = series.members[:: -(-len(series.members) // MARKS_COMPARED)]
    across = marks.across_mm[compared]
    near = np.flatnonzero((marks.across_mm > across.min() - lane) & (marks.across_mm < across.max() + lane))
    along, furthest = marks.along_mm[compared], (FRAMES_COMPARED + 1) * frame
    first, last = (np.searchsorted(along, marks.along_mm[near] + side * furthest) for side in (-1, 1))
    near = near[first < last]
    gaps = marks.along_mm[near] - along[:, None]
    frames = np.abs(np.rint(gaps / frame))
    in_lane = (np.abs(marks.across_mm[near] - across[:, None]) < lane) & (frames > 0)
    in_lane &= frames <= FRAMES_COMPARED
    # A roll's own marks come back to a row whenever some turns happen to fill whole frames.
    in_lane &= ~own[near] | (_off_grid(frames * frame, series.period_mm) > 3 * reach)
    same_row = (in_lane & (_off_grid(gaps, frame) < reach)).sum(1)
    expected = in_lane.sum(1) * 2 * reach / frame
    crowded = (same_row > 0) & (pdtrc(np.maximum(same_row - 1, 0), expected) < CROWDED_CHANCE)
    # Where the rows are many and the frames few, no one member shows it, but all together do.
    excess, count = same_row - expected, len(compared)
    margin = stdtrit(count - 1, 1 - MISTAKE_CHANCE) * excess.std(ddof=1) / np.sqrt(count)
    return bool(crowded.mean() >= 0.5 or (excess.mean() > margin and np.mean(same_row > 0) >= 0.5))
