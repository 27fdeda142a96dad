"""What the report shows of a board of strip classifiers."""

from collections.abc import Iterator, Mapping

from bench.leaderboard.wording import spoken
from bench.records.scored_data import DataFinder
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.figures.figure import NO_PICTURES, Figure, PlotSeries
from bench.reporting.tables import PERCENT, Table
from bench.tasks.sequence.report.tables import aim, by_variant, sequence_tables, training_set


class SequenceView(BoardView):
    @property
    def contenders(self) -> list[RowView]:
        """Those trained for the hardest test, which is the one that needs periodicity."""
        return [entry for entry in by_variant(self)[-1] if entry.row in self.board.competing]

    @property
    def contest(self) -> str:
        return f"accuracy on the {spoken(aim(self.contenders[0]))} test"

    def tables(self, with_published: bool) -> list[Table]:
        return sequence_tables(self, with_published)

    def advice(self, choice: RowView) -> Iterator[str]:
        scores = [
            f"{PERCENT.show(choice.row.estimate(test).value)}% on the {spoken(test)} test"
            for test in choice.row.parts
            if test != aim(choice)
        ]
        if scores:
            yield f"It scores {' and '.join(scores)}."

    def figures(self, series: Mapping[RowView, PlotSeries], finder: DataFinder | None) -> list[Figure | str]:
        from bench.tasks.sequence.images import scored_strips
        from bench.tasks.sequence.report.strip_figures import strip_figures

        pixels = scored_strips(finder, self.record) if finder else None
        losses = f"Losses are of the rows trained on {training_set(self.contenders[0])}."
        return [*[NO_PICTURES] * bool(finder and not pixels), losses, *strip_figures(self, pixels)]
