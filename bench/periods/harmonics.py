"""Every second or third mark of a series is a series too. This tells it from the whole."""

import numpy as np

from bench.periods.lanes import Floats, Indices, Lanes

MOST_MULTIPLE = 64
MARKS_SAMPLED = 200
LEAST_EVIDENCE = 3.0
LEAST_FILL = 0.3
"""The places between the marks must be printed at least this often, relative to the marks' own."""
WIDEST_GATE = 0.1
"""As a share of the period that is tried."""


def periods_in_a_turn(lanes: Lanes, turns: Indices, marks: Indices, jitter: float, scatter: float) -> int:
    """The number of equal parts that best explains the other marks in the lane, or 1.

    `jitter` and `scatter` are standard deviations along and across, in millimetres.
    """
    turns, marks = turns[:MARKS_SAMPLED] - turns[0], marks[:MARKS_SAMPLED]
    along, across, count = lanes.along[marks], lanes.across[marks], int(turns[-1])
    _, others = lanes.gather(*lanes.between(along[:-1], along[1:], (across[:-1] + across[1:]) / 2))
    aside = lanes.across[others] - np.interp(lanes.along[others], along, across)
    others = others[(lanes.weight[others] > 0) & (np.abs(aside) < 3 * scatter)]
    phase = np.interp(lanes.along[others], along, turns)
    gate = 3.5 * jitter * count / (along[-1] - along[0])
    density = np.count_nonzero(np.abs(phase - np.rint(phase)) > gate) / count
    best, most = 1, LEAST_EVIDENCE
    for parts in range(2, min(MOST_MULTIPLE, 3 + int(4 * density))):
        width = min(gate * parts, WIDEST_GATE)
        place = np.rint(phase * parts)
        filled = np.unique(place[np.abs(phase * parts - place) < width]).astype(np.int64)
        by_part = np.bincount(filled % parts, minlength=parts)[1:] / count
        fill, by_chance = by_part.mean(), -np.expm1(-2 * width * density / parts)
        if not fill - by_chance > LEAST_FILL * (1 - by_chance) * len(turns) / (count + 1):
            continue
        # A second spot on the same roll may lie at a third of a turn, but then two thirds stays empty.
        even = count * _divergence(by_part, fill).sum() < parts + 1
        evidence = count * (parts - 1) * _divergence(fill, by_chance)
        if even and evidence > most:
            best, most = parts, float(evidence)
    return best


def _divergence(seen: Floats | float, expected: Floats | float) -> Floats:
    """Kullback and Leibler's, between two rates: the log likelihood ratio that each trial adds."""
    seen, expected = np.clip(seen, 1e-9, 1 - 1e-9), np.clip(expected, 1e-9, 1 - 1e-9)
    return seen * np.log(seen / expected) + (1 - seen) * np.log((1 - seen) / (1 - expected))
