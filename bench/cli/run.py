"""`bench run`."""

import shlex
import signal
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli.errors import FAILED
from bench.cli.output import console, plain_table
from bench.core.assignments import listed_names
from bench.running.executors import PATIENCE_SECONDS
from bench.running.worker.signals import SIGNALLED

if TYPE_CHECKING:
    from bench.records.store import Run
    from bench.running.jobs import Job


def run(
    suite: Annotated[str, typer.Option(metavar="NAME|FILE", help="See `bench list suites`.")],
    models: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="`all`, or see `bench list models`. [default: the suite's]"),
    ] = None,
    profile: Annotated[str, typer.Option(metavar="P", help="smoke, quick, standard or paper.")] = "quick",
    seeds: Annotated[str, typer.Option(metavar="0,1,2", help="A list, or a range such as 0-4.")] = "0",
    data: Annotated[str | None, typer.Option(metavar="PATH", help="Your own data set.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")] = Path("results"),
    device: Annotated[
        str, typer.Option(metavar="D", help="auto, cpu, cuda (every GPU), or a list such as cuda:0,cuda:2.")
    ] = "auto",
    runtime: Annotated[
        str, typer.Option(metavar="R", help="auto, torch, openvino, openvino-int8, onnx or cuda-graph.")
    ] = "auto",
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, or one model's: MODEL.KEY=VALUE."),
    ] = None,
    grid: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,C", help="Run every combination of these settings.")
    ] = None,
    train_share: Annotated[
        str, typer.Option(metavar="0.1,0.3", help="Train on these shares of the training images.")
    ] = "1",
    robustness: Annotated[
        bool, typer.Option("--robustness", help="Score again under blur, noise, poor light and stretch.")
    ] = False,
    folds: Annotated[
        int | None, typer.Option(metavar="K", help="Cross-validate: test every image once, in K folds.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on a Ray cluster; `local` starts one.")
    ] = None,
    patience: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, help="Fail a job that hangs for this long.")
    ] = PATIENCE_SECONDS,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the jobs, and run none.")] = False,
) -> None:
    """Train, time and score models on a suite.

    The same command, given again, skips finished jobs and resumes interrupted ones.
    """
    from bench.core.assignments import parse_assignments, parse_grid
    from bench.running.launch import launch, preview
    from bench.running.planning.plan import RunRequest, parse_seeds, parse_train_shares

    names = listed_names(models)
    request = RunRequest(
        suite,
        names,
        profile,
        parse_seeds(seeds),
        data,
        runtime,
        parse_assignments(assignments or ()),
        parse_grid(grid or ()),
        parse_train_shares(train_share),
        robustness=robustness,
        folds=folds,
    )
    out = out.expanduser()
    if dry_run:
        _list_jobs(preview(request, out, device, ray))
        return
    usual = signal.signal(signal.SIGTERM, _interrupt)
    try:
        runs = launch(request, out, console(stderr=True), device, ray, patience)
    except KeyboardInterrupt as interruption:
        typer.echo("Stopped. Finished jobs are kept; give the same command to go on.", err=True)
        raise typer.Exit(SIGNALLED + (interruption.args or [signal.SIGINT])[0]) from None
    finally:
        signal.signal(signal.SIGTERM, usual)
    _close(runs, out)


def _interrupt(number: int, _: FrameType | None) -> None:
    raise KeyboardInterrupt(number)


def _list_jobs(jobs: list[tuple[Job, str]]) -> None:
    from bench.running.progress import heading

    table = plain_table(["job", "steps", "from the data", "changed by --set", "would"])
    for job, action in jobs:
        derived, changes = (
            ", ".join(f"{key}={value}" for key, value in values.items())
            for values in (job.settings.derived, job.settings.overrides)
        )
        table.add_row(job.label, str(job.settings.recorded.get("steps", "")), derived, changes, action)
    shown = console()
    shown.print(heading([job for job, _ in jobs]), end="\n\n", soft_wrap=True)
    shown.print(table)


def _close(runs: list[Run], out: Path) -> None:
    from bench.reporting.terminal import print_boards

    shown = console()
    shown.print()
    print_boards(runs, shown)
    failed = sum(run.record.status == "failed" for run in runs)
    if failed:
        shown.print(f"{failed} of {len(runs)} jobs failed. The same command tries them again.", style="red")
    if failed < len(runs):
        where = [] if out == Path("results") else ["--results", str(out)]
        shown.print(f"Next: {shlex.join(['bench', 'report', *where, '--html'])}", soft_wrap=True)
    if failed:
        raise typer.Exit(FAILED)
