"""The page's first screen: who is best, whether that lead is real, and what became of the papers' claims."""

from typing import NamedTuple

from bench.leaderboard.rows import grouped
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import advice, cells
from bench.reporting.content.overall import OverallView
from bench.reporting.figures.figure import Panel
from bench.reporting.figures.palette import Palette
from bench.reporting.figures.speed import overall_panel, speed_panels
from bench.reporting.report import Report
from bench.reporting.tables import Line, Table

PROFILE_MEANINGS = {
    "smoke": "is a few steps of training, which only prove that a model runs.",
    "quick": (
        "is the laptop budget: each model trains for minutes on a CPU, on a small trunk, "
        "so scores lie below the papers' and the order may change with longer training."
    ),
    "standard": "is the budget for one GPU, at which each model keeps its own backbone.",
    "paper": "is the papers' own training schedule, at which each model keeps its own backbone.",
}
RANKING_COLUMNS = ("model", "mean_rank", "win_rate", "mean_score", "latency_ms")
VERDICT_COLUMNS = ("comparison", "verdict", "measured", "claimed", "data")


class Opening(NamedTuple):
    answer: str
    table: Table
    plot: Panel | None
    profile: str

    @property
    def profile_meaning(self) -> str:
        return PROFILE_MEANINGS.get(self.profile, "")


def opening(report: Report, palette: Palette) -> Opening | None:
    """The widest overall ranking or, with only one data set to rank, the fullest board on real data."""
    if report.overall and len(report.overall[0].views) > 1:
        return _of_ranking(report.overall[0], palette)
    scored = [view for view in report.views if view.entries]
    return _of_board(max(scored, key=_merit), palette) if scored else None


def brief_verdicts(table: Table) -> tuple[Table, str]:
    """Without its minor columns and, if all claims rest on the same data, with that data apart."""
    lines = (line for block in table.blocks for line in block.lines)
    shared = len(alike := grouped(lines, lambda line: line["data"].text)) == 1
    columns = VERDICT_COLUMNS[:-1] if shared else VERDICT_COLUMNS
    return table.with_columns(columns), alike[0][0]["data"].text * shared


def _of_ranking(view: OverallView, palette: Palette) -> Opening:
    table = view.table.with_columns(RANKING_COLUMNS)
    return Opening(view.lead, table, overall_panel(view, palette), view.overall.record.profile)


def _merit(view: BoardView) -> tuple[bool, ...]:
    own = not all(entry.row.reference for entry in view.entries)
    return not view.smoke, not view.record.dataset.simulated, len(view.finalists) > 1, own


def _of_board(view: BoardView, palette: Palette) -> Opening:
    score = cells.percent("score", f"{view.contest} (%)", drawn=True)

    def line(entry: RowView) -> Line:
        return cells.common_cells(view, entry, view.ranking) | {score.key: cells.estimated(entry.score)}

    columns = [cells.RANK, cells.MODEL, score, cells.LATENCY]
    table = Table("opening", view.title, columns, cells.race_blocks(view, line, view.contenders))
    plot = None if view.smoke else next(speed_panels(view, palette), None)
    return Opening(advice.gist(view), table.unranked() if view.smoke else table, plot, view.record.profile)
