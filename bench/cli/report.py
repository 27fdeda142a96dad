"""`bench report`: the leaderboard of a results folder."""

import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli.output import JsonOption, ReferenceOption, ResultsOption, console
from bench.core.errors import BadInput
from bench.core.outputs import check_replaceable, replacing
from bench.reporting import Budget

if TYPE_CHECKING:
    from bench.reporting.document import Document
    from bench.reporting.report import Report

PAGE = "report.html"
SUFFIXES = {
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".tex": "latex",
    ".csv": "csv",
    ".json": "json",
}
OURS = re.compile(rb"\s*<!doctype html>.*<title>Steel surface-defect leaderboard</title>", re.DOTALL)


def report(
    results: ResultsOption = None,
    reference: ReferenceOption = None,
    html: Annotated[bool, typer.Option("--html", help=f"Write one self-contained page, DIR/{PAGE}.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the tables as Markdown.")] = False,
    latex: Annotated[bool, typer.Option("--latex", help="Print the tables as LaTeX (booktabs).")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print the tables as one CSV.")] = False,
    as_json: JsonOption = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write here. Without a format option, its suffix decides."),
    ] = None,
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Only this suite's runs.")] = None,
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="Only this profile's runs.")] = None,
    overall: Annotated[
        bool, typer.Option("--overall", help="Only the ranking and the claims across the real data sets.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Every table and note, in the terminal.")] = False,
    table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only this table: a kind, such as ablation, or a label."),
    ] = None,
    false_alarms: Annotated[
        float | None, typer.Option(metavar="N", help="Set the mill table's thresholds for N per image.")
    ] = None,
    false_alarms_per_km: Annotated[
        float | None, typer.Option(metavar="N", help="The same per km, for data that states its scale.")
    ] = None,
    images: Annotated[
        bool | None,
        typer.Option(help="Put crops of the test images in the page. [default: of public data only]"),
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="PATH", help="For --images: where your data is, if it has moved.")
    ] = None,
) -> None:
    """Show the leaderboard: in the terminal, as a page, or as Markdown, LaTeX, CSV or JSON."""
    folder = (results or Path("results")).expanduser()
    chosen = {"markdown": markdown, "latex": latex, "csv": csv, "json": as_json, "html": html}
    targets = _targets([name for name, on in chosen.items() if on], out and out.expanduser(), folder)
    for target in filter(None, targets.values()):
        check_replaceable(target, OURS)
    if table and targets.keys() & {"html", "json"}:
        raise BadInput("--table goes with --latex, --markdown or --csv, or with no format.")
    budget = Budget(false_alarms, false_alarms_per_km)
    for option, allowed in zip(("--false-alarms", "--false-alarms-per-km"), budget, strict=True):
        if not 0 <= (allowed or 0) < math.inf:
            raise BadInput(f"{option} takes a number from 0 up, not {allowed}.")

    from bench.core.memory import keep_freed_memory
    from bench.reporting.content.overall import NOTHING_TO_RANK
    from bench.reporting.formats.console import print_document
    from bench.reporting.report import describe, load_report
    from bench.reporting.terminal import print_brief, print_report

    keep_freed_memory()
    reference = True if overall and (results, reference) == (None, None) else reference
    loaded = load_report(results, suite, profile, budget, bool(images), reference)
    if overall and not loaded.overall:
        typer.echo(NOTHING_TO_RANK, err=True)
    if not targets and (overall or table):
        print_document(_document(loaded, overall, table), console())
    elif not targets and everything:
        print_report(loaded, console())
    elif not targets:
        print_brief(loaded, console(), narrowed=suite is not None)
    for name, path in targets.items():
        text = _render(loaded, name, images, data, overall, table)
        if path is None:
            typer.echo(text.encode(), nl=False)
        else:
            with replacing(path, OURS) as draft:
                draft.write_bytes(text.encode())
            typer.echo(f"Wrote {path}", err=True)
    for damaged in loaded.damaged:
        typer.echo(describe(damaged), err=True)


def _targets(formats: list[str], out: Path | None, results: Path) -> dict[str, Path | None]:
    """Where each format goes (None: stdout). Of two, `out` takes the one its suffix names, or the page."""
    if len(set(formats) - {"html"}) > 1:
        raise BadInput("Choose one of --markdown, --latex, --csv and --json.")
    targets = {name: results / PAGE if name == "html" else None for name in formats}
    if out is None:
        return targets
    by_suffix = SUFFIXES.get(out.suffix.lower())
    if by_suffix and (by_suffix in formats or not formats):
        return targets | {by_suffix: out}
    if not formats:
        raise BadInput(f"Name a format for {out}: --html, --markdown, --latex, --csv or --json.")
    return targets | {formats[-1]: out}


def _render(
    loaded: Report, name: str, images: bool | None, data: str | None, overall: bool, table: str | None
) -> str:
    from bench.reporting.formats import latex, markdown, spreadsheet
    from bench.reporting.json_rows import overall_rows, report_rows

    if name == "html":
        from bench.records.scored_data import DataFinder
        from bench.reporting.page import render_page

        return render_page(loaded, None if images is False else DataFinder(data, private=bool(images)))
    if name == "json":
        rows = overall_rows(loaded) if overall else report_rows(loaded)
        return json.dumps(rows, indent=2, allow_nan=False) + "\n"
    return {"markdown": markdown, "latex": latex, "csv": spreadsheet}[name].render(
        _document(loaded, overall, table)
    )


def _document(loaded: Report, overall: bool, table: str | None) -> Document:
    document = loaded.overall_document if overall else loaded.document
    return document.only(table, loaded.is_own) if table else document
