"""`bench data`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli.errors import BAD_INPUT
from bench.cli.output import JsonOption, console, plain_table, print_json
from bench.core.errors import BadInput

if TYPE_CHECKING:
    from bench.datasets.checks.data_check import DataCheck

MOST_OF_A_KIND = 5
MOST_FILES_NAMED = 3

app = typer.Typer(help="Check a data set, or download a named one.", no_args_is_help=True)


@app.command()
def check(
    data: Annotated[
        str, typer.Argument(metavar="NAME|PATH", help="A named set, a folder, a label file or a card.")
    ],
    overlaps: Annotated[
        bool | None,
        typer.Option(
            help="Search for overlapping crops. By default, in sets of up to 5,000 images and 1 gigapixel."
        ),
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(help="The PNG file for the contact sheet. Default: in the cache.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="List every problem, not five of each kind.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Count what a run would use, list the problems and draw a contact sheet. Exits 2 on errors."""
    from bench.core.folders import cache
    from bench.core.outputs import check_replaceable
    from bench.datasets.checks.contact_sheet import OUR_SHEET, draw_contact_sheet
    from bench.datasets.checks.data_check import check_dataset

    if sheet and sheet.suffix.lower() != ".png":
        raise BadInput(f"--sheet needs a file name that ends in .png, not {sheet}.")
    if sheet:
        check_replaceable(sheet, OUR_SHEET)
    found = check_dataset(data, overlaps)
    reading = found.reading
    if sheet and sheet.resolve().is_relative_to(reading.root.resolve()):
        raise BadInput(
            f"{sheet} is inside the data set, where it would be read as an image. Choose another place."
        )
    sheet = sheet or cache("contact_sheets") / f"{reading.card.name}-{reading.content}.png"
    draw_contact_sheet(reading, sheet)
    if as_json:
        print_json(found.as_json() | {"contact_sheet": str(sheet)})
    else:
        _print_counts(found)
        _print_problems(found, every)
        typer.echo(f"\nContact sheet: {sheet}")
    if reading.problems.errors:
        raise typer.Exit(BAD_INPUT)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="neu_det, deeppcb or x_sdd.")],
    origin: Annotated[
        str | None, typer.Option("--from", metavar="URL|FILE", help="A mirror, or a zip or tar archive.")
    ] = None,
) -> None:
    """Download a named data set into $BENCH_DATA, and check its content."""
    from bench.datasets import fetching
    from bench.datasets.locating import home_of, named_card

    card = named_card(name)
    source = fetching.source_of(card)
    typer.echo(f"{card.title or name}: {card.description}\nCredit: {card.credit}\nTerms: {card.terms}")
    typer.echo(f"Source: {origin or source.url}")
    new = fetching.fetch(card, origin)
    typer.echo(f"{'Fetched' if new else 'Already here'}, and its checksum is right: {home_of(card)}")


@app.command()
def export(
    data: Annotated[
        str, typer.Argument(metavar="NAME|PATH", help="A named set, a folder, a card, or strip_sim.")
    ],
    label_format: Annotated[str, typer.Option("--format", metavar="coco|yolo", help="Of the labels.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or an untouched earlier export.")],
    suite: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="Read the data as this suite does.")
    ] = "custom",
    profile: Annotated[str, typer.Option(metavar="P", help="The size of simulated data.")] = "quick",
) -> None:
    """Write our split of a data set, to train on it elsewhere."""
    from bench.datasets.export.writing import export_data

    written = export_data(data, label_format.lower(), out.expanduser(), suite, profile)
    typer.echo(
        f"Wrote {len(written.train):,} training, {len(written.val):,} validation and {len(written.test):,} "
        f"test images to {out}."
    )
    options = ["--data", data, "--ids", str(out)]
    options += ["--suite", suite] * (suite != "custom") + ["--profile", profile] * (profile != "quick")
    typer.echo(f"Score predictions on the test images with: bench score PREDICTIONS {shlex.join(options)}")


def _print_counts(found: DataCheck) -> None:
    summary, split = found.as_json(), found.split
    pixels = "grey" if summary["channels"] == 1 else "RGB"
    if window := summary["window"]:
        pixels += f", intensities {window[0]:g} to {window[1]:g}"
    typer.echo(
        f"{summary['name']}: {summary['images']:,} images ({summary['clean_images']:,} clean; {pixels}), "
        f"{summary['boxes']:,} boxes, {summary['format']} labels"
    )
    for purpose, files in summary["used"].items():
        more = f" and {len(files) - MOST_FILES_NAMED:,} more" if len(files) > MOST_FILES_NAMED else ""
        typer.echo(f"Used as {purpose}: {', '.join(files[:MOST_FILES_NAMED])}{more}")
    typer.echo(f"Split: {split.origin}; {summary['groups']:,} groups" if split else "Split: not made yet")
    if found.overlaps is None:
        typer.echo("Overlapping crops: not searched for (add --overlaps)\n")
    else:
        clear, faint = len(summary["overlaps"]), len(summary["faint_overlaps"])
        typer.echo(f"Overlapping crops: {clear:,} clear pairs, {faint:,} faint\n")
    columns = {"all": (summary["classes"], summary["images"])}
    for part, images in (summary["splits"] or {}).items():
        columns[part] = found.boxes_by_class(part), images
    table = plain_table(["boxes"], columns)
    for name in summary["classes"]:
        table.add_row(name, *(f"{boxes[name]:,}" for boxes, _ in columns.values()))
    table.add_row("images", *(f"{images:,}" for _, images in columns.values()), style="bold")
    console().print(table)


def _print_problems(found: DataCheck, every: bool) -> None:
    problems = found.reading.problems
    for kind in problems.by_kind():
        typer.echo(f"\n{kind[0].severity.capitalize()}: {kind[0].kind.replace('_', ' ')} ({len(kind):,})")
        shown = kind if every else kind[:MOST_OF_A_KIND]
        for problem in shown:
            typer.echo(f"  {problem.message}")
        if len(kind) > len(shown):
            typer.echo(f"  ... and {len(kind) - len(shown):,} more (add --all)")
    if problems.errors:
        typer.echo("\nA run would stop at the errors.")
    elif not problems:
        typer.echo("\nNo problems.")
