"""How a board's detectors go wrong: curves, errors by type, recall by size, and confusions."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from bench.leaderboard.wording import spoken
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.figures import plots
from bench.reporting.figures.figure import Figure, Panel, PlotSeries
from bench.scoring.diagnosis import Diagnosis
from bench.scoring.precision import precision_recall
from bench.scoring.protocol import COCO_RECALLS, SIZES
from bench.scoring.table import MatchTable
from bench.tasks.detection.report.tables import class_headings

AT_THRESHOLD = "At IoU 0.5, and each run's operating point."
ERROR_COLOURS = ("#7d8896", "#8a4fc7", "#c77700", "#d1342b", "#1f5c99")
MOST_CURVE_PANELS = 9
MOST_CONFUSED_CLASSES = 24


class Bar(NamedTuple):
    name: str
    parts: list[tuple[PlotSeries, int]]
    total: int


class Matrix(NamedTuple):
    name: str
    counts: list[list[int]]


def curve_figure(
    view: BoardView, series: Mapping[RowView, PlotSeries], tables: Mapping[RowView, MatchTable]
) -> Figure:
    curves = {series[entry]: precision_recall(table) for entry, table in tables.items()}
    first = next(iter(tables.values()))
    counts = dict(zip(first.classes, first.class_counts.tolist(), strict=True))
    present = [name for name in class_headings(view) if counts[name]]
    shown = sorted(present, key=lambda name: (name != view.focus, -counts[name]))[:MOST_CURVE_PANELS]
    panels = [
        Panel(
            plots.precision_curves([(one, 100 * COCO_RECALLS, 100 * ys[name]) for one, ys in curves.items()]),
            f"{spoken(name)} ({counts[name]:,} boxes)",
        )
        for name in present
        if name in shown
    ]
    some = f" The {len(shown)} commonest of {len(present)} classes." if len(shown) < len(present) else ""
    caption = f"At IoU 0.5. The area under a curve is its AP.{some}"
    return Figure("panels", "Precision and recall", caption, panels, list(curves))


def error_figures(
    view: BoardView, series: Mapping[RowView, PlotSeries], diagnoses: Mapping[RowView, Diagnosis]
) -> Iterator[Figure]:
    yield _errors_by_type(diagnoses)
    yield _recall_by_size(series, diagnoses)
    if len(view.record.protocol.classes) <= MOST_CONFUSED_CLASSES:
        yield _confusions(view, diagnoses)


def _errors_by_type(diagnoses: Mapping[RowView, Diagnosis]) -> Figure:
    errors = {entry: diagnosis.errors() for entry, diagnosis in diagnoses.items()}
    names = next(iter(errors.values()))
    kinds = [PlotSeries(n, *kind) for n, kind in enumerate(zip(names, ERROR_COLOURS, strict=True))]
    bars = [
        Bar(entry.label, [(kind, counts[kind.name]) for kind in kinds], sum(counts.values()))
        for entry, counts in errors.items()
    ]
    caption = f"Four kinds of false alarm, and the defects that were missed. {AT_THRESHOLD}"
    return Figure("bars", "Errors by type", caption, bars, kinds)


def _recall_by_size(series: Mapping[RowView, PlotSeries], diagnoses: Mapping[RowView, Diagnosis]) -> Figure:
    found = {series[entry]: diagnosis.recall_by_size() for entry, diagnosis in diagnoses.items()}
    counts = {size: one.truths for size, one in next(iter(found.values())).items() if one.truths}
    lines = [(one, [100 * (sizes[size].recall or 0) for size in counts]) for one, sizes in found.items()]
    svg = plots.by_category(lines, [f"{size} ({count:,})" for size, count in counts.items()], "Recall (%)")
    low, high = (f"{side:g}\N{MULTIPLICATION SIGN}{side:g}" for side in np.sqrt(SIZES["medium"]))
    caption = f"Medium defects cover from {low} to {high} pixels."
    return Figure("large_panels", "Recall by defect size", caption, [Panel(svg)], list(found))


def _confusions(view: BoardView, diagnoses: Mapping[RowView, Diagnosis]) -> Figure:
    headings = class_headings(view)
    matrices = []
    for entry, diagnosis in diagnoses.items():
        order = [*map(diagnosis.table.classes.index, headings), len(headings)]
        matrices.append(Matrix(entry.label, diagnosis.confusion()[np.ix_(order, order)].tolist()))
    caption = (
        "Rows are the true class and columns the predicted one. The last column holds misses, "
        f"and the last row false alarms. Shading is the share of the row. {AT_THRESHOLD}"
    )
    return Figure("matrices", "Confusion matrices", caption, matrices, headings=[*headings.values(), "none"])
