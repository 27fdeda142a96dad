"""Runs jobs to their records: skips the finished, resumes the interrupted, and goes on after a failure."""

import errno
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path

from filelock import Timeout

from bench.core.errors import BadInput
from bench.records import store
from bench.records.schema import Record
from bench.records.store import Run
from bench.running.costs import cheapest_first, expected_costs
from bench.running.executors.devices import LOCK_POLL_SECONDS
from bench.running.executors.local import Executor
from bench.running.failures import DISK_FULL
from bench.running.jobs import Job, JobResult, Outdated
from bench.running.planning.settings import fetch
from bench.running.pooling import pooled_run
from bench.running.progress import SweepProgress
from bench.running.run_cache import RunCache
from bench.running.tensorboard_log import TensorBoardLog
from bench.running.worker.events import Event, Stopped
from bench.running.workspace import UNFINISHED, Workspace, copy_files, emptied
from bench.tasks.registry import task_named

SAME_SCORE = 5e-4
"""Too small a difference for a report to show."""


class Sweep:
    def __init__(
        self, jobs: Sequence[Job], results: Path, executor: Executor, observer: SweepProgress
    ) -> None:
        self._jobs = jobs
        self._results = results
        self._executor = executor
        self._observer = observer
        self._waiting: deque[Job] = deque()
        self._runs: dict[str, Run] = {}
        self._folds: dict[str, dict[int, Run]] = {}
        self._pooling = threading.Lock()
        self._stopping = threading.Event()

    def run(self) -> list[Run]:
        """The run of each job in order, with folds pooled. An interruption ends the workers first."""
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
        return [self._runs[label] for label in dict.fromkeys(job.pool_label for job in self._jobs)]

    def _prepare(self) -> None:
        cache = RunCache(self._results)
        for job in self._jobs:
            # A kill just after the record was written leaves a workspace, which `_attempt` clears away.
            tidy = not Workspace.under(self._results, job.training_key).folder.exists()
            if tidy and (run := cache.finished(job)):
                self._finish(job, run, cache, skipped=True)
            else:
                self._waiting.append(job)
        untrained = {job.label: job for job in self._waiting if not cache.weights(job)}
        for job in {job.recipe.hash: job for job in untrained.values()}.values():
            fetch(job.card, job.settings)  # It also refuses, so each point of a grid needs it.
        costs = expected_costs(self._waiting, cache.own, untrained)
        self._waiting = deque(cheapest_first(self._waiting, costs))
        self._observer.planned(costs)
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
                workspace = Workspace.under(self._results, job.training_key)
                try:
                    with workspace.lock().acquire(blocking=False):
                        self._attempt(job, workspace)
                except Outdated as outdated:
                    self._waiting.appendleft(outdated.current)
                except Timeout:
                    self._waiting.append(job)
                    self._observer.progress(job, Event("waiting for another command, which runs it"))
                    time.sleep(LOCK_POLL_SECONDS)

    def _attempt(self, job: Job, workspace: Workspace) -> None:
        cache = RunCache(self._results)  # Another command may have added to it.
        if run := cache.finished(job):
            workspace.remove()
            self._finish(job, run, cache, skipped=True)
            return
        if not workspace.read_trained() and (donor := cache.weights(job)):
            workspace.adopt(donor)
        if any(run.record.corruptions for run in cache.attempts(job)):
            job = job.model_copy(update={"robustness": True})  # The damaged run that it replaces had them.

        def listen(event: Event | None) -> None:
            if self._stopping.is_set():
                raise Stopped
            if event:
                self._observer.progress(job, event)
                log.add(event.scalars)

        with closing(TensorBoardLog(self._results, job)) as log:
            outcome = self._executor.run(job, workspace, listen)
        if outcome.cause == DISK_FULL:
            raise self._disk_full()
        whole = cache.whole(job)
        run = self._write(job, workspace, outcome, whole)
        for superseded in cache.attempts(job):
            if superseded.record.failure or not (outcome.failure or superseded in whole):
                store.remove_run(superseded)
        if outcome.failure:
            workspace.log.unlink(missing_ok=True)
        else:
            workspace.remove()
        self._finish(job, run, cache, skipped=False)

    def _write(self, job: Job, workspace: Workspace, outcome: JobResult, whole: Sequence[Run]) -> Run:
        """A run that lacked only `--robustness` keeps its folder and its times, if it still scores alike."""
        record = job.record(outcome)
        if whole and not outcome.failure and _score_alike(whole[0].record, record):
            return store.add_evaluations(whole[0], record, workspace.tables)

        def fill(folder: Path) -> None:
            if outcome.log:
                (folder / store.LOG).write_text(outcome.log, encoding="utf-8")
            if not outcome.failure:
                copy_files(workspace.tables, folder)
                copy_files(workspace.model, folder / store.MODEL)

        return store.write_run(self._results, record, fill, emptied(workspace.folder / "drafts"))

    def _finish(self, job: Job, run: Run, cache: RunCache, skipped: bool) -> None:
        for attempt in cache.attempts(job) if skipped else ():
            if attempt.record.failure:  # Under `--robustness`, which this command does not ask for.
                store.remove_run(attempt)
        self._observer.finished(job, run, skipped)
        if job.fold:
            with self._pooling:
                folds = self._folds.setdefault(job.pool_label, {})
                folds[job.fold] = run
                if len(folds) < job.folds:
                    return
                run = pooled_run([folds[number] for number in sorted(folds)], self._results, cache.own)
        self._runs[job.pool_label] = store.mark_requested(run, [*cache.own, *list(self._runs.values())])

    def _disk_full(self) -> BadInput:
        return BadInput(
            f"The disk is full. The finished runs in {self._results} are unharmed. "
            "Free some space, then give the same command to go on."
        )


def _score_alike(earlier: Record, later: Record) -> bool:
    """Otherwise a loss under a corruption would be partly the other runtime's or machine's."""
    headline = task_named(later.task).headline
    close = abs(earlier.metrics[headline] - later.metrics[headline]) < SAME_SCORE
    return close and str(earlier.runtime) == str(later.runtime)
