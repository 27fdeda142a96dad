"""A model keeps its colour on every board."""

from collections.abc import Sequence
from dataclasses import replace

from bench.leaderboard.rows import grouped
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.figures.figure import PlotSeries

# Red, blue and green are those of Luo's Figures 6 and 7.
FAMILIAR = {"fpn": "#d1342b", "cfpn": "#1f6fd0", "scfpn": "#1d9048"}
OTHERS = ("#1c2430", "#e08600", "#8a4fc7", "#0b9bab", "#d6529c", "#8c5a33", "#8f9410", "#7d8896", "#4b3fa8")
MOST_PLOTTED = 12


class Palette:
    def __init__(self, views: Sequence[BoardView]) -> None:
        self._colours = dict(FAMILIAR)
        for of_task in grouped(views, lambda view: view.record.task):
            entries = [entry for view in of_task for entry in view.entries]
            models = [m for m in dict.fromkeys(entry.record.model for entry in entries) if m not in FAMILIAR]
            self._colours |= {model: OTHERS[place % len(OTHERS)] for place, model in enumerate(models)}

    def of(self, entry: RowView, number: int, name: str = "") -> PlotSeries:
        colour = self._colours[entry.record.model]
        return PlotSeries(number, name or entry.label, colour, division=entry.record.division)

    def series(self, entries: Sequence[RowView]) -> dict[RowView, PlotSeries]:
        """For as many as a plot can tell apart. A colour's second use is dashed."""
        series, used = {}, set()
        for number, entry in enumerate(entries[:MOST_PLOTTED]):
            own = self.of(entry, number)
            series[entry] = replace(own, dashed=own.colour in used)
            used.add(own.colour)
        return series
