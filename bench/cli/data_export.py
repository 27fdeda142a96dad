"""`bench data export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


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
