"""What the report shows of a board of detectors."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from bench.core.errors import BadInput
from bench.core.text import name_key
from bench.leaderboard.wording import spoken
from bench.records.scored_data import DataFinder
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.document import Section
from bench.reporting.figures.figure import NO_PICTURES, Figure, PlotSeries
from bench.reporting.papers import PublishedTable
from bench.reporting.tables import Table
from bench.scoring.diagnosis import Diagnosis
from bench.scoring.table import MatchTable
from bench.tasks.detection.operating_point import FALLBACK
from bench.tasks.detection.report import mill, rescoring
from bench.tasks.detection.report.mill_table import mill_table, on_the_line
from bench.tasks.detection.report.robustness import Robustness
from bench.tasks.detection.report.tables import detection_tables

MILL = (
    "What each detector finds at its operating point, whether it keeps a budget of false alarms, "
    "and how fast a line it can watch."
)


class DetectionView(BoardView):
    @property
    def measure(self) -> str:
        return f"{spoken(self.focus)} AP50" if self.focus else "mAP50"

    @cached_property
    def mill_figures(self) -> dict[RowView, mill.OnTheLine]:
        return mill.mill_figures(self)

    @cached_property
    def rescoring_figures(self) -> dict[RowView, rescoring.Figures]:
        return rescoring.rescoring_figures(self)

    @cached_property
    def robustness(self) -> Robustness:
        return Robustness(self)

    def repeats(self, table: PublishedTable) -> bool:
        ours, theirs = (
            sorted(map(name_key, names)) for names in (self.record.protocol.classes, table.classes)
        )
        return ours == theirs if theirs else bool(self.focus)

    def tables(self, with_published: bool) -> list[Table]:
        return detection_tables(self, with_published)

    def brief_tables(self) -> Sequence[Table]:
        return self.robustness.section.tables

    def sections(self) -> Sequence[Section]:
        tables = (
            mill_table(self, self.mill_figures),
            rescoring.rescoring_table(self, self.rescoring_figures),
        )
        return [Section("mill", "For a mill", MILL, list(filter(None, tables))), self.robustness.section]

    def advice(self, choice: RowView) -> Iterable[str]:
        found = on_the_line(self, self.mill_figures[choice]) if choice in self.mill_figures else ()
        return *found, *rescoring.with_periods(self.rescoring_figures.get(choice, {}))

    def json_fields(self, entry: RowView) -> dict[str, Any]:
        figures = self.mill_figures[entry].as_json() if entry in self.mill_figures else {}
        return {
            "mill": figures | dict(self.rescoring_figures.get(entry, {})) or None,
            "robustness": self.robustness.as_json(entry),
        }

    def figures(self, series: Mapping[RowView, PlotSeries], finder: DataFinder | None) -> list[Figure | str]:
        from bench.tasks.detection.report.crops import crop_figures
        from bench.tasks.detection.report.error_figures import curve_figure, error_figures

        tables = {}
        for entry in series:
            try:
                tables[entry] = MatchTable.load(mill.shown_run(entry).table())
            except BadInput as error:  # Its scores were read from other columns.
                self.note_damage(mill.shown_run(entry), error)
        if not tables:
            return []
        diagnoses = {
            entry: Diagnosis(table, point.by_label)
            for entry, table in tables.items()
            if (point := mill.readable_point(self, mill.shown_run(entry))).source != FALLBACK
        }
        figures: list[Figure | str] = [curve_figure(self, series, tables)]
        figures += [
            f"{entry.label} is shown by seed {run.record.seed}, which bench line was run on."
            for entry in series
            if (run := mill.shown_run(entry)) is not entry.row.runs[0]
        ]
        if lacking := [entry.label for entry in tables if entry not in diagnoses]:
            figures.append(f"No threshold from validation, so no errors or pictures: {', '.join(lacking)}.")
        if diagnoses:
            figures += error_figures(self, series, diagnoses)
        if diagnoses and finder:
            figures += crop_figures(diagnoses, finder, self.record) or [NO_PICTURES]
        return figures
