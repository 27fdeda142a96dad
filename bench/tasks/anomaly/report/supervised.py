"""Detectors that were trained on a board's own split, scored as judges of whole images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bench.core.errors import BadInput
from bench.leaderboard.boards import UNRANKED_PROFILE, Board
from bench.leaderboard.rows import Row, grouped, newest_of_each_seed, overrides_key, seed_sets
from bench.leaderboard.statistics import NO_TRAINING, Estimate, SeedNoise, interval, pooled_noise
from bench.leaderboard.wording import changes
from bench.records.schema import TRAIN_SHARE, VALIDATION, Record
from bench.records.store import Run
from bench.reporting.board_view import ELSEWHERE, IMPORTED, OWN_RUN, BoardView, RowView
from bench.scoring.table import FOR_THRESHOLDS, MatchTable
from bench.tasks.anomaly import AUROC, METRICS
from bench.tasks.anomaly.score_table import ScoreTable
from bench.tasks.registry import DEFAULT_TASK

SUPERVISED = "supervised"


@dataclass(frozen=True, eq=False)
class SupervisedRow:
    entry: RowView
    tests: Sequence[ScoreTable]
    """One for each seed."""
    validations: Sequence[ScoreTable]
    """Empty for predictions that were made elsewhere."""
    lenders: Sequence[SupervisedRow] = ()
    """The detectors with repeated seeds, whose training noise a row of one seed borrows."""

    @property
    def record(self) -> Record:
        return self.entry.record

    @property
    def share(self) -> float:
        return float(self.record.overrides.get(TRAIN_SHARE, 1))

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        return {
            metric: Estimate([table.bootstrapped(metric) for table in self.tests], self._noise(metric))
            for metric in METRICS
        }

    def json_row(self, view: BoardView) -> dict[str, Any]:
        record, row, (_, low, high, _) = self.record, self.entry.row, interval(self.estimates[AUROC])
        return view.scope | {
            "model": record.model,
            "title": self.entry.name,
            "status": record.status,
            "seeds": row.seeds,
            "reference": row.reference,
            SUPERVISED: True,
            "trained_in": {"suite": record.suite, "profile": record.profile},
            "train_boxes": record.dataset.train_boxes,
            "overrides": record.overrides,
            **{metric: estimate.value for metric, estimate in self.estimates.items()},
            "low": low,
            "high": high,
            **dict.fromkeys(("variant", "division", "rank", "rank_worst")),
        }

    def _noise(self, metric: str) -> SeedNoise | None:
        if not self.record.about.trained_here:
            return NO_TRAINING
        return pooled_noise(one.estimates[metric].training for one in self.lenders) if self.lenders else None


def supervised_rows(view: BoardView) -> list[SupervisedRow]:
    """Best first. A table that cannot be read goes to the view's `damaged`."""
    rows = []
    for row in _detector_rows(view):
        try:
            tests = [ScoreTable.of_detector(MatchTable.load(run.table(), FOR_THRESHOLDS)) for run in row.runs]
            paths = [run.table(VALIDATION) for run in row.runs]
            vals = [
                ScoreTable.of_detector(MatchTable.load(path, FOR_THRESHOLDS))
                for path in paths
                if path.exists()
            ]
        except BadInput as error:
            view.note_damage(row.newest, error)
            continue
        entry = RowView(row, _tags(view, row), None, next(iter(row.machines), None))
        rows.append(SupervisedRow(entry, tests, vals if len(vals) == len(tests) else ()))
    repeated = [row for row in rows if len(row.tests) > 1]
    rows = [row if row in repeated else replace(row, lenders=repeated) for row in rows]
    return sorted(rows, key=lambda row: -row.estimates[AUROC].value)


def _detector_rows(view: BoardView) -> Iterator[Row]:
    """Of a grid only the best on validation, and of a model's recipes only the one that speaks for it."""
    ours = view.record.protocol

    def belongs(run: Run) -> bool:
        record, theirs = run.record, run.record.protocol
        same = (record.task, record.status, theirs.data, theirs.split) == (
            DEFAULT_TASK,
            "ok",
            ours.data,
            ours.split,
        )
        return same and not record.folds and (record.profile == UNRANKED_PROFILE) == view.smoke

    def setting(row: Row) -> tuple[Any, ...]:
        return row.record.model, row.reference, overrides_key(row.record)

    for runs in grouped(filter(belongs, view.all_runs), lambda run: run.record.profile):
        rows = [Row(newest_of_each_seed(seeds), tuple(seeds)) for seeds in seed_sets(runs)]
        for alike in grouped(Board(tuple(rows)).competing, setting):
            yield max(alike, key=lambda row: row.precedence)


def _tags(view: BoardView, row: Row) -> tuple[str, ...]:
    record = row.record
    applies = {
        SUPERVISED: True,
        OWN_RUN: not row.reference and any(run.reference for run in view.all_runs),
        IMPORTED: record.imported,
        ELSEWHERE: not record.about.trained_here,
        f"{record.profile} profile": record.profile != view.record.profile,
    }
    return *(tag for tag, holds in applies.items() if holds), *changes(record)
