"""The page's first screen: who is best, whether that lead is real, and what became of the papers' claims."""

from dataclasses import replace
from typing import NamedTuple

from bench.leaderboard.rows import grouped
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import advice, cells
from bench.reporting.content.claims import NOT_REACHED
from bench.reporting.content.overall import OverallView
from bench.reporting.figures.figure import Panel
from bench.reporting.figures.palette import Palette
from bench.reporting.figures.speed import OTHER_RUNTIME, overall_panel, speed_panels
from bench.reporting.report import Report
from bench.reporting.tables import Block, Cell, Line, Note, Table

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
VERDICT_COLUMNS = ("comparison", "verdict", "measured", "claimed")


class Opening(NamedTuple):
    answer: Note
    table: Table
    plot: Panel | None
    profile: str
    key: str = ""
    """What the table's marks mean."""

    @property
    def profile_meaning(self) -> str:
        return PROFILE_MEANINGS.get(self.profile, "")


def opening(report: Report, palette: Palette) -> Opening | None:
    """The widest overall ranking or, with only one data set to rank, the fullest board on real data."""
    if report.overall and len(report.overall[0].views) > 1:
        return _of_ranking(report.overall[0], palette)
    scored = [view for view in report.views if view.entries]
    return _of_board(max(scored, key=_merit), palette) if scored else None


def brief_verdicts(table: Table) -> Table:
    """Without its minor columns, and with the data behind each verdict as a heading."""

    def brief(line: Line) -> Line:
        missed = line["claimed_size"].text == NOT_REACHED
        return {**line, "claimed": replace(line["claimed"], tags=(NOT_REACHED,) * missed)}

    blocks = [
        Block(list(map(brief, lines)), f"{block.title}, on {lines[0]['data'].text}")
        for block in table.blocks
        for lines in grouped(block.lines, lambda line: line["data"].text)
    ]
    columns = [replace(column, group="") for column in table.with_columns(VERDICT_COLUMNS).columns]
    return replace(table, columns=columns, blocks=blocks)


def _of_ranking(view: OverallView, palette: Palette) -> Opening:
    """In a table narrow enough to stand beside the plot."""

    def brief(line: Line) -> Line:
        time = replace(line["latency_ms"], tags=(OTHER_RUNTIME,) * bool(line["latency_ms"].tags))
        return {**line, "win_rate": Cell(line["win_rate"].value), "latency_ms": time}

    table = view.table.with_columns(RANKING_COLUMNS)
    columns = [replace(one, title=f"{one.title} {one.group}".strip(), group="") for one in table.columns]
    blocks = [replace(block, lines=list(map(brief, block.lines))) for block in table.blocks]
    marked = any(map(view.latency_marks, view.overall.standings))
    return Opening(
        view.lead,
        replace(table, columns=columns, blocks=blocks),
        overall_panel(view, palette),
        view.overall.record.profile,
        f"{OTHER_RUNTIME}Timed with another runtime or machine than most." * marked,
    )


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
    return Opening(
        Note(advice.gist(view), ""), table.unranked() if view.smoke else table, plot, view.record.profile
    )
