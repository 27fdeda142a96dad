"""The series of marks that recur in one lane of a coil."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bench.core.errors import BadInput
from bench.periods.extend_series import Chain, Follower
from bench.periods.lanes import Floats, Lanes
from bench.periods.screening import LEAST_CHANCE, MarkPairs, examine, propose
from bench.periods.search import Search
from bench.periods.series import Series
from bench.periods.track import Track

MOST_MARKS = 2_000_000
LONGEST_COIL_MM, WIDEST_STRIP_MM = 1e10, 1e5
FEWEST_MARKS = 3
OWN_EVIDENCE = 0.6
SAME_PERIOD = 0.01
DEFAULT_SEARCH = Search()


def find_series(
    along_mm: ArrayLike,
    across_mm: ArrayLike,
    scores: ArrayLike | None = None,
    search: Search = DEFAULT_SEARCH,
) -> list[Series]:
    """The series of one coil, the one with the most marks first. No mark is in two."""
    along, across = np.asarray(along_mm, np.float64), np.asarray(across_mm, np.float64)
    if len(along) < FEWEST_MARKS:
        return []
    _check(along, across)
    # In one order whatever the input's, since pairs may be sampled.
    order = np.lexsort((across, along))
    along, across = along[order], across[order]
    ordered_scores = None if scores is None else np.asarray(scores, np.float64)[order]
    lanes = Lanes(along, across - across.min(), ordered_scores, search.lane_mm)
    found = [_series(chain, p_value, along, across) for chain, p_value in _chains(lanes, search)]
    found = [replace(series, members=order[series.members]) for series in _joined(found, across, search)]
    return sorted(found, key=lambda series: (-len(series.members), series.p_value, series.across_mm))


def _check(along: Floats, across: Floats) -> None:
    if len(along) > MOST_MARKS:
        raise BadInput(f"The coil has {len(along):,} marks, and the limit is {MOST_MARKS:,}.")
    for name, values, most in ("along", along, LONGEST_COIL_MM), ("across", across, WIDEST_STRIP_MM):
        if not values.max() - most <= values.min():
            raise BadInput(
                f"The marks lie from {values.min():g} to {values.max():g} mm {name} the strip, "
                f"and the limit is a range of {most / 1000:,.0f} m. Are the positions in millimetres?"
            )


def _chains(lanes: Lanes, search: Search) -> list[tuple[Chain, float]]:
    """In rounds: pairs near a series that was just found are tested again, without its marks."""
    pairs, chains = propose(lanes, search), []
    follower = None
    while len(pairs.first):
        tested = examine(lanes, pairs)
        log_chance = -tested.evidence - pairs.log_share
        passed = np.flatnonzero((log_chance <= math.log(search.level)) & (tested.turns > 0))
        # Most tests end at the least chance, and the quicker of those has the truer period.
        certainty = np.maximum(log_chance[passed], math.log(LEAST_CHANCE))
        passed = passed[np.lexsort((-tested.evidence[passed] / tested.turns[passed], certainty))]
        start, end, lane = lanes.along[pairs.first], tested.track.along, tested.track.across
        again = [passed[:0]]
        while len(passed):
            best, passed = passed[0], passed[1:]
            follower = follower or Follower(lanes)
            chain = follower.follow(Track(*(float(values[best]) for values in tested.track)))
            # A track may have strayed from another series, whose marks gave it its evidence.
            if len(chain.marks) < FEWEST_MARKS or chain.evidence < OWN_EVIDENCE * tested.evidence[best]:
                continue
            follower.claim(np.append(chain.claimed, (pairs.first[best], pairs.second[best])))
            chains.append((chain, max(math.exp(log_chance[best]), LEAST_CHANCE)))
            along, across = lanes.along[chain.marks], lanes.across[chain.marks]
            near = (start[passed] <= along[-1]) & (end[passed] >= along[0])
            near &= np.abs(lane[passed] - np.interp(end[passed], along, across)) < 3 * lanes.reach
            again.append(passed[near])
            passed = passed[~near]
        left = np.concatenate(again)
        left = left[lanes.weight[pairs.first[left]] * lanes.weight[pairs.second[left]] > 0]
        pairs = MarkPairs._make(column[left] for column in pairs)
    return chains


def _series(chain: Chain, p_value: float, along: Floats, across: Floats) -> Series:
    along, turns = along[chain.marks], chain.turns - chain.turns.mean()
    period = float(turns @ (along - along[0]) / (turns @ turns))
    lane = float(np.median(across[chain.marks]))
    return Series(period, lane, float(along[0]), float(along[-1]), chain.marks, p_value)


def _joined(found: list[Series], across: Floats, search: Search) -> list[Series]:
    """A series that pauses, and resumes in its lane at its period, is one."""
    joined: list[Series] = []
    for later in sorted(found, key=lambda series: series.start_mm):
        for index, earlier in enumerate(joined):
            if (
                abs(later.period_mm / earlier.period_mm - 1) < SAME_PERIOD
                and earlier.end_mm < later.start_mm
                and abs(across[earlier.members[-1]] - across[later.members[0]]) < 2 * search.lane_mm
            ):
                members = np.concatenate([earlier.members, later.members])
                period = np.average(
                    [earlier.period_mm, later.period_mm], weights=[earlier.turns, later.turns]
                )
                lane, p_value = float(np.median(across[members])), min(earlier.p_value, later.p_value)
                joined[index] = Series(float(period), lane, earlier.start_mm, later.end_mm, members, p_value)
                break
        else:
            joined.append(later)
    return joined
