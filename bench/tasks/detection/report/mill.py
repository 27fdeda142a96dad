"""For a mill: recall within a false-alarm budget, line speed, and what re-scoring by period adds."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

from bench.core.errors import BadInput
from bench.leaderboard.wording import counted, spoken
from bench.periods.rescoring import Rescoring, rescore
from bench.records.schema import TEST, VALIDATION, Record
from bench.records.store import Damaged, Run
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.content.cells import MODEL, percent
from bench.reporting.tables import HUNDREDTHS, PERCENT, TENTHS, WHOLE, Block, Cell, Column, Note, Scale, Table
from bench.scoring.operating import false_alarms_per_km, line_speed, recall_at_budget
from bench.scoring.table import MatchTable

Figures = Mapping[str, float]
"""By column key. A figure that is undefined is absent."""

FALSE_ALARMS = "False alarms on the test split"
MACHINE_BOUND = ("latency_p99_ms", "line_speed_m_per_s")
BUDGET_COLUMNS = (
    MODEL,
    percent("recall_at_budget", "Recall (%)"),
    Column("threshold", "Threshold", Scale(3)),
    Column("false_alarms_per_image", "per image", HUNDREDTHS, group=FALSE_ALARMS),
    Column("false_alarms_per_km", "per km", WHOLE, group=FALSE_ALARMS),
    Column("latency_p99_ms", "p99 latency (ms)", TENTHS, "low"),
    Column("line_speed_m_per_s", "Line speed (m/s)", TENTHS, "high"),
)
MOST_RESCORED = 200
"""Runs of one board. Re-scoring costs as much as the rest of a run's report together."""
SIDES = {"plain": "Without", "rescored": "With"}
# Each row has its own number of false alarms, so only AP has a best.
RESCORING_COLUMNS = (
    MODEL,
    *(percent(f"{side}_ap50", title, "AP50 (%)") for side, title in SIDES.items()),
    *(Column(f"{side}_missed", title, TENTHS, group="Marks missed") for side, title in SIDES.items()),
    *(
        Column(f"{side}_metres_to_alarm", title, TENTHS, group="Metres before first alarm")
        for side, title in SIDES.items()
    ),
    *(Column(f"{side}_false_alarms", title, TENTHS, group="False alarms") for side, title in SIDES.items()),
)
RESCORING_METHOD = Note(
    "Method.",
    "Re-scoring raises faint detections that recur at one period in one lane of a coil, by a rule chosen on "
    "validation. Both sides are allowed the false alarms that the detector raises at its best-F1 threshold.",
)


def mill_figures(view: BoardView) -> dict[RowView, Figures]:
    """Means over the seeds that have validation predictions, on which the thresholds are chosen."""
    values: dict[RowView, dict[str, list[float]]] = {entry: defaultdict(list) for entry in view.entries}
    for number, (entry, run) in enumerate(_first_seeds_first(view)):
        if run.record.imported and not run.table(VALIDATION).exists():
            continue
        try:
            test, val = (MatchTable.load(run.table(name)) for name in (TEST, VALIDATION))
        except BadInput as error:
            view.damaged.append(Damaged(run.folder, str(error)))
            continue
        scale, point = run.record.dataset.mm_per_pixel, recall_at_budget(test, val, view.budget, view.focus)
        figures = {
            "recall_at_budget": point.recall,
            "threshold": point.threshold,
            "false_alarms_per_image": point.false_alarms_per_image,
            "false_alarms_per_km": false_alarms_per_km(test, point.false_alarms, scale) if scale else None,
        }
        if run.record.latency_ms and run is entry.row.runs[0]:
            figures.update(_speed(entry, test))
        if view.focus and number < MOST_RESCORED and (rescoring := rescore(test, val, view.focus, scale)):
            figures.update(_rescored(rescoring))
        for key, value in figures.items():
            if value is not None and math.isfinite(value):
                values[entry][key].append(value)
    return {entry: {key: fmean(v) for key, v in seeds.items()} for entry, seeds in values.items()}


def _first_seeds_first(view: BoardView) -> list[tuple[RowView, Run]]:
    places = [(place, entry, run) for entry in view.entries for place, run in enumerate(entry.row.runs)]
    return [(entry, run) for _, entry, run in sorted(places, key=lambda item: item[0])]


def _speed(entry: RowView, test: MatchTable) -> Iterator[tuple[str, float | None]]:
    """On the machine whose times the row shows."""
    yield "latency_p99_ms", entry.row.latency(entry.hardware, "p99")
    if scale := entry.record.dataset.mm_per_pixel:

        def speed(record: Record) -> float | None:
            p99 = record.latency_ms and record.latency_ms.p99
            return line_speed(test, p99, scale) if p99 else None

        yield "line_speed_m_per_s", entry.row.mean(speed, entry.hardware)


def _rescored(rescoring: Rescoring) -> Iterator[tuple[str, float | None]]:
    yield from (("marks", rescoring.marks), ("damaged_coils", rescoring.damaged_coils))
    for side, result in zip(SIDES, (rescoring.plain, rescoring.periodic), strict=True):
        yield f"{side}_ap50", result.ap
        yield f"{side}_missed", result.missed
        yield f"{side}_false_alarms", result.false_alarms
        yield f"{side}_metres_to_alarm", result.metres_to_alarm


def allowance(budget: float) -> str:
    return f"{budget:g} false alarm{'' if budget == 1 else 's'} per image"


def mill_tables(view: BoardView, figures: Mapping[RowView, Figures]) -> Iterator[Table]:
    measured = [entry for entry in view.entries if figures.get(entry)]
    if not measured:
        return
    lines = {
        entry: {MODEL.key: cells.named(entry)}
        | {
            key: cells.timed(view, entry, value) if key in MACHINE_BOUND else Cell(value)
            for key, value in figures[entry].items()
        }
        for entry in measured
    }
    what = f"{spoken(view.focus)} recall" if view.focus else "recall"
    scaled = view.record.dataset.mm_per_pixel is not None
    method = Note.of(
        "Method.",
        "The threshold is the lowest that keeps the validation split within the budget.",
        "Figures are means over seeds.",
        "Line speed is the fastest at which one camera's frames are inspected in time, at the p99 latency."
        if scaled
        else "The data set states no scale, so there are no figures per km and no line speed.",
    )
    title = f"{view.title}: {what} at {allowance(view.budget)}"
    yield Table(
        "mill", title, BUDGET_COLUMNS, [Block(list(lines.values()))], view.scope, [method], not scaled
    )

    if rescored := [entry for entry in measured if "marks" in figures[entry]]:
        marks, coils = (round(figures[rescored[0]][key]) for key in ("marks", "damaged_coils"))
        notes = [
            RESCORING_METHOD,
            Note.of(
                "Counts.",
                f"{counted(marks, 'mark')} on {counted(coils, 'damaged coil')}.",
                "Metres run from a coil's first true mark to the first true alarm, or to its end",
                "if none comes, and are the mean over those coils.",
                f"Only {MOST_RESCORED} runs are re-scored: first seeds first, and the best rows first."
                if sum(len(entry.row.runs) for entry in view.entries) > MOST_RESCORED
                else "",
            ),
        ]
        title = f"{view.title}: without and with re-scoring by period"
        block = Block([lines[entry] for entry in rescored])
        yield Table("rescoring", title, RESCORING_COLUMNS, [block], view.scope, notes)


def on_the_line(view: BoardView, figures: Figures) -> Iterator[str]:
    if "recall_at_budget" in figures and "threshold" in figures:
        defects = f"{spoken(view.focus)} defects" if view.focus else "defects"
        per_km = figures.get("false_alarms_per_km")
        alarms = (
            "" if per_km is None else f", with {WHOLE.show(per_km)} false alarms per km on the test split"
        )
        yield (
            f"Held to {allowance(view.budget)} (threshold {figures['threshold']:.2f}), "
            f"it finds {PERCENT.show(figures['recall_at_budget'])}% of {defects}{alarms}."
        )
    if "line_speed_m_per_s" in figures:
        yield f"It keeps up with a line at {TENTHS.show(figures['line_speed_m_per_s'])} m/s, for one camera."


def with_periods(figures: Figures) -> Iterator[str]:
    if "marks" not in figures:
        return
    plain, rescored = (WHOLE.show(figures[f"{side}_missed"]) for side in ("plain", "rescored"))
    if round(figures["rescored_missed"]) < round(figures["plain_missed"]):
        marks = WHOLE.show(figures["marks"])
        alarms = counted(round(figures["plain_false_alarms"]), "false alarm")
        yield f"Add re-scoring by period: allowed the {alarms} of its best-F1 threshold,"
        yield f"it then misses {rescored} of {marks} marks rather than {plain}."
    else:
        yield f"Re-scoring by period did not help it: {rescored} marks missed with it, {plain} without."
