"""The ranking across data sets: real data and the closed division only."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bench.leaderboard.across import Table, WinRate, fair_means, mean_gain, win_rates
from bench.leaderboard.boards import UNRANKED_PROFILE, Board
from bench.leaderboard.rows import Row, grouped
from bench.leaderboard.statistics import Comparison
from bench.records.schema import Hardware, Record
from bench.records.store import requested

Heat = dict[str, Row]
"""One data set's part in the ranking: by model, the row that speaks for it."""


class Standing(NamedTuple):
    model: str
    rows: list[Row]
    """One for each data set that it ran on."""
    wins: WinRate
    score: float
    """The mean headline."""
    latency: float | None
    """The geometric mean of its medians, in milliseconds."""
    comparable: bool
    """Whether it was timed on the machines that timed most of its rivals."""
    placed: bool
    """Whether it ran on more than half as many data sets as the model that ran on most."""


@dataclass(frozen=True, eq=False)
class Overall:
    """The models of one task, profile, variant and start."""

    heats: Sequence[Heat]

    @cached_property
    def models(self) -> list[str]:
        return sorted({model for heat in self.heats for model in heat})

    @property
    def record(self) -> Record:
        return _record(self.heats[0])

    @cached_property
    def machines(self) -> list[Hardware | None]:
        """For each data set, the one that timed most of its rows. Only its times are compared."""
        counts = (Counter(one for row in heat.values() for one in row.machines) for heat in self.heats)
        return [max(count, key=count.__getitem__, default=None) for count in counts]

    @cached_property
    def standings(self) -> list[Standing]:
        """Best first, and those on too few data sets last."""
        scores = self._table(lambda row, _: row.estimate().value)
        times = np.exp(fair_means(np.log(self._table(lambda row, machine: row.latency(machine) or None))))
        counts, standings = np.isfinite(scores).sum(axis=1), []
        for model, wins, score, time in zip(
            self.models, win_rates(scores), fair_means(scores).tolist(), times.tolist(), strict=True
        ):
            rows, comparable = [heat[model] for heat in self.heats if model in heat], bool(np.isfinite(time))
            latency = time if comparable else _own_latency(rows)
            placed = bool(2 * len(rows) > counts.max())
            standings.append(Standing(model, rows, wins, score, latency, comparable, placed))
        return sorted(standings, key=lambda one: (not one.placed, -round(one.wins.value, 9), -one.score))

    def compare(self, first: str, second: str) -> Comparison | None:
        """The first model's mean lead on the data sets that both ran on, if there are any."""
        gains = [heat[first].compare(heat[second]) for heat in self.heats if {first, second} <= heat.keys()]
        return mean_gain(gains) if gains else None

    def _table(self, read: Callable[[Row, Hardware | None], float | None]) -> Table:
        columns = [
            [read(heat[model], machine) if model in heat else None for model in self.models]
            for heat, machine in zip(self.heats, self.machines, strict=True)
        ]
        return np.array(columns, float).T


def overall_rankings(boards: Iterable[Board]) -> list[Overall]:
    """The widest first. A ranking on one data set is given only if there is no other."""
    heats = [heat for board in boards if counts_overall(board) for heat in _heats(board) if len(heat) > 1]
    rankings = [Overall(one_for_each_dataset(alike)) for alike in grouped(heats, contest)]
    rankings.sort(key=lambda one: (len(one.heats) == 1, -sum(map(len, one.heats))))
    return [one for one in rankings if len(one.heats) > 1] or rankings[:1]


def counts_overall(board: Board) -> bool:
    return not board.record.dataset.simulated and board.record.profile != UNRANKED_PROFILE


def contest(heat: Heat) -> tuple[object, ...]:
    """What the data sets of one ranking share."""
    return _record(heat).task, _record(heat).profile, next(iter(heat.values())).race


def one_for_each_dataset(heats: Sequence[Heat]) -> list[Heat]:
    """Another split, folds, another suite or edited labels make another board, but no other data set.

    The board with most models counts; then the one on its suite's own data; then the newest.
    """

    def merit(heat: Heat) -> tuple[float, ...]:
        record = _record(heat)
        return len(heat), record.dataset.name == record.suite, max(requested(r.newest) for r in heat.values())

    kept, seen = [], set[str]()
    for heat in sorted(heats, key=merit, reverse=True):
        names = {_record(heat).dataset.name, _record(heat).protocol.data}
        if not names & seen:
            kept.append(heat)
        seen |= names
    return [heat for heat in heats if any(heat is other for other in kept)]


def _heats(board: Board) -> list[Heat]:
    rows = [row for row in board.competing if row.closed]
    # Of a model's several rows, the last stays.
    ordered = sorted(rows, key=lambda row: row.precedence)
    return [{row.record.model: row for row in race} for race in grouped(ordered, lambda row: row.race)]


def _record(heat: Heat) -> Record:
    return next(iter(heat.values())).record


def _own_latency(rows: Sequence[Row]) -> float | None:
    times = [time for row in rows if row.machines and (time := row.latency(row.machines[0]))]
    return float(np.exp(np.mean(np.log(times)))) if times else None
