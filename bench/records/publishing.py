"""Copies runs in a form that may be published: python -m bench.records.publishing RESULTS DESTINATION"""

import shutil
from pathlib import Path

import typer

from bench.records.store import RECORD, read_runs
from bench.tasks.registry import task_part


def publish(results: Path, destination: Path) -> None:
    """Records and match tables only."""
    runs, damaged = read_runs(results)
    if damaged or not runs:
        raise typer.BadParameter(damaged[0].reason if damaged else f"{results} holds no runs.")
    for run in runs:
        target = destination / run.folder.resolve().relative_to(results.resolve())
        target.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(run.folder / RECORD, target / RECORD)
        for table in run.folder.glob("matches*.npz"):
            task_part(run.record.task, "publish")(run.record, table, target / table.name)
    typer.echo(f"Runs copied to {destination}: {len(runs)}")


if __name__ == "__main__":
    typer.run(publish)
