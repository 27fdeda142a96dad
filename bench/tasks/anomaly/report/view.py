"""What the report shows of a board of anomaly models."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bench.leaderboard.wording import points
from bench.records.scored_data import DataFinder
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.document import Section
from bench.reporting.figures.figure import Figure, Panel, PlotSeries
from bench.reporting.tables import Note, Table
from bench.scoring.roc import roc_counts
from bench.tasks.anomaly import AUROC
from bench.tasks.anomaly.report.labels_needed import labels_section
from bench.tasks.anomaly.report.supervised import SUPERVISED, SupervisedRow, supervised_rows
from bench.tasks.anomaly.report.tables import leaderboard, own_rates, thresholds_table
from bench.tasks.anomaly.score_table import ScoreTable

MOST_HEAT_FIGURES = 2
THRESHOLDS_LEAD = (
    "What a mill would get: thresholds that were fixed beforehand, on images that are new to them."
)


class AnomalyView(BoardView):
    @cached_property
    def supervised(self) -> list[SupervisedRow]:
        return supervised_rows(self) if self.entries else []

    @cached_property
    def labels(self) -> Section:
        return labels_section(self, self.supervised)

    def tables(self, with_published: bool) -> list[Table]:
        return [leaderboard(self, self.supervised)]

    def sections(self) -> Sequence[Section]:
        thresholds = [thresholds_table(self, self.supervised)]
        return [
            Section("thresholds", "Anomaly thresholds", THRESHOLDS_LEAD, thresholds),
            self.labels,
        ]

    def brief_statements(self) -> Sequence[Note]:
        return self.labels.statements

    def advice(self, choice: RowView) -> Iterator[str]:
        if self.supervised and (best := self.supervised[0]).estimates[AUROC].value > choice.score.value:
            yield f"With labels, {best.entry.name} reaches {points(best.estimates[AUROC].value)}%."

    def json_fields(self, entry: RowView) -> dict[str, Any]:
        rates = own_rates(self, entry) if entry.row.ok else {}
        return {SUPERVISED: False, "at_thresholds": {key: one.value for key, one in rates.items()}}

    def extra_json_rows(self) -> list[dict[str, Any]]:
        return [row.json_row(self) for row in self.supervised]

    def figures(self, series: Mapping[RowView, PlotSeries], finder: DataFinder | None) -> list[Figure | str]:
        from bench.reporting.figures import plots
        from bench.tasks.anomaly.report.heat_figure import heat_figures

        curves = [(one, *_roc(ScoreTable.load(entry.row.runs[0].table()))) for entry, one in series.items()]
        svg = plots.line_plot(
            curves, plots.percent_axis("False positives (%)"), plots.percent_axis("Recall (%)")
        )
        roc = Figure("panels", "ROC curves", "Of whole test images.", [Panel(svg)], list(series.values()))
        return [
            roc,
            *(one for entry in list(series)[:MOST_HEAT_FIGURES] for one in heat_figures(entry, finder)),
        ]


def _roc(table: ScoreTable) -> tuple[np.ndarray, np.ndarray]:
    """In percent."""
    found, false = (
        np.append(0, one.cumsum()) for one in roc_counts(table.scores, table.defective, ~table.defective)
    )
    return 100 * false / false[-1], 100 * found / found[-1]
