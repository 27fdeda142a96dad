"""The leaderboard of a task that brings no layout of its own."""

from bench.reporting.board_view import BoardView
from bench.reporting.content import cells
from bench.reporting.tables import Note, Table


class PlainView(BoardView):
    def tables(self, with_published: bool) -> list[Table]:
        score = cells.percent(self.board.rows[0].headline, f"{self.measure} (%)", drawn=True)
        columns = [cells.RANK, cells.MODEL, score, cells.LATENCY, cells.SEEDS, cells.BACKBONE]
        blocks = cells.race_blocks(
            self,
            lambda entry: (
                cells.common_cells(self, entry, self.ranking) | {score.key: cells.estimated(entry.score)}
            ),
        )
        protocol = Note.of(
            "Protocol.", self.record.dataset.note, *cells.protocol_sentences(self, self.measure)
        )
        notes = [protocol, cells.models_note(self.entries)]
        return [Table("leaderboard", self.title, columns, blocks, self.scope, notes)]
