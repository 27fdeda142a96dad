"""`bench predict`."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.errors import FAILED
from bench.cli.output import FilesOption, JsonOption, console, print_json
from bench.cli.periods import print_series
from bench.core.errors import BadInput

RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, below the results folder.")]
DeviceOption = Annotated[str, typer.Option(metavar="D", help="auto, cpu, cuda or cuda:N.")]
CheckOption = Annotated[
    bool, typer.Option(help="Count black and white frames, and those outside the intensity window, as bad.")
]


def predict(
    run: RunArgument,
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGES...", help="Image files, or folders of them.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the results go. [default: a new ./predictions]")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="T", min=0, max=1, help="The least score shown. [default: the run's own]"),
    ] = None,
    mm_per_pixel: Annotated[
        str | None,
        typer.Option(metavar="ALONGxACROSS", help="For coil maps, such as 1.0x0.5. [default: the run's]"),
    ] = None,
    one_coil: Annotated[
        bool, typer.Option("--one-coil", help="The images are one coil's frames, however they are named.")
    ] = False,
    pictures: Annotated[bool, typer.Option(help="Draw the boxes on a copy of each image.")] = True,
    check_frames: CheckOption = True,
    device: DeviceOption = "auto",
    files: FilesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply a trained run to new images: boxes, pictures and, for a coil's frames, a map of its series."""
    from bench.core.assignments import parse_assignments
    from bench.predicting.inputs import PredictOptions
    from bench.predicting.predict import predict as apply_run

    named = parse_assignments(files or ())
    if threshold is not None and math.isnan(threshold):
        raise BadInput("--threshold takes a number from 0 to 1.")
    options = PredictOptions(threshold, parse_scale(mm_per_pixel), one_coil, pictures, check_frames)
    summary = apply_run(run.expanduser(), images, out and out.expanduser(), options, device, named, tell)
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)
        print_series([*summary.get("series", ()), *summary.get("camera_marks", ())])
        console().print(f"Written to {summary['out']}", soft_wrap=True)
    if summary["bad_frames"]:
        tell(f"{len(summary['bad_frames']):,} of {summary['images']:,} images were not inspected.")
        raise typer.Exit(FAILED)


def bad_frames(summary: dict[str, Any]) -> str:
    """Their counts in brackets, if there are any."""
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in summary["bad_frame_counts"].items())
    return f" (skipped: {kinds})" if kinds else ""


def tell(note: str) -> None:
    console(stderr=True).print(note, soft_wrap=True)


def parse_scale(text: str | None) -> tuple[float, float] | None:
    """One number serves for both. A comma could be a decimal mark, so it separates nothing."""
    if text is None:
        return None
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
    skipped = bad_frames(summary)
    console().print(f"{summary['images']:,} image{'s' * (summary['images'] != 1)}{skipped}: {found}.")
    if coils := summary.get("coils"):
        along, across = next(iter(coils.values()))["mm_per_pixel"]
        console().print(
            f"{len(summary['series']) or 'No'} series in {len(coils)} coil{'s' * (len(coils) != 1)}, "
            f"at {along:g} mm a pixel along the strip and {across:g} across (--mm-per-pixel)."
        )
