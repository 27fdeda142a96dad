"""What each model loses under the corruptions of `--robustness`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from bench.core.errors import BadInput
from bench.leaderboard.rows import Row
from bench.leaderboard.statistics import NO_TRAINING, Comparison, Estimate, compare
from bench.records.schema import CORRUPTED
from bench.records.store import Run
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.document import Section
from bench.reporting.tables import PERCENT, POINTS, Cell, Column, Line, Note, Table
from bench.scoring.bootstrap import Bootstrapped
from bench.tasks.detection.corruptions import CORRUPTIONS
from bench.tasks.detection.stored_tables import bootstrap

LEAD = "The same weights, scored again on test images that were corrupted as a line may corrupt them."
METHOD = (
    "Each figure is the corrupted score minus the clean one, on the same images and weights, with a 95% "
    "paired bootstrap interval that stands alone. The corruptions are simulated, at one strength each."
)
ONE_SEED = "With one seed, an interval covers the test set only."
MEAN = "mean"


class Losses(NamedTuple):
    seeds: list[int]
    clean: float
    changes: dict[str, Comparison]
    """Corrupted minus clean: under each corruption, and their `MEAN`."""


class Robustness:
    def __init__(self, view: BoardView) -> None:
        self._view = view

    @cached_property
    def losses(self) -> dict[RowView, Losses]:
        """Of the rows that have them, over the seeds that have them."""
        found = {}
        for entry in self._view.entries:
            if runs := _tested_runs(entry.row):
                try:
                    found[entry] = _losses(runs, entry.part)
                except BadInput as error:
                    at_fault = next((run for run in runs if str(run.folder) in str(error)), runs[0])
                    self._view.note_damage(at_fault, error)
        return found

    def as_json(self, entry: RowView) -> dict[str, Any] | None:
        if not (own := self.losses.get(entry)):
            return None
        return {"seeds": own.seeds, "clean": own.clean} | {
            name: {"score": own.clean + one.delta, "delta": one.delta, "low": one.low, "high": one.high}
            for name, one in own.changes.items()
        }

    @cached_property
    def section(self) -> Section:
        return Section("robustness", "Robustness", LEAD, [self._table()] if self.losses else [])

    def _table(self) -> Table:
        view = self._view
        group = f"Change in {view.measure} (points)"
        columns = [
            cells.MODEL,
            Column("clean", f"Clean {view.measure} (%)", PERCENT),
            Column(MEAN, "Mean", POINTS, group=group, hint="Over all the corruptions"),
            *(
                Column(name, one.title, POINTS, group=group, hint=one.method)
                for name, one in CORRUPTIONS.items()
            ),
            cells.SEEDS,
        ]
        lacking = ", ".join(entry.label for entry in view.entries if entry not in self.losses)
        notes = [
            Note.of("Method.", METHOD, ONE_SEED * any(len(one.seeds) == 1 for one in self.losses.values())),
            Note.of("Corruptions.", *(f"{one.title}: {one.method}." for one in CORRUPTIONS.values())),
            Note.of("Not run with --robustness.", lacking and f"{lacking}."),
        ]
        blocks = cells.race_blocks(view, self._line, self.losses)
        return Table(
            "robustness",
            f"{view.title}: what each model loses under corruption",
            columns,
            blocks,
            view.scope,
            notes,
        )

    def _line(self, entry: RowView) -> Line:
        own = self.losses[entry]
        changes = {name: Cell(*change[:3]) for name, change in own.changes.items()}
        named = {cells.MODEL.key: cells.named(entry), cells.SEEDS.key: Cell(len(own.seeds))}
        return named | {"clean": Cell(own.clean)} | changes


def _tested_runs(row: Row) -> list[Run]:
    """The row's runs with `--robustness`, or else the same seed's run on another machine."""
    by_seed = {run.record.seed: run for run in (*row.timings, *row.runs) if run.record.corruptions}
    return [by_seed[seed] for seed in sorted(by_seed)]


def _losses(runs: Sequence[Run], part: str | None) -> Losses:
    # By way of a row, which has most likely drawn these already.
    clean = Row(tuple(runs), ()).estimate(part)
    corrupted = {name: [_score(run, name, part) for run in runs] for name in CORRUPTIONS}
    changes = {name: _change(clean.seeds, [scores]) for name, scores in corrupted.items()}
    changes[MEAN] = _change(clean.seeds, list(corrupted.values()))
    return Losses([run.record.seed for run in runs], clean.value, changes)


def _score(run: Run, corruption: str, part: str | None) -> Bootstrapped:
    return bootstrap(run.table(CORRUPTED + corruption), "map50")[part]


def _change(clean: Sequence[Bootstrapped], corrupted: Sequence[Sequence[Bootstrapped]]) -> Comparison:
    """The mean of the corrupted scores minus the clean one, where each has an entry for every seed.

    It is paired by seed as well as by image: a lucky training is lucky on both sides, and its luck cancels.
    """
    differences = []
    for own, *others in zip(clean, *corrupted, strict=True):
        mean = Estimate(others)
        differences.append(own._replace(value=mean.value - own.value, draws=mean.draws - own.draws, folds=()))
    nothing = differences[0]._replace(value=0.0, draws=0 * differences[0].draws)
    return compare(Estimate(differences), Estimate([nothing], NO_TRAINING))
