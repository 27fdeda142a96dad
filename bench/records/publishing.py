"""Copies runs in a form that may be published: python -m bench.records.publishing RESULTS DESTINATION"""

from pathlib import Path
from typing import Annotated

import typer

from bench.core.errors import BadInput
from bench.core.outputs import check_outside_data
from bench.records.scored_data import is_public
from bench.records.sharing import shareable
from bench.records.store import RECORD, Run, read_run, read_runs, write_record
from bench.tasks.registry import task_part


def publish(
    results: Path,
    destination: Path,
    images: Annotated[bool, typer.Option(help="Keep the names of your own images and coils.")] = False,
) -> None:
    """Records and tables only, without this machine's paths."""
    runs, damaged = read_runs(results)
    try:
        if damaged or not runs:
            raise BadInput(damaged[0].reason if damaged else f"{results} holds no runs.")
        check_outside_data(destination)
        targets = [_target(run, results, destination) for run in runs]
        for run, target in zip(runs, targets, strict=True):
            target.mkdir(parents=True, exist_ok=True)
            anonymous = not (images or is_public(run.record.dataset))
            for table in run.folder.glob("matches*.npz"):
                task_part(run.record.task, "publish")(run.record, table, target / table.name, anonymous)
            write_record(shareable(run.record, images), target)
    except BadInput as error:
        raise typer.BadParameter(str(error)) from None
    typer.echo(f"Runs copied to {destination}: {len(runs)}")


def _target(run: Run, results: Path, destination: Path) -> Path:
    run.check_links()
    if not run.folder.resolve().is_relative_to(results.resolve()):
        raise BadInput(f"{run.folder} is behind a link that leads out of {results}.")
    target = destination / run.folder.relative_to(results)
    if target.is_dir() and any(target.iterdir()):
        published = all(path.name == RECORD or path.suffix == ".npz" for path in target.iterdir())
        if (
            target.resolve() == run.folder.resolve()
            or not published
            or read_run(target).record.created != run.record.created
        ):
            raise BadInput(f"{target} exists, and is no published copy of this run.")
    return target


if __name__ == "__main__":
    typer.run(publish)
