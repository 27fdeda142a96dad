"""The report in a terminal, and the table that ends `bench run`."""

from collections.abc import Iterable
from dataclasses import replace

from rich.console import Console

from bench.leaderboard.boards import build_leaderboard
from bench.leaderboard.wording import counted
from bench.records.store import Run
from bench.reporting.board_view import BoardView, build_views
from bench.reporting.content.ablations import ablation_tables
from bench.reporting.content.advice import gist
from bench.reporting.formats.console import print_document, print_line, print_table
from bench.reporting.report import Report, describe, leaderboard_tables


def print_boards(runs: Iterable[Run], console: Console) -> None:
    """The measured rows alone."""
    boards, damaged = build_leaderboard(runs)
    for view in build_views(boards):
        _print_board(view, console)
    for run in damaged:
        print_line(describe(run), console)


def print_brief(report: Report, console: Console, narrowed: bool) -> None:
    """The overall ranking and the user's own boards. In a report `narrowed` to a suite, all its boards."""
    print_line(report.summary, console)
    overall = [view for view in report.overall if len(view.views) > 1]
    for ranking in overall:
        print_table(replace(ranking.table, notes=()), console)
        print_line(" ".join(ranking.lead), console)
    own = [view for view in report.views if narrowed or view.has_own_runs]
    shown = own if own or overall else report.views[:1]
    for view in shown:
        _print_board(view, console)
    console.print()
    if others := [view for view in report.views if view not in shown]:
        suites = ", ".join(dict.fromkeys(view.record.suite for view in others))
        print_line(
            f"For {counted(len(others), 'more board')} of the reference, add --suite: {suites}.", console
        )
    print_line("For every table and note, add --all. For plots and pictures too, add --html.", console)


def print_report(report: Report, console: Console) -> None:
    """Without the commands, which a table would wrap so that they could not be copied."""
    sections = [section for section in report.document.sections if section.key != "runs"]
    print_document(replace(report.document, sections=sections), console)


def _print_board(view: BoardView, console: Console) -> None:
    for table in (
        *leaderboard_tables(view, with_published=False),
        *ablation_tables(view),
        *view.brief_tables(),
    ):
        print_table(replace(table, notes=()), console)
    if view.entries:
        mixed = bool(view.mixes_runtimes and view.runtime)
        summary = gist(view) + f" Unmarked times are with {view.runtime}." * mixed
        for line in (summary, *map(" ".join, view.brief_statements())):
            print_line(line, console)
