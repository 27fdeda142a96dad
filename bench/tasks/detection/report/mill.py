"""For a mill: each row at its operating point, against a budget, by the rule of `bench line`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from bench.core.errors import BadInput
from bench.leaderboard.wording import spoken
from bench.records.schema import VALIDATION, Record
from bench.records.store import OPERATING_POINT, Damaged, Run
from bench.reporting import FALSE_ALARMS_PER_IMAGE, FALSE_ALARMS_PER_KM
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.content.cells import MODEL
from bench.reporting.tables import HUNDREDTHS, PERCENT, TENTHS, WHOLE, Block, Cell, Column, Note, Scale, Table
from bench.scoring.alarm_budget import Estimate, calibrate, length_needed, within
from bench.scoring.operating import alarms_in, false_positives, line_speed, recall
from bench.scoring.table import MatchTable
from bench.tasks.detection.operating_point import (
    BEST_F1,
    FALLBACK,
    LINE,
    OperatingPoint,
    operating_point,
    validation_point,
)

FOR_BUDGET, TEST_SPLIT = "budget", "the test split"
SOURCES = {BEST_F1: "best F1", LINE: LINE, FALLBACK: FALLBACK, FOR_BUDGET: "this budget"}
MEANINGS = {
    BEST_F1: "Best F1: from validation; predict and export use them until bench line sets others.",
    LINE: "Bench line: stored by that command, and used by predict and export.",
    FALLBACK: "Default: 0.5, since the run found nothing on validation.",
    FOR_BUDGET: "This budget: set on validation for this table alone, and not the run's own.",
}


class Unit(NamedTuple):
    name: str
    plural: str
    shown: Scale
    length: Scale


KM, IMAGE = Unit("km", "km", TENTHS, Scale(3)), Unit("image", "images", HUNDREDTHS, WHOLE)


class Allowance(NamedTuple):
    """A board's budget, in the one unit of its table."""

    rate: float
    unit: Unit
    asked: bool

    def __str__(self) -> str:
        return f"{self.rate:.3g} false alarm{'' if self.rate == 1 else 's'} per {self.unit.name}"


class AlarmCheck(NamedTuple):
    rate: Estimate
    length: float
    holds: bool | None
    length_needed: float
    on: str = TEST_SPLIT


@dataclass(frozen=True)
class OnTheLine:
    """Of one run, since a mean over seeds would be no model's."""

    seed: int
    point: OperatingPoint
    budget: Allowance
    check: AlarmCheck
    recall: Estimate | None
    focus_recall: Estimate | None
    latency_p99_ms: float | None
    line_speed: float | None

    @property
    def verdict(self) -> str:
        if self.check.holds is not None:
            return "yes" if self.check.holds else "no"
        needed = self.check.length_needed
        return (
            f"cannot show; bring {needed:,.10g} {self.budget.unit.plural}"
            if needed < math.inf
            else "cannot show"
        )

    def as_json(self) -> dict[str, Any]:
        unit, check = self.budget.unit, self.check
        undecided = check.holds is None and check.length_needed < math.inf
        return {
            "seed": self.seed,
            "thresholds": self.point.thresholds,
            "thresholds_from": self.point.source,
            **(self.recall.named("recall") if self.recall else {}),
            **(self.focus_recall.named("focus_recall") if self.focus_recall else {}),
            f"budget_per_{unit.name}": self.budget.rate,
            **check.rate.named(f"false_alarms_per_{unit.name}"),
            f"{unit.plural}_checked": check.length,
            f"{unit.plural}_needed": check.length_needed if undecided else None,
            "within_budget": check.holds,
            "latency_p99_ms": self.latency_p99_ms,
            "line_speed_m_per_s": self.line_speed,
        }


def shown_run(entry: RowView) -> Run:
    """The seed that bench line was run on, or else the first."""
    return max(entry.row.runs, key=lambda run: (run.folder / OPERATING_POINT).exists())


def note_damage(view: BoardView, run: Run, error: BadInput) -> None:
    if all(one.folder != run.folder for one in view.damaged):
        view.damaged.append(Damaged(run.folder, str(error)))


def readable_point(view: BoardView, run: Run) -> OperatingPoint:
    """One that cannot be read is reported, and counts as none."""
    try:
        return operating_point(run)
    except (BadInput, OSError) as error:
        note_damage(view, run, BadInput(error))
        return OperatingPoint({}, FALLBACK)


def mill_figures(view: BoardView) -> dict[RowView, OnTheLine]:
    """Of the rows that have validation predictions, on which thresholds are chosen."""
    runs = {entry: shown_run(entry) for entry in view.entries}
    points = {
        entry: point
        for entry, run in runs.items()
        if run.table(VALIDATION).exists() and (point := readable_point(view, run)).thresholds
    }
    for run in runs.values():
        if not (run.record.imported or run.table(VALIDATION).exists()):
            note_damage(view, run, BadInput(f"{run.table(VALIDATION)} is missing."))
    figures: dict[RowView, OnTheLine] = {}
    stored = {point.line.budget_per_km for point in points.values() if point.line}
    for entry, point in points.items():
        try:
            figures[entry] = _on_the_line(view, entry, runs[entry], point, stored)
        except BadInput as error:
            note_damage(view, runs[entry], error)
    return figures


def _allowance(view: BoardView, test: MatchTable, stored: set[float]) -> Allowance:
    """Per km wherever the data has a scale. Unless one is asked for, the budget that bench line was given."""
    (per_image, per_km), scale = view.budget, view.record.dataset.mm_per_pixel
    if scale is None:
        return Allowance(
            FALSE_ALARMS_PER_IMAGE if per_image is None else per_image, IMAGE, per_image is not None
        )
    if per_km is not None:
        return Allowance(per_km, KM, True)
    if per_image is not None:
        return Allowance(per_image / float(false_positives(test, scale).lengths.mean()), KM, True)
    return Allowance(min(stored, default=FALSE_ALARMS_PER_KM), KM, False)


def _on_the_line(
    view: BoardView, entry: RowView, run: Run, point: OperatingPoint, stored: set[float]
) -> OnTheLine:
    test, scale = MatchTable.load(run.table()), view.record.dataset.mm_per_pixel
    budget = _allowance(view, test, stored)
    point, check = _checked(run, point, test, budget, scale)
    alarms = alarms_in(test, point.by_label)

    def speed(record: Record) -> float | None:
        p99 = record.latency_ms and record.latency_ms.p99
        return line_speed(test, p99, scale) if p99 and scale else None

    return OnTheLine(
        run.record.seed,
        point,
        budget,
        check,
        recall(test, alarms),
        recall(test, alarms, view.focus) if view.focus else None,
        entry.row.latency(entry.hardware, "p99"),
        entry.row.mean(speed, entry.hardware),
    )


def _checked(
    run: Run, point: OperatingPoint, test: MatchTable, budget: Allowance, scale: tuple[float, float] | None
) -> tuple[OperatingPoint, AlarmCheck]:
    """On the strip that bench line watched, where that can speak for this data. Else on the test split."""
    line = point.line
    speaks = line and scale and (run.record.dataset.simulated or not line.simulated_strip)
    if line and speaks and (not budget.asked or budget.rate == line.budget_per_km):
        holds = within(line.rate, budget.rate, line.enough_strip)
        needed = line.km_needed or length_needed(budget.rate, 2 * line.km_checked)
        strip = f"{'simulated ' * line.simulated_strip}clean strip"
        return point, AlarmCheck(line.rate, line.km_checked, holds, needed, strip)
    wrong = false_positives(test, scale)
    enough, needed = True, length_needed(budget.rate, wrong.length)
    if budget.asked:
        setting = false_positives(MatchTable.load(run.table(VALIDATION)), scale)
        thresholds, enough, needed = calibrate(
            validation_point(run).by_label, setting, wrong.length, budget.rate
        )
        point = OperatingPoint(dict(zip(test.classes, thresholds.tolist(), strict=True)), FOR_BUDGET)
    rate = wrong.rate(wrong.alarms(point.by_label))
    return point, AlarmCheck(rate, wrong.length, within(rate, budget.rate, enough), needed)


def mill_table(view: BoardView, figures: Mapping[RowView, OnTheLine]) -> Table | None:
    if not figures:
        return None
    budget = next(iter(figures.values())).budget
    unit, alarms = budget.unit, "False alarms of all classes"
    columns = (
        MODEL,
        Column("seed", "Seed", WHOLE, minor=True),
        Column("thresholds_from", "Thresholds"),
        # Each row has its own false alarms, so no recall is the best.
        Column("recall", "All classes", PERCENT, group="Recall (%)"),
        Column("focus_recall", spoken(view.focus or "").capitalize(), PERCENT, group="Recall (%)"),
        Column(f"false_alarms_per_{unit.name}", f"per {unit.name}", unit.shown, group=alarms),
        Column(f"{unit.plural}_checked", f"{unit.plural} checked", unit.length, group=alarms),
        Column("within_budget", "Within budget"),
        Column("latency_p99_ms", "p99 latency (ms)", TENTHS, "low", minor=True),
        Column("line_speed_m_per_s", "Line speed (m/s)", TENTHS, "high"),
    )
    lines = [
        dict(zip((column.key for column in columns), _cells(view, entry, one), strict=True))
        for entry, one in figures.items()
    ]
    sources = {one.point.source for one in figures.values()}
    method = Note.of(
        "Method.",
        "Each row is one run, with 95% intervals. Yes means that all of the interval is within the budget.",
        "A cross-validated row pools the models of its folds, each of which has thresholds of its own."
        if any(entry.record.folds for entry in figures)
        else "",
        "On the test split, every box that matches no true box is a false alarm, even beside a defect.",
        "Rows with clean strip count the alarms that bench line saw on it."
        if any(one.check.on != TEST_SPLIT for one in figures.values())
        else "",
        "Line speed is for one camera at the p99 latency, without decoding, which bench line includes."
        if unit is KM
        else "The data set states no scale, so there are no figures per km and no line speed.",
    )
    notes = [
        method,
        Note.of("Thresholds.", *(text for source, text in MEANINGS.items() if source in sources)),
    ]
    title = f"{view.title}: against a budget of {budget}"
    return Table("mill", title, columns, [Block(lines)], view.scope, notes, unit is not KM)


def _cells(view: BoardView, entry: RowView, one: OnTheLine) -> Iterator[Cell]:
    check = one.check
    yield from (cells.named(entry), Cell(one.seed), Cell(text=SOURCES[one.point.source]))
    yield from (Cell(*estimate or ()) for estimate in (one.recall, one.focus_recall, check.rate))
    yield Cell(check.length, tags=() if check.on == TEST_SPLIT else (check.on,))
    yield Cell(text=one.verdict, tone="unsure" if check.holds is None else "good" if check.holds else "bad")
    yield from (cells.timed(view, entry, value) for value in (one.latency_p99_ms, one.line_speed))


def on_the_line(view: BoardView, one: OnTheLine) -> Iterator[str]:
    unit, check = one.budget.unit, one.check
    if found := one.focus_recall or one.recall:
        defects = f"{spoken(view.focus)} defects" if view.focus else "defects"
        rate, low, high = map(unit.shown.show, check.rate)
        where = (
            "At thresholds for this budget" if one.point.source == FOR_BUDGET else "At its operating point"
        )
        yield (
            f"{where}, seed {one.seed} finds {PERCENT.show(found.value)}% of {defects}, with {rate} "
            f"({low} to {high}) false alarms per {unit.name} on {check.on}."
        )
    if check.holds is not None:
        yield f"That is {'within' if check.holds else 'over'} a budget of {one.budget}."
    else:
        yield f"So few {unit.plural} cannot show a budget of {one.budget}."
    if not check.holds and unit is KM and check.length_needed < math.inf:
        yield f"To set thresholds that hold, give bench line {check.length_needed:,.10g} km of clean strip."
    if one.line_speed:
        yield f"It keeps up with a line at {TENTHS.show(one.line_speed)} m/s for one camera, decoding aside."
