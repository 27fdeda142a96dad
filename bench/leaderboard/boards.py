"""A board: the rows that may be compared, which share a suite, a protocol and a profile."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

from bench.leaderboard.divisions import held_to_one_recipe
from bench.leaderboard.ranking import Rank, rank
from bench.leaderboard.rows import CLOSED, RANDOM, UNKNOWN, Race, Row, build_rows, grouped, overrides_key
from bench.records.schema import TRAIN_SHARE, Record
from bench.records.store import Damaged, Run, requested

UNRANKED_PROFILE = "smoke"


class Ranking(NamedTuple):
    ranks: dict[Row, Rank]
    note: str
    """Why rows that have a score have no rank, or nothing."""
    unjudged: Mapping[Row, int]
    """The rows whose training noise is unknown, and which so could hold any place: their order by score."""


@dataclass(frozen=True, eq=False)
class Board:
    rows: tuple[Row, ...]
    """By variant, then best first. Failed rows come last."""

    @property
    def record(self) -> Record:
        """The newest, for what the rows share: suite, task, profile, protocol and data set."""
        return max((row.newest for row in self.rows), key=requested).record

    @property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row.ok]

    @cached_property
    def competing(self) -> list[Row]:
        """The rows that are ranked."""
        return without_grid_losers(self.scored)

    @cached_property
    def races(self) -> dict[Race, list[Row]]:
        """The rows that have a score, by race: each variant's closed races first, and the fullest first."""

        def place(rows: list[Row]) -> tuple[str, bool, int, bool, str]:
            variant, division, start = rows[0].race
            return variant, division != CLOSED, -len(rows), start in (RANDOM, UNKNOWN), start

        return {rows[0].race: rows for rows in sorted(grouped(self.scored, lambda row: row.race), key=place)}

    def ranking(self, part: str | None = None) -> Ranking:
        """On the headline, or on one class or test set. Each race is ranked on its own."""
        if self.rows[0].record.profile == UNRANKED_PROFILE:
            return Ranking({}, "The smoke profile only proves the plumbing, and is never ranked.", {})
        ranks: dict[Row, Rank] = {}
        note, unjudged = "", {}
        for rows in grouped(self.competing, lambda row: row.race):
            estimates = [row.estimate(part) for row in rows]
            if estimates[0].too_few_groups:
                note = estimates[0].too_few_groups
                continue
            ranks.update(zip(rows, rank(estimates), strict=True))
            for row, estimate in zip(rows, estimates, strict=True):
                if ranks[row].tied and not estimate.training.known:
                    unjudged[row] = 1 + sum(other.value > estimate.value for other in estimates)
        return Ranking(ranks, note, unjudged)

    def pair(self, models: tuple[str, str], variant: str, reference: bool) -> tuple[Row, Row] | None:
        """The closed rows of two models that were made alike, among the reference runs or the user's own."""
        rows = [
            row
            for row in self.competing
            if row.closed and (row.record.variant, row.reference) == (variant, reference)
        ]
        firsts, seconds = ([row for row in rows if row.record.model == model] for model in models)
        pairs = [(first, second) for first, second in product(firsts, seconds) if first.made_like(second)]
        return max(pairs, key=lambda pair: [row.precedence for row in pair], default=None)


def build_leaderboard(runs: Iterable[Run]) -> tuple[list[Board], list[Damaged]]:
    """With the runs whose match table can't be read."""
    rows, damaged = build_rows(held_to_one_recipe(runs))
    boards = [Board(tuple(sorted(alike, key=_place))) for alike in grouped(rows, _board_key)]
    return sorted(boards, key=lambda board: _board_key(board.rows[0])), damaged


def without_grid_losers(rows: Sequence[Row]) -> list[Row]:
    """Of a model's rows from `--grid`, only each race's best on validation, or the test would choose."""

    def entrant(row: Row) -> Hashable:
        record = row.record
        return _board_key(row), record.model, row.race, row.reference, record.overrides.get(TRAIN_SHARE)

    losers: set[Row] = set()
    for own in grouped(rows, entrant):
        if grid := [row for row in own if any(_on_grid_of(row.record, other.record) for other in own)]:
            losers |= set(grid) - {chosen_on_validation(grid)}
    return [row for row in rows if row not in losers]


def _on_grid_of(record: Record, other: Record) -> bool:
    """A point that was run before its grid is not run again, so its own record names no grid."""
    searched = dict.fromkeys(other.grid)
    return bool(searched) and record.overrides | searched == other.overrides | searched


def up_to_date(rows: Iterable[Row]) -> list[Row]:
    """Without those whose model was edited, and run again, since they were last asked for."""

    def like_newest(alike: Sequence[Row], read: Callable[[Record], Hashable]) -> list[Row]:
        newest = max(alike, key=lambda row: requested(row.newest))
        return [row for row in alike if read(row.record) == read(newest.record)]

    kept = []
    for of_model in grouped(rows, lambda row: row.record.model):
        of_code = like_newest(of_model, lambda record: (record.revision, record.own_source))
        for of_point in grouped(of_code, lambda row: overrides_key(row.record)):
            kept += like_newest(of_point, lambda record: record.recipe)
    return kept


def chosen_on_validation(rows: Iterable[Row]) -> Row:
    """A tie goes to the first that was run, never to the better test score."""
    return min(up_to_date(rows), key=lambda row: (-(row.validation or 0), first_made(row)))


def first_made(row: Row) -> float:
    return min(run.record.created.timestamp() for run in row.runs)


def _board_key(row: Row) -> tuple[str, str, str]:
    return row.record.suite, row.record.profile, row.record.protocol.hash


def _place(row: Row) -> tuple[bool, str, float, str]:
    return not row.ok, row.record.variant, -row.estimate().value if row.ok else 0, row.record.model
