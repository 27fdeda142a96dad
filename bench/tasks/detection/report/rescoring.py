"""What tuned re-scoring by period adds to each detector of a board."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

from bench.core.errors import BadInput
from bench.leaderboard.wording import counted
from bench.periods.rescoring import Rescoring, rescore
from bench.records.schema import TEST, VALIDATION
from bench.records.store import Run
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.content.cells import MODEL, percent
from bench.reporting.tables import TENTHS, WHOLE, Block, Cell, Column, Note, Table
from bench.scoring.table import MatchTable

Figures = Mapping[str, float]
"""By column key. A figure that is undefined is absent."""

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
    "Tuned re-scoring raises faint detections that recur at one period in one lane of a coil, by a rule "
    "chosen on validation. Both sides are allowed the false alarms that the detector raises at its best-F1 "
    "threshold. Figures are means over seeds. The rule of bench predict is plainer: it lists every mark of "
    "a roll's series. Bench line measures that one.",
)


def rescoring_figures(view: BoardView) -> dict[RowView, Figures]:
    """Means over the seeds that have validation predictions, on which the rule is chosen."""
    values: dict[RowView, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for entry, run in _first_seeds_first(view)[:MOST_RESCORED]:
        if view.focus is None or (run.record.imported and not run.table(VALIDATION).exists()):
            continue
        try:
            test, val = (MatchTable.load(run.table(name)) for name in (TEST, VALIDATION))
        except BadInput as error:
            view.note_damage(run, error)
            continue
        if rescoring := rescore(test, val, view.focus, run.record.dataset.mm_per_pixel):
            for key, value in _rescored(rescoring):
                if value is not None and math.isfinite(value):
                    values[entry][key].append(value)
    return {entry: {key: fmean(v) for key, v in seeds.items()} for entry, seeds in values.items()}


def _first_seeds_first(view: BoardView) -> list[tuple[RowView, Run]]:
    places = [(place, entry, run) for entry in view.entries for place, run in enumerate(entry.row.runs)]
    return [(entry, run) for _, entry, run in sorted(places, key=lambda item: item[0])]


def _rescored(rescoring: Rescoring) -> Iterator[tuple[str, float | None]]:
    yield from (("marks", rescoring.marks), ("damaged_coils", rescoring.damaged_coils))
    for side, result in zip(SIDES, (rescoring.plain, rescoring.periodic), strict=True):
        yield f"{side}_ap50", result.ap
        yield f"{side}_missed", result.missed
        yield f"{side}_false_alarms", result.false_alarms
        yield f"{side}_metres_to_alarm", result.metres_to_alarm


def rescoring_table(view: BoardView, figures: Mapping[RowView, Figures]) -> Table | None:
    if not (rescored := [entry for entry in view.entries if entry in figures]):
        return None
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
    title = f"{view.title}: without and with tuned re-scoring by period"
    lines = [
        {MODEL.key: cells.named(entry)} | {key: Cell(value) for key, value in figures[entry].items()}
        for entry in rescored
    ]
    return Table("rescoring", title, RESCORING_COLUMNS, [Block(lines)], view.scope, notes)


def with_periods(figures: Figures) -> Iterator[str]:
    if "marks" not in figures:
        return
    plain, rescored = (WHOLE.show(figures[f"{side}_missed"]) for side in ("plain", "rescored"))
    if round(figures["rescored_missed"]) < round(figures["plain_missed"]):
        marks = WHOLE.show(figures["marks"])
        alarms = counted(round(figures["plain_false_alarms"]), "false alarm")
        yield f"Add re-scoring by period: tuned, and allowed the {alarms} of its best-F1 threshold,"
        yield f"it then misses {rescored} of {marks} marks rather than {plain}."
        yield "Bench line shows what the plainer rule of bench predict gains."
    else:
        yield f"Tuned re-scoring by period did not help it: {rescored} marks missed with it, {plain} without."
