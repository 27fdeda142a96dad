"""Boards as a reader meets them: in order, with titles, and each row told apart from its namesakes."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bench.cards.profiles import PROFILES
from bench.leaderboard.boards import UNRANKED_PROFILE, Board, Ranking
from bench.leaderboard.rows import OPEN, Race, Row, distinct, grouped
from bench.leaderboard.statistics import Interval
from bench.leaderboard.wording import changes, counted
from bench.records.schema import Hardware, Record
from bench.records.scored_data import DataFinder
from bench.records.store import Damaged, Run
from bench.reporting import NO_BUDGET, Budget
from bench.reporting.document import Section
from bench.reporting.figures.figure import Figure, PlotSeries
from bench.reporting.papers import Paper, PublishedTable, published
from bench.reporting.tables import Note, Table
from bench.tasks.registry import task_part

OWN_RUN, IMPORTED, ELSEWHERE, CHANGED = "own run", "imported", "trained elsewhere", "changed"
SUITE_ORDER = ("neu_det", "deeppcb", "cr7_det", "bsdata", "magnetic_tile", "csu_steel", "anomaly", "periodic")
"""Real data first. A user's own suites go before all of these."""


@dataclass(frozen=True, eq=False)
class RowView:
    row: Row
    tags: tuple[str, ...]
    part: str | None
    """The class that its board is ranked on, if it is not ranked on the headline."""
    hardware: Hardware | None
    """The machine whose times it shows."""

    @cached_property
    def record(self) -> Record:
        return self.row.record

    @property
    def name(self) -> str:
        return self.record.about.title or self.record.model

    @property
    def label(self) -> str:
        return f"{self.name} ({', '.join(self.tags)})" if self.tags else self.name

    @cached_property
    def score(self) -> Interval:
        return self.row.interval(self.part)

    @cached_property
    def latency(self) -> float | None:
        return self.row.latency(self.hardware)

    @cached_property
    def runtime(self) -> str:
        """What made the times that it shows."""
        return distinct(self.row.runtimes(self.hardware))

    @property
    def machine(self) -> str:
        return machine(self.hardware)

    def metric(self, *path: str) -> float | None:
        return self.row.mean(lambda record: metric(record, *path))


@dataclass(frozen=True, eq=False)
class BoardView(ABC):
    """Each task has a subclass, which says what the report shows of its boards."""

    board: Board
    beside_reference: bool
    """The report holds reference runs, so the user's own are marked."""
    shares_title: bool
    budget: Budget
    all_runs: Sequence[Run] = ()
    """Every run of the results folder, whatever `--suite` and `--profile` leave out."""
    damaged: list[Damaged] = field(default_factory=list)
    """Fills as tables beside the test's turn out to be unreadable."""

    def note_damage(self, run: Run, error: Exception) -> None:
        """Once for each run."""
        if all(one.folder != run.folder for one in self.damaged):
            self.damaged.append(Damaged(run.folder, str(error)))

    @abstractmethod
    def tables(self, with_published: bool) -> list[Table]:
        """Its leaderboards."""

    def brief_tables(self) -> Sequence[Table]:
        """Those of its sections' tables that a terminal shows beside the leaderboards, unasked."""
        return ()

    def brief_statements(self) -> Sequence[Note]:
        """Findings of its sections that a terminal shows even without `--all`."""
        return ()

    def sections(self) -> Sequence[Section]:
        """Further tables. The report joins the sections that share a key."""
        return ()

    def figures(self, series: Mapping[RowView, PlotSeries], finder: DataFinder | None) -> list[Figure | str]:
        """For the page, with notes on what they leave out. Without a finder, no image is read."""
        return []

    def advice(self, choice: RowView) -> Iterable[str]:
        """Further sentences on the row that is recommended."""
        return ()

    def json_fields(self, entry: RowView) -> dict[str, Any]:
        return {}

    def extra_json_rows(self) -> list[dict[str, Any]]:
        """For `bench report --json`: rows that it shows, and that are no runs of its own."""
        return []

    def repeats(self, table: PublishedTable) -> bool:
        return True

    @property
    def contenders(self) -> list[RowView]:
        """The rows among which one is recommended, of every race, best first."""
        return [entry for entry in self.entries if entry.row in self.board.competing]

    @property
    def finalists(self) -> list[RowView]:
        """The contenders of one race: the fullest of the closed division, if it has any."""
        contenders = self.contenders
        races = ([entry for entry in contenders if entry.row.race == race] for race in self.races)
        return next(filter(None, races))

    @property
    def showcase(self) -> list[RowView]:
        """The contenders in the order in which figures take them: the finalists first."""
        return list(dict.fromkeys([*self.finalists, *self.contenders]))

    @property
    def contest(self) -> str:
        """The score that the contenders are ranked on."""
        return self.measure

    @cached_property
    def record(self) -> Record:
        return self.board.record

    @property
    def smoke(self) -> bool:
        return self.record.profile == UNRANKED_PROFILE

    @cached_property
    def data(self) -> str:
        """The suite, and its data where that is not the suite's own."""
        record = self.record
        suite, name = record.suite_title or record.suite, record.dataset.name
        folds = f", {record.folds} folds" if record.folds else ""
        if record.dataset.simulated:
            return f"{suite} suite on {name} (simulated){folds}"
        return (suite if name == record.suite else f"{suite} suite on {name}") + folds

    @cached_property
    def title(self) -> str:
        protocol = f", protocol {self.record.protocol.hash[:8]}" if self.shares_title else ""
        return f"{self.data}, {self.record.profile} profile{protocol}"

    @cached_property
    def scope(self) -> dict[str, object]:
        record = self.record
        return {
            "suite": record.suite,
            "dataset": record.dataset.name,
            "simulated": record.dataset.simulated,
            "profile": record.profile,
            "protocol": record.protocol.hash,
        }

    @cached_property
    def paper(self) -> tuple[Paper, PublishedTable] | None:
        """The table that this board repeats. None if `--data` gave the suite other classes."""
        found = published(self.record.suite)
        return found if found and self.repeats(found[1]) else None

    @cached_property
    def focus(self) -> str | None:
        """The class that the suite is about, if the test split has any of it."""
        scored = self.board.scored
        named = (row.record.focus_class for row in scored if row.record.focus_class)
        return next((name for name in named if all(name in row.parts for row in scored)), None)

    @property
    def measure(self) -> str:
        row = self.board.rows[0]
        return row.task.score_name(row.headline)

    @cached_property
    def ranking(self) -> Ranking:
        return self.board.ranking(self.focus)

    @cached_property
    def entries(self) -> list[RowView]:
        """The rows that have a score: by variant, then best first."""
        entries = self._entries(self.board.scored)
        return sorted(entries, key=lambda entry: (entry.record.variant, -entry.score.value))

    @cached_property
    def races(self) -> dict[Race, list[RowView]]:
        """The same rows as they are ranked: the closed division first, and each start apart."""
        by_race = {alike[0].row.race: alike for alike in grouped(self.entries, lambda entry: entry.row.race)}
        return {race: by_race[race] for race in self.board.races}

    @cached_property
    def runtime(self) -> str:
        """The commonest among the rows that were timed on the first machine."""
        timed = [entry for entry in self.entries if entry.latency and [entry.machine] == self.machines[:1]]
        return max((counts := Counter(entry.runtime for entry in timed)), key=counts.__getitem__, default="")

    def on_other_runtime(self, entry: RowView) -> bool:
        return entry.runtime not in ("", self.runtime)

    @property
    def mixes_runtimes(self) -> bool:
        return any(entry.latency and self.on_other_runtime(entry) for entry in self.entries)

    @property
    def has_own_runs(self) -> bool:
        return not all(row.reference for row in self.board.rows)

    @cached_property
    def failed(self) -> list[RowView]:
        return self._entries([row for row in self.board.rows if not row.ok])

    @cached_property
    def machines(self) -> list[str]:
        """Those that timed a row, the commonest first. Times are ranked on the first alone."""
        timed = {entry.hardware for entry in self.entries if entry.latency is not None}
        return [machine(hardware) for hardware in self._hardware if hardware in timed]

    @cached_property
    def _hardware(self) -> list[Hardware]:
        return [
            one for one, _ in Counter(one for row in self.board.rows for one in row.machines).most_common()
        ]

    def _entries(self, rows: Sequence[Row]) -> list[RowView]:
        tags = {row: self._origin(row) for row in rows}
        _tell_apart(tags, lambda record: " ".join(changes(record)))
        _tell_apart(tags, lambda record: str(record.runtime or ""))
        _tell_apart(tags, lambda record: f"recipe {record.recipe[:6]}")
        return [
            RowView(row, tags[row], self.focus, min(row.machines, key=self._hardware.index, default=None))
            for row in rows
        ]

    def _origin(self, row: Row) -> tuple[str, ...]:
        applies = {
            OWN_RUN: self.beside_reference and not row.reference,
            OPEN: row.ok and not row.closed and any(other.closed for other in self.board.scored),
            IMPORTED: row.record.imported,
            ELSEWHERE: not row.record.about.trained_here,
            CHANGED: bool(row.record.overrides),
        }
        return tuple(tag for tag, true in applies.items() if true)


def build_views(
    boards: Sequence[Board], budget: Budget = NO_BUDGET, all_runs: Sequence[Run] = ()
) -> list[BoardView]:
    beside_reference = any(row.reference for board in boards for row in board.rows)
    return [
        task_part(board.record.task, "view")(board, beside_reference, len(namesakes) > 1, budget, all_runs)
        for namesakes in grouped(sorted(boards, key=_place), _place)
        for board in namesakes
    ]


def metric(record: Record, *path: str) -> float | None:
    """A number from the record's `metrics`, or None if it is not there."""
    value: object = record.metrics
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def machine(hardware: Hardware | None) -> str:
    if hardware is None:
        return ""
    threads = f"{hardware.processor}, {counted(hardware.threads, 'thread')}"
    return f"{hardware.accelerator} ({threads})" if hardware.accelerator else threads


def _place(board: Board) -> tuple[bool, int, str, bool, str, int, str, int]:
    record = board.record
    suite = SUITE_ORDER.index(record.suite) if record.suite in SUITE_ORDER else -1
    size = PROFILES.index(record.profile) if record.profile in PROFILES else -1
    smoke = record.profile == UNRANKED_PROFILE
    return (
        smoke,
        suite,
        record.suite,
        record.dataset.simulated,
        record.dataset.name,
        -size,
        record.profile,
        record.folds,
    )


def _tell_apart(tags: dict[Row, tuple[str, ...]], detail: Callable[[Record], str]) -> None:
    """Adds the detail to rows that would read the same, and differ in it."""
    for rows in grouped(tags, lambda row: (row.record.about.title, row.record.variant, tags[row])):
        details = [detail(row.record) for row in rows]
        if len(set(details)) > 1:
            for row, text in zip(rows, details, strict=True):
                tags[row] += (text,) if text else ()
