"""Copies runs in a form that may be published: python -m bench.records.publishing RESULTS DESTINATION"""

import shutil
from pathlib import Path

import typer

from bench.records.store import MATCHES, RECORD, VALIDATION_MATCHES, read_runs
from bench.scoring.table import MatchTable


def publish(results: Path, destination: Path) -> None:
    """Records and match tables only. Real labels are not ours to hand on, so they lose their places."""
    runs, damaged = read_runs(results)
    if damaged or not runs:
        raise typer.BadParameter(damaged[0].reason if damaged else f"{results} holds no runs.")
    for run in runs:
        target = destination / run.folder.resolve().relative_to(results.resolve())
        target.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(run.folder / RECORD, target / RECORD)
        for table in filter(Path.exists, (run.folder / MATCHES, run.folder / VALIDATION_MATCHES)):
            if run.record.task == "detection" and not run.record.dataset.simulated:
                MatchTable.load(table).without_places().save(target / table.name)
            else:
                shutil.copyfile(table, target / table.name)
    typer.echo(f"Runs copied to {destination}: {len(runs)}")


if __name__ == "__main__":
    typer.run(publish)
