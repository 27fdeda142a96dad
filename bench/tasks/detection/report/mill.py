"""For a mill: each row at its operating point, against a budget, by the rule of `bench line`."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from bench.core.errors import BadInput
from bench.records.schema import VALIDATION
from bench.records.store import OPERATING_POINT, Run
from bench.reporting import FALSE_ALARMS_PER_IMAGE, FALSE_ALARMS_PER_KM
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.tables import HUNDREDTHS, TENTHS, WHOLE, Scale
from bench.scoring.alarm_budget import Estimate, calibrate, length_needed, within
from bench.scoring.operating import alarms_in, false_positives, line_speed, recall
from bench.scoring.table import FOR_THRESHOLDS, MatchTable
from bench.tasks.detection.operating_point import (
    FALLBACK,
    OperatingPoint,
    operating_point,
    validation_point,
)

FOR_BUDGET, TEST_SPLIT = "budget", "the test split"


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


def readable_point(view: BoardView, run: Run) -> OperatingPoint:
    """One that cannot be read is reported, and counts as none."""
    try:
        return operating_point(run)
    except (BadInput, OSError) as error:
        view.note_damage(run, error)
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
            view.note_damage(run, BadInput(f"{run.table(VALIDATION)} is missing."))
    figures: dict[RowView, OnTheLine] = {}
    stored = {point.line.budget_per_km for point in points.values() if point.line}
    for entry, point in points.items():
        try:
            figures[entry] = _on_the_line(view, entry, runs[entry], point, stored)
        except BadInput as error:
            view.note_damage(runs[entry], error)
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
    test, scale = MatchTable.load(run.table(), FOR_THRESHOLDS), view.record.dataset.mm_per_pixel
    budget = _allowance(view, test, stored)
    point, check = _checked(run, point, test, budget, scale)
    alarms = alarms_in(test, point.by_label)
    # This seed's own time, since another may be in another precision.
    timed = (one.record for one in entry.row.timings if one.record.hardware == entry.hardware)
    p99 = next((one.latency_ms.p99 for one in timed if one.latency_ms and one.seed == run.record.seed), None)
    return OnTheLine(
        run.record.seed,
        point,
        budget,
        check,
        recall(test, alarms),
        recall(test, alarms, view.focus) if view.focus else None,
        p99,
        line_speed(test, p99, scale) if p99 and scale else None,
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
        setting = false_positives(MatchTable.load(run.table(VALIDATION), FOR_THRESHOLDS), scale)
        thresholds, enough, needed = calibrate(
            validation_point(run).by_label, setting, wrong.length, budget.rate
        )
        point = OperatingPoint(dict(zip(test.classes, thresholds.tolist(), strict=True)), FOR_BUDGET)
    rate = wrong.rate(wrong.alarms(point.by_label))
    return point, AlarmCheck(rate, wrong.length, within(rate, budget.rate, enough), needed)
