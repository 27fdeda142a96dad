"""The driver's side of a worker process: start it, listen to it, and end it."""

import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bench.core.errors import BadInput
from bench.core.folders import PACKAGE
from bench.core.privacy import without_paths
from bench.running.executors.devices import Device, reserve
from bench.running.executors.hang_watch import HangWatch
from bench.running.failures import DISK_FULL, cause_of_exit
from bench.running.jobs import Job, JobResult
from bench.running.worker.events import Event, Listener, received
from bench.running.worker.signals import SHOW_STACK
from bench.running.workspace import Workspace

POLL_SECONDS = 0.05
LOG_BYTES = 200_000
FULL_BELOW_BYTES = 1_000_000


def run_in_process(
    job: Job, workspace: Workspace, device: Device, patience: float, listen: Listener
) -> JobResult:
    """Leaves the model and the tables in the workspace."""
    with reserve(device, lambda: listen(Event(f"waiting for {device.name}"))):
        try:
            job.check_source()
        except BadInput as error:
            return JobResult(cause=without_paths(str(error)))
        workspace.folder.mkdir(parents=True, exist_ok=True)
        workspace.outcome.unlink(missing_ok=True)
        workspace.job.write_text(job.model_dump_json(by_alias=True), encoding="utf-8")
        listen(Event("loading"))
        with _started(job, workspace, device) as (process, events):
            cause = _follow(process, events, HangWatch(process.pid, patience), listen)
    log = _end_of_log(workspace)
    if workspace.outcome.exists():
        return JobResult.model_validate_json(workspace.outcome.read_bytes()).model_copy(update={"log": log})
    if shutil.disk_usage(workspace.folder).free < FULL_BELOW_BYTES:
        cause = DISK_FULL
    return JobResult(cause=without_paths(cause), log=log)


@contextmanager
def _started(job: Job, workspace: Workspace, device: Device) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """The worker gets a session of its own, so that it and all that it starts can be ended together."""
    events, their_end = os.pipe()
    # It imports what we would, also where a notebook has changed `sys.path`.
    search = os.pathsep.join([*(place or str(job.directory) for place in sys.path), str(PACKAGE.parent)])
    try:
        with workspace.log.open("ab") as log:
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-u",
                    "-m",
                    "bench.running.worker.guard",
                    workspace.folder,
                    str(their_end),
                ],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[their_end],
                cwd=job.directory if job.directory.is_dir() else None,
                env={**os.environ, **device.environment, "PYTHONPATH": search, "PYTHONHASHSEED": "0"},
                start_new_session=True,
            )
        with process:
            try:
                yield process, events
            finally:
                _signal(process, signal.SIGKILL)
    finally:
        os.close(events)
        os.close(their_end)


def _follow(process: subprocess.Popen[bytes], events: int, watch: HangWatch, listen: Listener) -> str:
    """Returns once the worker has ended or hangs, with what to blame if it has left no result."""
    cause, pending = None, b""
    while True:
        ended = process.poll() is not None
        if select.select([events], [], [], 0 if ended else POLL_SECONDS)[0]:
            *lines, pending = (pending + os.read(events, 2**16)).split(b"\n")
            for message in map(received, lines):
                if isinstance(message, Event):
                    watch.hear(message)
                    listen(message)
                else:
                    cause = message
        elif ended:
            return cause or cause_of_exit(process.returncode)
        elif watch.hangs():
            _signal(process, SHOW_STACK)
            time.sleep(10 * POLL_SECONDS)
            return watch.complaint()
        else:
            listen(None)


def _signal(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def _end_of_log(workspace: Workspace) -> str:
    with workspace.log.open("rb") as log:
        log.seek(max(0, workspace.log.stat().st_size - LOG_BYTES))
        return without_paths(log.read().decode(errors="replace"))
