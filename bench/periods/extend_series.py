"""Following a series that passed its test to both of its ends, at its fundamental period."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.periods.harmonics import periods_in_a_turn
from bench.periods.lanes import Indices, Lanes
from bench.periods.screening import MOST_MARKS_IN_A_TURN
from bench.periods.track import LEAST_JITTER_MM, SLIP, Track, closeness

GIVE_UP_EVIDENCE, GIVE_UP_TURNS = 12.0, 30
TURN_COST = 0.15
"""Taken from the evidence each turn, so that a lucky mark long after a series has ended does not join it."""
LOOSE_SLIP, LONG_WALK = 3.0, 500
GATE_DEVIATIONS = 3.5
MARK_SIZE_MM = 15.0
"""Detections closer than this are taken for one mark."""


class Print(NamedTuple):
    turn: int
    mark: int
    alike: list[int]


class Chain(NamedTuple):
    turns: Indices
    marks: Indices
    """One for each of `turns`, in order along the strip."""
    claimed: Indices
    """Those marks, and any that can't be told from them."""
    evidence: float


class Follower:
    """Works on lists, a turn at a time: for one track, numpy's overhead would be most of the time."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        self._keys, self._marks = lanes.keys.tolist(), lanes.marks.tolist()
        self._along, self._across, self._weight = (
            v.tolist() for v in (lanes.along, lanes.across, lanes.weight)
        )

    def claim(self, marks: Indices) -> None:
        self._lanes.weight[marks] = 0
        for mark in marks.tolist():
            self._weight[mark] = 0

    def follow(self, track: Track) -> Chain:
        chain = self._both_ways(track)
        if len(chain.marks) < 2:
            return chain
        factor = np.gcd.reduce(np.diff(chain.turns))
        # The track has seen few turns, so the marks' own gaps are the better guide to their jitter.
        gaps = np.diff(self._lanes.along[chain.marks]) - track.period * np.diff(chain.turns)
        jitter = max(float(gaps.std()) / math.sqrt(2), math.sqrt(track.jitter), LEAST_JITTER_MM)
        scatter = math.sqrt(track.spread(self._lanes.reach)[1])
        factor /= periods_in_a_turn(self._lanes, chain.turns // factor, chain.marks, jitter, scatter)
        if factor == 1:
            return chain
        scale = float(factor)
        return self._both_ways(
            track._replace(
                period=track.period * scale,
                drift=track.drift * scale,
                covariance=track.covariance * scale,
                period_variance=track.period_variance * scale**2,
            )
        )

    def _both_ways(self, track: Track) -> Chain:
        back = track.reversed()
        on = track._replace(along=track.along - track.period, across=track.across - track.drift)
        (earlier_evidence, earlier), (later_evidence, later) = self._one_way(back), self._one_way(on)
        prints = [one._replace(turn=-one.turn) for one in reversed(earlier)]
        prints += [one._replace(turn=one.turn - 1) for one in later]
        span = prints[-1].turn - prints[0].turn if prints else 0
        return Chain(
            np.array([one.turn for one in prints], np.int64),
            np.array([one.mark for one in prints], np.int64),
            np.array([mark for one in prints for mark in one.alike], np.int64),
            earlier_evidence + later_evidence + TURN_COST * span,
        )

    def _one_way(self, track: Track) -> tuple[float, list[Print]]:
        """A steady track holds its line through clutter; a loose one keeps up with a roll that slips."""
        evidence, prints = self._walk(track, SLIP)
        if len(prints) < LONG_WALK:
            loose_evidence, loose_prints = self._walk(track, LOOSE_SLIP)
            if loose_evidence > evidence:
                return loose_evidence, loose_prints
        return evidence, prints

    def _walk(self, track: Track, slip: float) -> tuple[float, list[Print]]:
        """The peak of the evidence, and the prints up to it."""
        lanes, found = self._lanes, []
        evidence, peak, peak_turn, kept, turn = 0.0, 0.0, 0, 0, 0
        least_period = abs(track.period) / 2
        while evidence > peak - GIVE_UP_EVIDENCE and turn < peak_turn + GIVE_UP_TURNS:
            track, turn = track.turned(slip), turn + 1
            if (
                not -least_period < track.along < lanes.length + least_period
                or abs(track.period) < least_period
            ):
                break
            along_spread, across_spread = track.spread(lanes.reach)
            weights, nears, best, alike = 0.0, 0.0, (0.0, 0, 0.0, 0.0), []
            along_gate = max(GATE_DEVIATIONS**2 * along_spread, min(MARK_SIZE_MM, least_period / 5) ** 2)
            across_gate = max(GATE_DEVIATIONS**2 * across_spread, MARK_SIZE_MM**2)
            for mark, late, aside in self._around(track):
                weight = self._weight[mark] * closeness(aside * aside / across_spread)
                near = weight * closeness(late * late / along_spread)
                weights, nears = weights + weight, nears + near
                if near > best[0]:
                    best = (near, mark, late, aside)
                if late * late < along_gate and aside * aside < across_gate:
                    alike.append(mark)
            payoff, chance = track.payoff(weights, nears, along_spread)
            evidence += math.log(payoff) - TURN_COST
            near, mark, late, aside = best
            if near:
                track = track.corrected(chance * near / nears, late, aside, lanes.reach)
            if chance > 0.5:
                found.append(Print(turn, mark, [mark, *alike]))
            if evidence > peak:
                peak, peak_turn, kept = evidence, turn, len(found)
        return peak, found[:kept]

    def _around(self, track: Track) -> Iterator[tuple[int, float, float]]:
        lanes, along, across, half = self._lanes, track.along, track.across, abs(track.period) / 2
        lane = math.floor(across / lanes.reach) * lanes.stride
        first = bisect_left(self._keys, lane + max(along - half, -1))
        last = bisect_left(self._keys, lane + min(along + half, lanes.length + 1), first)
        if last - first <= MOST_MARKS_IN_A_TURN:
            for mark in self._marks[first:last]:
                yield mark, self._along[mark] - along, self._across[mark] - across
