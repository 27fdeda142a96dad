"""A mill's first question: after how many labelled defects does a detector beat learning without any?"""

import json
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from bench.leaderboard.boards import chosen_on_validation
from bench.leaderboard.rows import grouped
from bench.leaderboard.statistics import Comparison, compare, interval
from bench.leaderboard.wording import bounds, counted, points
from bench.records.schema import TRAIN_SHARE
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.document import Section
from bench.reporting.tables import PERCENT, POINTS, WHOLE, Block, Cell, Column, Line, Note, Table
from bench.tasks.anomaly import AUROC
from bench.tasks.anomaly.report.supervised import SUPERVISED, SupervisedRow

BASELINE = "patchcore"
LABELS = Column("train_boxes", "Labelled defects", WHOLE, hint="The boxes that it was trained on")
LEAD = "Detectors that were trained on growing shares of the labels, beside a model that needs none."
METHOD = (
    "Differences are paired, on the test split, with 95% confidence intervals that each stand alone. "
    "A smaller share has fewer good images too. Labels that were used for validation are not counted."
)


class Step(NamedTuple):
    """A detector on one share of the labels."""

    row: SupervisedRow
    gain: Comparison

    @property
    def labels(self) -> str:
        boxes = self.row.record.dataset.train_boxes
        return f"{self.row.share:.0%} of the labels" if boxes is None else counted(boxes, "labelled defect")

    @property
    def judged(self) -> bool:
        """The baseline's seeds say nothing of how much a detector's training varies."""
        return self.gain.low is not None and self.row.estimates[AUROC].training.known

    @property
    def wins(self) -> bool:
        return self.gain.low is not None and self.gain.low > 0


def baseline(view: BoardView) -> RowView:
    """PatchCore on all the good images or, without it, the row that is best on validation."""
    whole = [one for one in view.contenders if TRAIN_SHARE not in one.record.overrides] or view.contenders
    if named := [entry for entry in whole if entry.record.model == BASELINE]:
        return max(named, key=lambda entry: entry.row.precedence)
    best = chosen_on_validation(entry.row for entry in whole)
    return next(entry for entry in whole if entry.row is best)


def ladders(base: RowView, rows: Sequence[SupervisedRow]) -> list[list[Step]]:
    """The steps of each detector that was run with `--train-share`, from the fewest labels up."""

    def detector(row: SupervisedRow) -> tuple[object, ...]:
        record = row.record
        others = {
            key: value for key, value in record.overrides.items() if key not in (TRAIN_SHARE, *record.grid)
        }
        return record.model, record.profile, row.entry.row.reference, json.dumps(others, sort_keys=True)

    return [
        [Step(row, compare(row.estimates[AUROC], base.row.estimate())) for row in alike]
        for alike in grouped(sorted(rows, key=lambda row: row.share), detector)
        if alike[0].share < 1
    ]


def answer(steps: Sequence[Step], rival: str) -> str:
    """A lead counts from the share on which it holds, and holds on every larger one."""

    def first(holds: Callable[[Step], bool]) -> Step | None:
        return next(reversed(list(takewhile(holds, reversed(steps)))), None)

    def gain(step: Step) -> str:
        span = "" if step.gain.low is None else f", {bounds(step.gain)}"
        return f"{step.labels} ({points(step.gain.delta, '+')} points{span})"

    def where(step: Step) -> str:
        place = steps.index(step)
        return f"not yet with {steps[place - 1].labels}" if place else "and no fewer were tried"

    ahead, winning = first(lambda step: step.gain.delta > 0), first(lambda step: step.wins)
    if winning and all(step.judged for step in steps[steps.index(winning) :]):
        return f"It beats {rival} from {gain(winning)}, {where(winning)}."
    if winning:
        return (
            f"It leads {rival} by more than the test set's noise from {gain(winning)}, {where(winning)}. "
            "That is no verdict, since one seed does not show the training noise: add --seeds 0-2."
        )
    if ahead:
        doubt = ahead.gain.note if ahead.gain.low is None else "Noise could explain that lead."
        return f"It scores above {rival} from {gain(ahead)}, {where(ahead)}. {doubt}"
    return f"It does not beat {rival}, even with {gain(steps[-1])}."


def labels_section(view: BoardView, rows: Sequence[SupervisedRow]) -> Section:
    base = baseline(view)
    found = ladders(base, rows)
    columns = [
        cells.MODEL,
        Column(TRAIN_SHARE, "Share (%)", PERCENT),
        LABELS,
        Column(AUROC, "AUROC (%)", PERCENT),
        Column("difference", f"Minus {base.name}", POINTS, drawn=True),
        cells.SEEDS,
    ]
    unlabelled = {cells.MODEL.key: cells.named(base), LABELS.key: Cell(0), AUROC: cells.estimated(base.score)}
    blocks = [Block([unlabelled | {cells.SEEDS.key: Cell(len(base.row.runs))}])]
    blocks += [Block(list(map(_line, steps)), _name(steps)) for steps in found]
    title = f"{view.title}: detectors against {base.name}"
    tables = (
        [Table("labels", title, columns, blocks, view.scope, [Note.of("Method.", METHOD)])] if found else []
    )
    data = view.record.dataset.name + " (simulated)" * view.record.dataset.simulated
    statements = [Note(f"{_name(steps)} on {data}.", answer(steps, base.label)) for steps in found]
    return Section("labels", "Labels needed", LEAD, tables, () if view.smoke else statements)


def _name(steps: Sequence[Step]) -> str:
    entry = steps[-1].row.entry
    tags = tuple(tag for tag in entry.tags if tag != SUPERVISED and not tag.startswith(TRAIN_SHARE))
    return f"{entry.name} {Cell(tags=tags).marks}".strip()


def _line(step: Step) -> Line:
    row = step.row
    return {
        cells.MODEL.key: Cell(text=row.entry.name, key=row.record.model, tags=(SUPERVISED,)),
        TRAIN_SHARE: Cell(row.share),
        LABELS.key: Cell(row.record.dataset.train_boxes),
        AUROC: cells.estimated(interval(row.estimates[AUROC])),
        "difference": Cell(*step.gain[:3]),
        cells.SEEDS.key: Cell(len(row.tests)),
    }
