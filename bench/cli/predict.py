"""`bench predict`."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.output import FilesOption, JsonOption, console, print_json
from bench.cli.periods import print_series
from bench.core.errors import BadInput


def predict(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, below the results folder.")],
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGES...", help="Image files, or folders of them.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the results go. [default: a new ./predictions]")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="T", min=0, max=1, help="The least score shown. [default: from validation]"),
    ] = None,
    mm_per_pixel: Annotated[
        str | None,
        typer.Option(metavar="ALONGxACROSS", help="For coil maps, such as 1.0x0.5. [default: the run's]"),
    ] = None,
    one_coil: Annotated[
        bool, typer.Option("--one-coil", help="The images are one coil's frames, however they are named.")
    ] = False,
    pictures: Annotated[bool, typer.Option(help="Draw the boxes on a copy of each image.")] = True,
    device: Annotated[str, typer.Option(metavar="D", help="auto, cpu, cuda or cuda:N.")] = "auto",
    files: FilesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply a trained run to new images: boxes, pictures and, for a coil's frames, a map of its series."""
    from bench.core.assignments import parse_assignments
    from bench.predicting.inputs import PredictOptions
    from bench.predicting.predict import predict as apply_run

    named = parse_assignments(files or ())
    options = PredictOptions(
        threshold, None if mm_per_pixel is None else _scale(mm_per_pixel), one_coil, pictures
    )
    summary = apply_run(run, images, out and out.expanduser(), options, device, named, _tell)
    if as_json:
        print_json(summary)
        return
    _print_summary(summary)
    print_series(summary.get("series", ()))
    console().print(f"Written to {summary['out']}", soft_wrap=True)


def _tell(note: str) -> None:
    console(stderr=True).print(note, soft_wrap=True)


def _scale(text: str) -> tuple[float, float]:
    """One number serves for both. A comma could be a decimal mark, so it separates nothing."""
    try:
        along, *rest = (float(part.replace(",", ".")) for part in re.split(r"[xX]", text))
    except ValueError:
        along, rest = math.nan, []
    if len(rest) > 1 or not all(0 < value < math.inf for value in (along, *rest)):
        raise BadInput(f"--mm-per-pixel takes ALONGxACROSS, such as 1.0x0.5, or one number. Not '{text}'.")
    return along, rest[0] if rest else along


def _print_summary(summary: dict[str, Any]) -> None:
    counts = summary["counts"]
    found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "nothing found"
    skipped = f" ({len(summary['unreadable']):,} skipped)" if summary["unreadable"] else ""
    console().print(f"{summary['images']:,} image{'s' * (summary['images'] != 1)}{skipped}: {found}.")
    if coils := summary.get("coils"):
        along, across = next(iter(coils.values()))["mm_per_pixel"]
        console().print(
            f"{len(summary['series']) or 'No'} series in {len(coils)} coil{'s' * (len(coils) != 1)}, "
            f"at {along:g} mm a pixel along the strip and {across:g} across (--mm-per-pixel)."
        )
