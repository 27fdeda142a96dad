"""A whole `bench run`, for the command line and the Python API alike."""

from contextlib import AbstractContextManager, nullcontext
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
    request: RunRequest, results: Path, console: Console, device: str, ray: str | None, patience: float
) -> list[Run]:
    check_destination(results)
    check_results_outside(results, request.data or suite_card(request.suite).dataset)
    with _executor(request, device, ray, patience) as executor:
        jobs = plan(request, executor.device)
        remember_place(jobs[0].protocol.data, request.data or jobs[0].suite.dataset)
        console.print(heading(jobs), soft_wrap=True)
        progress = SweepProgress(jobs, executor.slots, console)
        with progress.shown():
            return Sweep(jobs, results, executor, progress).run()


def preview(request: RunRequest, results: Path, device: str, ray: str | None) -> list[tuple[Job, str]]:
    """The jobs, and what would be done for each. It trains, downloads and records nothing."""
    with _executor(request, device, None if ray == "local" else ray, PATIENCE_SECONDS) as executor:
        cache = RunCache(results)
        held = cache.may_hold(request.profile)
        jobs = plan(request, executor.device, dry=True, outline=not held)
        return [(job, cache.action(job)) for job in jobs]


def _executor(
    request: RunRequest, device: str, ray: str | None, patience: float
) -> AbstractContextManager[Executor]:
    if device == "auto":
        device = DEVICE_OF_RUNTIME.get(request.runtime, device)
    if ray is None:
        return nullcontext(ThisMachine(find_devices(device), patience))
    from bench.running.executors.ray_cluster import connect

    return connect(ray, device, patience)
