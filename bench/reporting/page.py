"""The report as one HTML page that needs nothing else."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import jinja2

from bench.core.folders import shipped
from bench.leaderboard.wording import counted
from bench.records.scored_data import DataFinder
from bench.reporting.board_view import BoardView
from bench.reporting.content.advice import level_with_leader
from bench.reporting.figures.figure import Figure
from bench.reporting.figures.losses import loss_figures, validation_figures
from bench.reporting.figures.palette import Palette
from bench.reporting.figures.speed import speed_panels
from bench.reporting.papers import papers
from bench.reporting.report import Report
from bench.reporting.tables import PERCENT, Table

MOST_BOARDS_DRAWN = 16
"""Figures are most of the page's time and size."""


class BoardCard(NamedTuple):
    """A board at a glance."""

    view: BoardView
    score: str
    measure: str
    leader: str
    tags: tuple[str, ...]
    lead: str


class IntervalAxis(NamedTuple):
    """The range over which a column's intervals are drawn."""

    low: float
    high: float
    signed: bool

    def place(self, value: float) -> str:
        return f"{100 * (value - self.low) / (self.high - self.low):.1f}%"

    @property
    def zero(self) -> str | None:
        return self.place(0) if self.signed else None


def render_page(report: Report, finder: DataFinder | None = None) -> str:
    scored = [view for view in report.views if view.entries]
    ranked = [view for view in scored if not view.smoke]
    drawn = scored[:MOST_BOARDS_DRAWN]
    palette = Palette(scored)
    loader = jinja2.FileSystemLoader(shipped("report_templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"slug": _slug, "anchor": _anchor}
    environment.globals |= {"interval_axes": _interval_axes, "bounded_columns": _bounded_columns}
    return environment.get_template("report.html").render(
        document=report.document,
        cards=[_card(view) for view in ranked],
        speed=[panel for view in drawn if not view.smoke for panel in speed_panels(view, palette)],
        diagnostics=[diagnostics(view, palette, finder) for view in drawn],
        undrawn=len(scored) - len(drawn),
        papers=[paper for paper in papers() if any(s.paper and s.paper[0] is paper for s in scored)],
    )


class Diagnostics(NamedTuple):
    title: str
    notes: list[str]
    figures: list[Figure]


def diagnostics(view: BoardView, palette: Palette, finder: DataFinder | None) -> Diagnostics:
    """Without a finder, no image is read."""
    notes = []
    entries = view.contenders
    series = palette.series(entries)
    if len(series) < len(entries):
        notes.append(f"The best {len(series)} of {len(entries):,} rows.")
    if any(len(entry.row.runs) > 1 for entry in series):
        notes.append("A row of several seeds is shown by its first.")
    if finder and not finder.may_show(view.record):
        finder = None
        notes.append("This is your own data, so the page holds no picture of it unless --images is given.")
    own = view.figures(series, finder)
    notes += [note for note in own if isinstance(note, str)]
    figures = [figure for figure in own if isinstance(figure, Figure)]
    return Diagnostics(view.title, notes, [*figures, *validation_figures(series), *loss_figures(series)])


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())


def _anchor(scope: Mapping[str, object]) -> str:
    return _slug(f"{scope['suite']}-{scope['profile']}-{scope['protocol']}")


def _card(view: BoardView) -> BoardCard:
    entries = view.finalists
    leader, level = entries[0], level_with_leader(entries)
    rank = view.ranking.ranks.get(leader.row)
    if rank is None:
        lead = "not ranked"
    elif len(entries) == 1:
        lead = "the only row"
    elif leader.row in view.ranking.unjudged:
        lead = "no verdict"
    elif len(level) == 1:
        lead = f"tied with {level[0].label}"
    elif rank.tied:
        lead = f"tied with {counted(max(len(level), rank.worst - 1), 'other')}"
    else:
        lead = f"clear of {counted(len(entries) - 1, 'other')}"
    return BoardCard(view, PERCENT.show(leader.score.value), view.contest, leader.name, leader.tags, lead)


def _bounded_columns(table: Table) -> set[str]:
    """Those with an interval in any row. Their other rows leave room for one, so that the values line up."""
    lines = (line for block in table.blocks for line in block.lines)
    return {key for line in lines for key, cell in line.items() if cell.low is not None}


def _interval_axes(table: Table) -> list[IntervalAxis | None]:
    """For each shown column, or None if it draws no intervals."""
    axes: list[IntervalAxis | None] = []
    for place, column in enumerate(table.shown_columns):
        measured = [row for block, rows in table.body if not block.published for row in rows]
        cells = [row[place] for row in measured] if column.drawn else []
        signed = bool(column.scale and column.scale.signed)
        ends = [end for cell in cells for end in (cell.value, cell.low, cell.high) if end is not None]
        ends += [0] if signed else []
        drawn = any(cell.low is not None for cell in cells) and min(ends) < max(ends)
        axes.append(IntervalAxis(min(ends), max(ends), signed) if drawn else None)
    return axes
