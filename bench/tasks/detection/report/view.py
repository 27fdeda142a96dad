"""What the report shows of a board of detectors."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from bench.core.text import name_key
from bench.leaderboard.wording import spoken
from bench.records.scored_data import DataFinder
from bench.reporting.board_view import BoardView, RowView, metric
from bench.reporting.document import Section
from bench.reporting.figures.figure import NO_PICTURES, Figure, PlotSeries
from bench.reporting.papers import PublishedTable
from bench.reporting.tables import Table
from bench.scoring.diagnosis import Diagnosis
from bench.scoring.table import MatchTable
from bench.tasks.detection.report import mill
from bench.tasks.detection.report.tables import detection_tables

MILL = "What each detector finds when false alarms are rationed, and how fast a line it can watch."


class DetectionView(BoardView):
    @property
    def measure(self) -> str:
        return f"{spoken(self.focus)} AP50" if self.focus else "mAP50"

    @cached_property
    def mill_figures(self) -> dict[RowView, mill.Figures]:
        return mill.mill_figures(self)

    def repeats(self, table: PublishedTable) -> bool:
        ours, theirs = (
            sorted(map(name_key, names)) for names in (self.record.protocol.classes, table.classes)
        )
        return ours == theirs if theirs else bool(self.focus)

    def tables(self, with_published: bool) -> list[Table]:
        return detection_tables(self, with_published)

    def sections(self) -> Sequence[Section]:
        return [Section("mill", "For a mill", MILL, list(mill.mill_tables(self, self.mill_figures)))]

    def advice(self, choice: RowView) -> Iterable[str]:
        figures = self.mill_figures[choice]
        return *mill.on_the_line(self, figures), *mill.with_periods(figures)

    def json_fields(self, entry: RowView) -> dict[str, Any]:
        return {"mill": dict(self.mill_figures.get(entry, {})) or None}

    def figures(self, series: Mapping[RowView, PlotSeries], finder: DataFinder | None) -> list[Figure | str]:
        from bench.tasks.detection.images import image_reader, placed
        from bench.tasks.detection.report.crops import crop_figures
        from bench.tasks.detection.report.error_figures import curve_figure, error_figures

        tables = {entry: MatchTable.load(entry.row.runs[0].table()) for entry in series}
        diagnoses = {
            entry: Diagnosis(table, threshold)
            for entry, table in tables.items()
            if (threshold := metric(entry.row.runs[0].record, "threshold")) is not None
        }
        figures: list[Figure | str] = [curve_figure(self, series, tables)]
        if lacking := [entry.label for entry in tables if entry not in diagnoses]:
            figures.append(f"No threshold from validation, so no errors or pictures: {', '.join(lacking)}.")
        if diagnoses:
            figures += error_figures(self, series, diagnoses)
        if diagnoses and finder:
            readers = {
                e: image_reader(finder, self.record, tables[e].images.name.tolist()) for e in diagnoses
            }
            drawn = {
                entry: Diagnosis(placed(finder, self.record, one.table), one.threshold)
                for entry, one in diagnoses.items()
                if readers[entry]
            }
            read = next(filter(None, readers.values()), None)
            figures += crop_figures(drawn, read) if read else [NO_PICTURES]
        return figures
