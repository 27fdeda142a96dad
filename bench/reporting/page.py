"""The report as one HTML page that needs nothing else: an overview, and a tab for each data set."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from bench.core.forking import run_jobs
from bench.leaderboard.rows import MANY_RUNS, grouped
from bench.records.scored_data import DataFinder
from bench.records.store import Damaged
from bench.reporting import footnotes
from bench.reporting.board_view import BoardView
from bench.reporting.content import advice
from bench.reporting.content.ablations import ablation_tables
from bench.reporting.content.claims import claims_tables
from bench.reporting.content.runs import COMMAND, runs_table
from bench.reporting.document import Section
from bench.reporting.figures.figure import Figure
from bench.reporting.figures.losses import loss_figures, validation_figures
from bench.reporting.figures.palette import Palette
from bench.reporting.figures.speed import speed_panels
from bench.reporting.footnotes import Remark
from bench.reporting.opening import brief_verdicts, opening
from bench.reporting.papers import papers
from bench.reporting.report import TITLE, Report, leaderboard_tables, task_sections
from bench.reporting.tables import Note, Table
from bench.reporting.templates import render, slug

MOST_BOARDS_DRAWN = 16
"""Figures are most of the page's time and size."""
OVERVIEW = "overview"
CLAIMS = "The papers' claims"
PICTURES = ("gallery", "crops", "maps", "strips")


class Tab(NamedTuple):
    """The boards of one suite on one data set."""

    key: str
    views: Sequence[BoardView]

    @property
    def name(self) -> str:
        record = self.views[0].record
        return record.suite_title or record.suite

    @property
    def data(self) -> str:
        """Where that is not the suite's own."""
        record = self.views[0].record
        name = "simulated" if record.dataset.simulated else record.dataset.name
        return "" if name == record.suite else name


class BoardPart(NamedTuple):
    html: str
    remarks: list[Remark]


class Study(NamedTuple):
    """What a board's task adds to its leaderboard."""

    sections: list[Section]
    recommendation: Note | None


class Diagnostics(NamedTuple):
    notes: list[str]
    figures: list[Figure]


def render_page(report: Report, finder: DataFinder | None = None) -> str:
    """Without a finder, the page holds no picture of the data."""
    scored = [view for view in report.views if view.entries]
    palette, tabs = Palette(scored), _tabs(report.views)
    studies, drawings = _examine(scored, palette, finder)
    parts = {
        view: _board_part(view, tab.key, palette, studies.get(view, Study([], None)), drawings.get(view))
        for tab in tabs
        for view in tab.views
    }
    rankings = [view for view in report.overall if len(view.views) > 1]
    remarks: list[Remark] = []
    for ranking in rankings:
        # The page shows the note on the lead above the table.
        table = replace(ranking.table, notes=[note for note in ranking.table.notes if note != ranking.lead])
        remarks += footnotes.remarks("Overall ranking", [table], OVERVIEW, ranking.title)
    remarks += (remark for part in parts.values() for remark in part.remarks)
    remarks += footnotes.remarks(CLAIMS, report.verdicts, OVERVIEW, "Overview")
    return render(
        "report.html",
        title=TITLE,
        report=report,
        opening=opening(report, palette),
        verdicts=brief_verdicts(report.verdicts[0]) if report.verdicts else None,
        rankings=rankings,
        tabs=tabs,
        parts=parts,
        gist=advice.gist,
        divisions=sorted({race.division for view in scored for race in view.races}),
        profiles=list(dict.fromkeys(view.record.profile for view in report.views)),
        footnotes=footnotes.footnotes(remarks),
        papers=[paper for paper in papers() if any(s.paper and s.paper[0] is paper for s in scored)],
    )


def _tabs(views: Sequence[BoardView]) -> list[Tab]:
    tabs: dict[str, Tab] = {}
    for alike in grouped(views, lambda view: (view.record.suite, view.record.dataset.name)):
        record = alike[0].record
        key = slug(" ".join(dict.fromkeys(("on", record.suite, record.dataset.name))))
        key = f"{key}-{len(tabs)}" if key in tabs else key
        tabs[key] = Tab(key, alike)
    return list(tabs.values())


def _examine(
    views: Sequence[BoardView], palette: Palette, finder: DataFinder | None
) -> tuple[dict[BoardView, Study], dict[BoardView, Diagnostics]]:
    """All that reads match tables or images, which is most of the page's time."""
    advised, drawn = advice.advised(views), views[:MOST_BOARDS_DRAWN]

    def study(view: BoardView) -> Study:
        return Study(list(task_sections([view])), advice.recommendation(view) if view in advised else None)

    def draw(view: BoardView) -> Diagnostics:
        return diagnostics(view, palette, finder)

    def with_damage(work: Callable[[BoardView], Any], view: BoardView) -> tuple[Any, list[Damaged]]:
        return work(view), view.damaged

    # Boards whose images must be drawn or composed take longest, so they start first.
    works = [*((study, view) for view in views), *((draw, view) for view in drawn)]
    works.sort(key=lambda work: not (work[1].record.dataset.simulated or work[1].record.dataset.composed))
    heavy = sum(len(entry.row.runs) for view in views for entry in view.entries) >= MANY_RUNS
    results = {}
    done = run_jobs([partial(with_damage, *work) for work in works], heavy)
    for (work, view), (result, damaged) in zip(works, done, strict=True):
        results[work, view] = result
        view.damaged.extend([one for one in damaged if one not in view.damaged])
    return {view: results[study, view] for view in views}, {view: results[draw, view] for view in drawn}


def _board_part(
    view: BoardView, tab: str, palette: Palette, study: Study, drawn: Diagnostics | None
) -> BoardPart:
    leaderboards = Section("leaderboards", "Leaderboards", tables=leaderboard_tables(view, True))
    sections = [
        Section("claims", CLAIMS, tables=list(map(_untitled_lone_block, claims_tables([view])))),
        Section("ablations", "Ablations", tables=list(ablation_tables(view))),
        *study.sections,
    ]
    costs = [runs_table(view)] if view.entries else []
    limit = f"Only the first {MOST_BOARDS_DRAWN} boards have figures: for this one, use --suite or --profile."
    shown = drawn or Diagnostics([limit] * bool(view.entries), [])
    html = render(
        "board.html",
        view=view,
        gist=advice.gist(view) if view.entries else "",
        leaderboards=leaderboards.tables,
        speed=list(speed_panels(view, palette)) if drawn and not view.smoke else [],
        recommendation=study.recommendation,
        sections=sections,
        figure_notes=shown.notes,
        pictures=[figure for figure in shown.figures if figure.layout in PICTURES],
        plots=[figure for figure in shown.figures if figure.layout not in PICTURES],
        costs=[table.with_columns([c.key for c in table.columns if c is not COMMAND]) for table in costs],
        commands=[table.with_columns(("model", "variant", COMMAND.key)) for table in costs],
        divisions={entry.label: entry.record.division for entry in view.entries},
    )
    remarks = [Remark("Leaderboards", "Recommendation.", advice.RULE, tab, view.title)] * bool(
        study.recommendation
    )
    for section in (leaderboards, *sections, Section("runs", "Cost and commands", tables=costs)):
        if section.lead and section.tables:
            remarks.append(Remark(section.title, "", section.lead, tab, view.title))
        remarks += footnotes.remarks(section.title, section.tables, tab, view.title)
    return BoardPart(html, remarks)


def _untitled_lone_block(table: Table) -> Table:
    """Its title would repeat the board's."""
    return replace(table, blocks=[replace(table.blocks[0], title="")]) if len(table.blocks) == 1 else table


def diagnostics(view: BoardView, palette: Palette, finder: DataFinder | None) -> Diagnostics:
    """Without a finder, no image is read."""
    notes = []
    entries = view.showcase
    series = palette.series(entries)
    if len(series) < len(entries):
        notes.append(f"The first {len(series)} of {len(entries):,} rows.")
    if any(len(entry.row.runs) > 1 for entry in series):
        notes.append("A row of several seeds is shown by its first.")
    if finder and not finder.may_show(view.record):
        finder = None
        notes.append("This is your own data, so the page holds no picture of it unless --images is given.")
    own = view.figures(series, finder)
    notes += [note for note in own if isinstance(note, str)]
    figures = [figure for figure in own if isinstance(figure, Figure)]
    return Diagnostics(notes, [*figures, *validation_figures(series), *loss_figures(series)])
