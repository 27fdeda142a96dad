"""Runs jobs to their records: skips the finished, resumes the interrupted, and goes on after a failure."""

import errno
import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Protocol

from filelock import Timeout

from bench.core.errors import BadInput
from bench.records import store
from bench.records.store import Run
from bench.running.devices import LOCK_POLL_SECONDS, Device
from bench.running.events import Event, Listener, Stopped
from bench.running.failures import DISK_FULL
from bench.running.jobs import Job, Outcome, Outdated
from bench.running.process import run_in_process
from bench.running.settings import fetch
from bench.running.workspace import UNFINISHED, Workspace, copy_files, emptied, has_files


class Executor(Protocol):
    """Where jobs run."""

    device: str
    slots: int
    """How many jobs it takes at once."""

    def run(self, job: Job, workspace: Workspace, listen: Listener) -> Outcome: ...


class Observer(Protocol):
    """Called from several threads."""

    def progress(self, job: Job, event: Event) -> None: ...

    def finished(self, job: Job, run: Run, skipped: bool) -> None: ...


class ThisMachine:
    """Each device takes one job at a time."""

    def __init__(self, devices: Sequence[Device], patience: float) -> None:
        self.device = devices[0].kind
        self.slots = len(devices)
        self._patience = patience
        self._free: SimpleQueue[Device] = SimpleQueue()
        for device in devices:
            self._free.put(device)

    def run(self, job: Job, workspace: Workspace, listen: Listener) -> Outcome:
        device = self._free.get()
        try:
            return run_in_process(job, workspace, device, self._patience, listen)
        finally:
            self._free.put(device)


class Earlier:
    """What a results folder already holds of some jobs. A reference record stands in for none."""

    def __init__(self, results: Path) -> None:
        self._results = results
        self._runs: defaultdict[str, list[Run]] = defaultdict(list)
        """By training key."""
        for run in store.read_runs(results)[0]:
            if not run.reference:
                self._runs[run.record.job.partition("-")[0]].append(run)

    def may_hold(self, profile: str) -> bool:
        """Whether any job of this profile can be finished or under way."""
        finished = (run.record.profile == profile for runs in self._runs.values() for run in runs)
        return any(finished) or any(path.is_dir() for path in (self._results / UNFINISHED).glob("*"))

    def finished(self, job: Job) -> Run | None:
        whole = [run for run in self._of(job, "ok") if (run.folder / store.MATCHES).exists()]
        return whole[-1] if whole else None

    def failures(self, job: Job) -> list[Run]:
        return self._of(job, "failed")

    def weights(self, job: Job) -> Run | None:
        """A run that trained what this job would, and differs in its runtime."""
        return next(
            (run for run in self._runs[job.training_key] if has_files(run.folder / store.MODEL)), None
        )

    def action(self, job: Job) -> str:
        if self.finished(job):
            return "skip: finished"
        workspace = Workspace.under(self._results, job.training_key)
        if self.weights(job) or workspace.trained.exists():
            return "score: already trained"
        return "resume" if has_files(workspace.checkpoints) else "train"

    def _of(self, job: Job, status: str) -> list[Run]:
        runs = self._runs[job.training_key]
        return [run for run in runs if (run.record.job, run.record.status) == (job.key, status)]


class Sweep:
    def __init__(self, jobs: Sequence[Job], results: Path, executor: Executor, observer: Observer) -> None:
        self._jobs = jobs
        self._results = results
        self._executor = executor
        self._observer = observer
        self._waiting: deque[Job] = deque()
        self._runs: dict[str, Run] = {}
        self._stopping = threading.Event()

    def run(self) -> list[Run]:
        """The run of each job, in order. An interruption ends the workers before it is passed on."""
        self._prepare()
        with ThreadPoolExecutor(self._executor.slots) as pool:
            try:
                slots = [
                    pool.submit(self._serve) for _ in range(min(self._executor.slots, len(self._waiting)))
                ]
                for slot in wait(slots, return_when=FIRST_EXCEPTION).done:
                    slot.result()
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise self._disk_full() from None
                raise
            finally:
                self._stopping.set()
        return [self._runs[job.label] for job in self._jobs]

    def _prepare(self) -> None:
        earlier = Earlier(self._results)
        for job in self._jobs:
            # A kill just after the record was written leaves a workspace, which `_attempt` clears away.
            tidy = not Workspace.under(self._results, job.training_key).folder.exists()
            if tidy and (run := earlier.finished(job)):
                self._finish(job, run, skipped=True)
            else:
                self._waiting.append(job)
        for job in {job.card.name: job for job in self._waiting if not earlier.weights(job)}.values():
            fetch(job.card, job.settings)
        if self._waiting:
            (self._results / UNFINISHED).mkdir(parents=True, exist_ok=True)
            (self._results / UNFINISHED / ".gitignore").write_text("*\n")

    def _serve(self) -> None:
        with suppress(Stopped):
            while not self._stopping.is_set():
                try:
                    job = self._waiting.popleft()
                except IndexError:
                    return
                if not self._claim(job):
                    self._waiting.append(job)
                    self._observer.progress(job, Event("waiting for another command, which runs it"))
                    time.sleep(LOCK_POLL_SECONDS)

    def _claim(self, job: Job) -> bool:
        workspace = Workspace.under(self._results, job.training_key)
        lock = workspace.lock()
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return False
        try:
            self._attempt(job, workspace)
        except Outdated as outdated:
            self._waiting.appendleft(outdated.current)
        finally:
            lock.release()
        return True

    def _attempt(self, job: Job, workspace: Workspace) -> None:
        earlier = Earlier(self._results)  # Another command may have added to it.
        if run := earlier.finished(job):
            workspace.remove()
            self._finish(job, run, skipped=True)
            return
        if not workspace.trained.exists() and (donor := earlier.weights(job)):
            workspace.adopt(donor)

        def listen(event: Event | None) -> None:
            if self._stopping.is_set():
                raise Stopped
            if event:
                self._observer.progress(job, event)

        outcome = self._executor.run(job, workspace, listen)
        if outcome.cause == DISK_FULL:
            raise self._disk_full()
        run = self._write(job, workspace, outcome)
        for superseded in earlier.failures(job):
            store.remove_run(superseded)
        if outcome.failure:
            workspace.log.unlink(missing_ok=True)
        else:
            workspace.remove()
        self._finish(job, run, skipped=False)

    def _write(self, job: Job, workspace: Workspace, outcome: Outcome) -> Run:
        def fill(folder: Path) -> None:
            if outcome.log:
                (folder / store.LOG).write_text(outcome.log, encoding="utf-8")
            if not outcome.failure:
                copy_files(workspace.tables, folder)
                copy_files(workspace.model, folder / store.MODEL)

        return store.write_run(self._results, job.record(outcome), fill, emptied(workspace.folder / "drafts"))

    def _finish(self, job: Job, run: Run, skipped: bool) -> None:
        self._runs[job.label] = run
        self._observer.finished(job, run, skipped)

    def _disk_full(self) -> BadInput:
        return BadInput(
            f"The disk is full. The finished runs in {self._results} are unharmed. "
            "Free some space, then give the same command to go on."
        )
