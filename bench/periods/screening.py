"""The search: pairs of marks in one lane each propose a period, and are tested on the turns that follow."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.periods.lanes import Floats, Indices, Lanes
from bench.periods.search import Search
from bench.periods.track import FIRST_SCATTER, Track, closeness

PARTNERS = 32
"""A mark is paired with this many of the next marks in its lane."""
CONFIDENT_SHARE = 1 / 8
PAIRS_PROPOSED, PAIRS_PER_BATCH = 32768, 8192
"""At a time."""
MOST_TURNS = 200
MOST_MARKS_IN_A_TURN = 128
TINY = np.finfo(float).tiny
LEAST_CHANCE = 1e-9
"""A test ends when the chance that clutter explains it is this small."""


class MarkPairs(NamedTuple):
    first: Indices
    second: Indices
    log_share: Floats
    """The logarithm of the pair's share of the chance of a false series. The shares add up to 1."""


class TestedPairs(NamedTuple):
    """Each pair at the turn where its evidence peaked."""

    track: Track
    evidence: Floats
    turns: Indices


def propose(lanes: Lanes, search: Search) -> MarkPairs:
    along, across, weight = lanes.along, lanes.across, lanes.weight
    budget, rng = max(search.pairs, len(along)), np.random.default_rng(0)
    firsts, seconds, shares, priorities = np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0)
    cutoff = 0.0
    for ranks, first, second in _neighbours(lanes, search.shortest_mm, search.longest_mm):
        aside = (across[second] - across[first]) / (FIRST_SCATTER * lanes.reach)
        share = weight[first] * weight[second] * closeness(aside**2 / 2) / (ranks + 3)
        priority = share / (1 - rng.random(len(first)))
        kept = (priority > cutoff) & (np.abs(aside) < 1.5 / FIRST_SCATTER)
        firsts, seconds = np.append(firsts, first[kept]), np.append(seconds, second[kept])
        shares, priorities = np.append(shares, share[kept]), np.append(priorities, priority[kept])
        if len(firsts) > budget:
            cutoff = np.partition(priorities, -budget)[-budget]
            kept = priorities >= cutoff
            firsts, seconds, shares, priorities = firsts[kept], seconds[kept], shares[kept], priorities[kept]
    # A sampled pair stands for those like it that were left out. Sorting makes look-ups nearly sequential.
    shares, order = (
        np.maximum(shares, cutoff),
        np.argsort(lanes.key(along[firsts], across[firsts]), kind="stable"),
    )
    return MarkPairs(firsts[order], seconds[order], np.log(shares[order] / shares.sum()))


def _neighbours(lanes: Lanes, shortest: float, longest: float) -> Iterator[tuple[Indices, ...]]:
    """Marks with their next, second next, ... in the lane. Faint marks may crowd out a confident one's
    partner, so the most confident eighth is also paired by itself."""
    confident = lanes.weight > np.quantile(lanes.weight, 1 - CONFIDENT_SHARE)
    for pool in np.ones_like(confident), confident:
        listed, marks = lanes.only(pool), np.flatnonzero(pool)
        along = lanes.along[marks]
        start, counts = listed.between(along + shortest, along + longest, lanes.across[marks])
        most, together = min(PARTNERS, int(counts.max(initial=0))), 1 + PAIRS_PROPOSED // (1 + len(marks))
        for lowest in range(0, most, together):
            ranks, paired = np.nonzero(counts > np.arange(lowest, min(lowest + together, most))[:, None])
            yield lowest + ranks, marks[paired], listed.marks[start[paired] + lowest + ranks]


def examine(lanes: Lanes, pairs: MarkPairs) -> TestedPairs:
    along, across = lanes.along[pairs.second], (lanes.across[pairs.first] + lanes.across[pairs.second]) / 2
    states = np.array(Track.start(along, across, along - lanes.along[pairs.first], lanes.reach))
    peaks, turns = np.zeros(len(along)), np.zeros(len(along), np.int64)
    enough = -np.log(LEAST_CHANCE) - pairs.log_share
    for start in range(0, len(along), PAIRS_PER_BATCH):
        alive = np.arange(start, min(start + PAIRS_PER_BATCH, len(along)))
        state, evidence = states.take(alive, axis=1), np.zeros(len(alive))
        for turn in range(1, MOST_TURNS + 1):
            track, payoff = _turn(lanes, Track(*state).turned())
            state = np.array(track)
            evidence += np.log(payoff)
            rose = np.flatnonzero(evidence > peaks[alive])
            risen = alive[rose]
            states[:, risen], peaks[risen], turns[risen] = state.take(rose, axis=1), evidence[rose], turn
            peak = peaks[alive]
            going = (evidence > 0.7 * peak - 3) & (turn - turns[alive] < 6 + 1.5 * peak)
            going &= (peak < enough[alive]) & (track.along < lanes.length)
            alive, state, evidence = alive[going], state.compress(going, axis=1), evidence[going]
            if not len(alive):
                break
    return TestedPairs(Track(*states), peaks, turns)


def _turn(lanes: Lanes, track: Track) -> tuple[Track, Floats]:
    first, counts = lanes.between(
        track.along - track.period / 2, track.along + track.period / 2, track.across
    )
    owner, mark = lanes.gather(first, counts * (counts <= MOST_MARKS_IN_A_TURN))
    along_spread, across_spread = track.spread(lanes.reach)
    late, aside = lanes.along[mark] - track.along[owner], lanes.across[mark] - track.across[owner]
    weight = lanes.weight[mark] * closeness(aside * aside / across_spread[owner])
    near = weight * closeness(late * late / along_spread[owner])
    weights, nears, lates, asides = (
        np.bincount(owner, values, len(first)) for values in (weight, near, near * late, near * aside)
    )
    payoff, chance = track.payoff(weights, nears, along_spread)
    nears = np.maximum(nears, TINY)
    return track.corrected(chance, lates / nears, asides / nears, lanes.reach), payoff
