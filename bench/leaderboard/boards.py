"""A board: the rows that may be compared, which share a suite, a protocol and a profile."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bench.leaderboard.ranking import Rank, rank
from bench.leaderboard.rows import Row, build_rows, created, grouped
from bench.records.schema import Record
from bench.records.store import Damaged, Run

UNRANKED_PROFILE = "smoke"


class Ranking(NamedTuple):
    ranks: dict[Row, Rank]
    note: str
    """Why rows that have a score have no rank, or nothing."""


@dataclass(frozen=True, eq=False)
class Board:
    rows: tuple[Row, ...]
    """By variant, then best first. Failed rows come last."""

    @property
    def record(self) -> Record:
        """The newest, for what the rows share: suite, task, profile, protocol and data set."""
        return max((row.newest for row in self.rows), key=created).record

    @property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row.ok]

    def ranking(self, part: str | None = None) -> Ranking:
        """On the headline, or on one class or test set. Each variant is ranked on its own."""
        if self.rows[0].record.profile == UNRANKED_PROFILE:
            return Ranking({}, "The smoke profile only proves the plumbing, and is never ranked.")
        ranks: dict[Row, Rank] = {}
        note = ""
        for rows in grouped(self.scored, lambda row: row.record.variant):
            estimates = [row.estimate(part) for row in rows]
            if estimates[0].too_few_groups:
                note = estimates[0].too_few_groups
            else:
                ranks.update(zip(rows, rank(estimates), strict=True))
        return Ranking(ranks, note)

    def latest(self, model: str, variant: str = "", reference: bool | None = None) -> Row | None:
        """The scored row that speaks for a model: the user's own before ours, unchanged before `--set`."""
        rows = [
            row
            for row in self.scored
            if (row.record.model, row.record.variant) == (model, variant)
            and reference in (None, row.reference)
        ]
        return max(
            rows,
            key=lambda row: (not row.reference, not row.record.overrides, created(row.newest)),
            default=None,
        )


class Leaderboard(NamedTuple):
    boards: list[Board]
    damaged: list[Damaged]
    """Runs whose match table can't be read."""


def build_leaderboard(runs: Iterable[Run]) -> Leaderboard:
    rows, damaged = build_rows(runs)
    boards = [Board(tuple(sorted(alike, key=_place))) for alike in grouped(rows, _board_key)]
    return Leaderboard(sorted(boards, key=lambda board: _board_key(board.rows[0])), damaged)


def _board_key(row: Row) -> tuple[str, str, str]:
    return row.record.suite, row.record.profile, row.record.protocol.hash


def _place(row: Row) -> tuple[bool, str, float, str]:
    return not row.ok, row.record.variant, -row.estimate().value if row.ok else 0, row.record.model


def protocol_differences(first: Record, second: Record) -> list[str]:
    """In words, why two runs' scores can't be compared. Empty if they can."""
    one, two = first.protocol, second.protocol
    found = []
    if one.data != two.data:
        names = f"{first.dataset.name} {one.data} against {second.dataset.name} {two.data}"
        found.append(f"the data's images or labels differ ({names})")
    if one.split != two.split:
        found.append("the split or its groups differ")
    if one.classes != two.classes:
        found.append(f"the classes differ ({', '.join(one.classes)} against {', '.join(two.classes)})")
    return found + [
        f"the scoring rule's {key} is {one.scoring.get(key)} against {two.scoring.get(key)}"
        for key in one.scoring | two.scoring
        if one.scoring.get(key) != two.scoring.get(key)
    ]
