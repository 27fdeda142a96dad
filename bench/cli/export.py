"""`bench export`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bench.cli.errors import FAILED
from bench.cli.output import FilesOption, JsonOption, print_json
from bench.cli.predict import RunArgument
from bench.core.errors import BadInput


def export(
    run: RunArgument,
    file_format: Annotated[str, typer.Option("--format", metavar="F", help="onnx or openvino.")] = "onnx",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder. [default: exports/RUN-FORMAT]")
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WIDTHxHEIGHT", help="Of your images. [default: the largest test image's]"),
    ] = None,
    data: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Where the run's data is, if it has moved or is not known here."),
    ] = None,
    files: FilesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run's model as one graph from pixels to boxes, and check it against the run's predictions."""
    shape = _shape(size) if size else None
    from bench.core.assignments import parse_assignments
    from bench.exporting.agreement import Disagreement
    from bench.exporting.export import export_run

    named = parse_assignments(files or ())
    try:
        summary = export_run(
            run.expanduser(), file_format.lower(), out and out.expanduser(), shape, data, named
        )
    except Disagreement as error:
        typer.echo(f"Error: {error} Nothing was written.", err=True)
        raise typer.Exit(FAILED) from None
    if summary["run"]["scored_in"] == "int8":
        typer.echo(
            "Warning: the run's scores and thresholds are from int8, and the file computes in fp32. "
            "For figures that hold for the file, repeat the run with --runtime onnx. It keeps its weights.",
            err=True,
        )
    if as_json:
        print_json(summary)
        return
    for check in summary["checks"]:
        counted = f"{check['agreeing']:,} of {check['compared']:,} {check['unit']} agree"
        result = counted if check["compared"] else "no box is confident enough to compare"
        typer.echo(f"Against {check['against']}: {result}.")
    typer.echo(f"Wrote {summary['model']} and {summary['description']}")


def _shape(size: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX]\s*([1-9]\d{0,5})\s*", size)):
        raise BadInput(f"--size takes WIDTHxHEIGHT in pixels, such as 4096x1024. Not '{size}'.")
    return int(sides[2]), int(sides[1])
