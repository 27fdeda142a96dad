"""The report in a terminal, and the table that ends `bench run`."""

from collections.abc import Iterable
from dataclasses import replace

from rich.console import Console

from bench.leaderboard.boards import build_leaderboard
from bench.records.store import Run
from bench.reporting.board_view import build_views
from bench.reporting.content.ablations import ablation_tables
from bench.reporting.formats.console import print_document, print_table
from bench.reporting.report import Report, describe, leaderboard_tables


def print_boards(runs: Iterable[Run], console: Console) -> None:
    """The measured rows alone."""
    boards, damaged = build_leaderboard(runs)
    for view in build_views(boards):
        for table in (*leaderboard_tables(view, with_published=False), *ablation_tables(view)):
            print_table(table, console)
    for run in damaged:
        console.print(describe(run), markup=False)


def print_report(report: Report, console: Console) -> None:
    """Without the commands, which a table would wrap so that they could not be copied."""
    sections = [section for section in report.document.sections if section.key != "runs"]
    print_document(replace(report.document, sections=sections), console)
