"""The driver's side of a worker process: start it, listen to it, and end it."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from bench.core.errors import BadInput
from bench.core.folders import PACKAGE
from bench.running.devices import Device, reserve
from bench.running.events import Event, Listener
from bench.running.failures import DISK_FULL, cause_of_exit, without_paths
from bench.running.guard import SHOW_STACK
from bench.running.jobs import Job, Outcome
from bench.running.workspace import Workspace

PATIENCE_SECONDS = 600.0
POLL_SECONDS = 0.05
BUSY_PATIENCE = 3
SLOWDOWN = 20
"""A busy worker hangs once one step outlasts these multiples of the patience and of its longest step."""
BUSY_SHARE = 0.02
LOG_BYTES = 200_000
FULL_BELOW_BYTES = 1_000_000


def run_in_process(
    job: Job, workspace: Workspace, device: Device, patience: float, listen: Listener
) -> Outcome:
    """Leaves the model and the tables in the workspace."""
    with reserve(device, lambda: listen(Event(f"waiting for {device.name}"))):
        try:
            job.check_source()
        except BadInput as error:
            return Outcome(cause=without_paths(str(error)))
        workspace.folder.mkdir(parents=True, exist_ok=True)
        workspace.outcome.unlink(missing_ok=True)
        workspace.job.write_text(job.model_dump_json(by_alias=True), encoding="utf-8")
        listen(Event("loading"))
        with _started(job, workspace, device) as (process, events):
            cause = _follow(process, events, Watch(process.pid, patience), listen)
    log = _end_of_log(workspace)
    if workspace.outcome.exists():
        return Outcome.model_validate_json(workspace.outcome.read_bytes()).model_copy(update={"log": log})
    if shutil.disk_usage(workspace.folder).free < FULL_BELOW_BYTES:
        cause = DISK_FULL
    return Outcome(cause=without_paths(cause), log=log)


class Watch:
    """Tells a worker that hangs from one that is slow."""

    def __init__(self, pid: int, patience: float) -> None:
        self._process = psutil.Process(pid)
        self._patience = patience
        self._last = Event("")
        self._longest_step: float | None = None
        self._heard = self._checked = time.monotonic()
        self._used: float | None = None

    def hear(self, event: Event) -> None:
        now = time.monotonic()
        if (
            event.stage == self._last.stage
            and self._last.total
            and self._last.done < event.done < event.total
        ):
            self._longest_step = max(self._longest_step or 0, now - self._heard)
        else:
            self._longest_step = None
        self._last, self._heard, self._checked, self._used = event, now, now, None

    def hangs(self) -> bool:
        """An adapter need not report, so silence alone proves nothing while the processor is in use."""
        now = time.monotonic()
        longest, silence = self._longest_step, now - self._heard
        if longest is not None and silence > max(BUSY_PATIENCE * self._patience, SLOWDOWN * longest):
            return True
        if now - self._checked < self._patience / 2:
            return False
        used = self._processor_seconds()
        idle = self._used is not None and abs(used - self._used) < BUSY_SHARE * (now - self._checked)
        self._checked, self._used = now, used
        return idle

    def complaint(self) -> str:
        silence = time.monotonic() - self._heard
        return f"The worker hung while {self._last.stage}: no progress for {silence:.0f} s (see --patience)."

    def _processor_seconds(self) -> float:
        seconds = 0.0
        for process in self._process.children(recursive=True):
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
        return seconds


@contextmanager
def _started(job: Job, workspace: Workspace, device: Device) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """The worker gets a session of its own, so that it and all that it starts can be ended together."""
    events, their_end = os.pipe()
    # It imports what we would, also where a notebook has changed `sys.path`.
    search = os.pathsep.join([*(place or str(job.directory) for place in sys.path), str(PACKAGE.parent)])
    try:
        with workspace.log.open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "bench.running.guard", workspace.folder, str(their_end)],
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


def _follow(process: subprocess.Popen[bytes], events: int, watch: Watch, listen: Listener) -> str:
    """Returns once the worker has ended or hangs, with what to blame if it has left no result."""
    cause, pending = None, b""
    while True:
        ended = process.poll() is not None
        if select.select([events], [], [], 0 if ended else POLL_SECONDS)[0]:
            *lines, pending = (pending + os.read(events, 2**16)).split(b"\n")
            for message in map(json.loads, lines):
                if isinstance(message, dict):
                    cause = message["cause"]
                else:
                    watch.hear(Event(*message))
                    listen(Event(*message))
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
