"""A whole `bench run`, for the command line and the Python API alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

from bench.cards.suites import suite_card
from bench.records.scored_data import check_results_outside, remember_place
from bench.records.store import Run, check_destination
from bench.running.executors import PATIENCE_SECONDS
from bench.running.executors.devices import find_devices
from bench.running.executors.local import Executor, ThisMachine
from bench.running.jobs import Job
from bench.running.planning.plan import RunRequest, plan
from bench.running.progress import SweepProgress, heading
from bench.running.run_cache import RunCache
from bench.running.sweep import Sweep
from bench.runtimes.names import DEVICE_OF_RUNTIME


def launch(
    request: RunRequest,
    results: Path,
    console: Console,
    device: str = "auto",
    ray: str | None = None,
    patience: float = PATIENCE_SECONDS,
) -> list[Run]:
    check_destination(results)
    check_results_outside(results, request.data or suite_card(request.suite).dataset)
    with _executor(_narrowed(device, request), ray, patience) as executor:
        jobs = plan(request, executor.device)
        remember_place(jobs[0].protocol.data, request.data or jobs[0].suite.dataset)
        console.print(heading(jobs), soft_wrap=True)
        progress = SweepProgress(jobs, executor.slots, console)
        with progress.shown():
            return Sweep(jobs, results, executor, progress).run()


def preview(
    request: RunRequest, results: Path, device: str = "auto", ray: str | None = None
) -> list[tuple[Job, str]]:
    """The jobs, and what would be done for each. It trains, downloads and records nothing."""
    with _executor(_narrowed(device, request), None if ray == "local" else ray, PATIENCE_SECONDS) as executor:
        cache = RunCache(results)
        held = cache.may_hold(request.profile)
        jobs = plan(request, executor.device, dry=True, outline=not held)
        return [(job, cache.action(job)) for job in jobs]


def _narrowed(device: str, request: RunRequest) -> str:
    return DEVICE_OF_RUNTIME.get(request.runtime, device) if device == "auto" else device


@contextmanager
def _executor(device: str, ray: str | None, patience: float) -> Iterator[Executor]:
    if ray is None:
        yield ThisMachine(find_devices(device), patience)
        return
    from bench.running.executors.ray_cluster import connect

    with connect(ray, device, patience) as cluster:
        yield cluster
