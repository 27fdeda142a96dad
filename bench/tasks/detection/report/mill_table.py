"""The table for a mill, and the same figures as sentences of advice."""

import math
from collections.abc import Iterator, Mapping

from bench.leaderboard.wording import spoken
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.content.cells import MODEL
from bench.reporting.tables import PERCENT, TENTHS, WHOLE, Block, Cell, Column, Note, Table
from bench.tasks.detection.operating_point import (
    BEST_F1,
    FALLBACK,
    LINE,
)
from bench.tasks.detection.report.mill import FOR_BUDGET, KM, TEST_SPLIT, OnTheLine

SOURCES = {BEST_F1: "best F1", LINE: LINE, FALLBACK: FALLBACK, FOR_BUDGET: "this budget"}
MEANINGS = {
    BEST_F1: "Best F1: from validation; predict and export use them until bench line sets others.",
    LINE: "Bench line: stored by that command, and used by predict and export.",
    FALLBACK: "Default: 0.5, since the run found nothing on validation.",
    FOR_BUDGET: "This budget: set on validation for this table alone, and not the run's own.",
}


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
        cells.screened_sentence(figures),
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
