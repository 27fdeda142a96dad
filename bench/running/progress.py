"""What a sweep shows while it runs: live bars on a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from bench.records.schema import DataSummary, Record
from bench.records.store import LOG, Run
from bench.running.jobs import Job
from bench.running.worker.events import Event
from bench.tasks.registry import task_named

FIRST_LINE_SECONDS = 5.0
LINE_SECONDS = 30.0
MOST_BARS = 16


@dataclass
class JobProgress:
    """One job's stage, and its pace since that stage's first count."""

    event: Event
    first: Event
    since: float
    heard: float
    started: float
    next_line: float

    @property
    def waits(self) -> bool:
        return self.event.stage.startswith("waiting")

    def seconds_left(self) -> float | None:
        advanced = self.event.done - self.first.done
        if advanced <= 0 or not self.event.total:
            return None
        return (self.event.total - self.event.done) * (self.heard - self.since) / advanced

    def details(self) -> str:
        event, left = self.event, self.seconds_left()
        parts = [f"{event.done}/{event.total}"] if event.total else []
        parts += [f"loss {event.loss:.3g}"] if event.loss is not None else []
        parts += [f"{duration(left)} left"] if left is not None else []
        return ", ".join(parts)


class SweepProgress:
    """Called from several threads."""

    def __init__(self, jobs: Sequence[Job], slots: int, console: Console) -> None:
        self._console = console
        self._total = len(jobs)
        self._slots = slots
        self._width = max(len(job.label) for job in jobs)
        self._done = 0
        self._durations: list[float] = []
        self._running: dict[str, JobProgress] = {}
        self._lock = threading.Lock()

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not self._console.is_interactive:
            yield
            return
        # Drawing takes processor time from the job that is being timed, so it is done seldom.
        with Live(console=self._console, get_renderable=self._bars, refresh_per_second=2, transient=True):
            yield

    def progress(self, job: Job, event: Event) -> None:
        now = time.monotonic()
        with self._lock:
            state = self._running.get(job.label)
            if state is None or state.waits != event.stage.startswith("waiting"):
                state = self._running[job.label] = JobProgress(event, event, now, now, now, now)
            elif (event.stage, event.total) != (
                state.event.stage,
                state.event.total,
            ) or event.done < state.event.done:
                state.first, state.since = event, now
                state.next_line = min(state.next_line, now + FIRST_LINE_SECONDS)
            state.event, state.heard = event, now
            if self._console.is_interactive or now < state.next_line:
                return
            state.next_line = now + LINE_SECONDS * (10 if state.waits else 1)
            line = f"{job.label}: {event.stage} {state.details()}".strip() + f" ({self._overall()})"
        self._console.print(line, soft_wrap=True)

    def finished(self, job: Job, run: Run, skipped: bool) -> None:
        with self._lock:
            self._done += 1
            place = f"[{self._done:>{len(str(self._total))}}/{self._total}]"
            if (state := self._running.pop(job.label, None)) and not skipped and not run.record.failure:
                self._durations.append(time.monotonic() - state.started)
        row = Text(f"{place} {job.label:<{self._width}}  ")
        if failure := run.record.failure:
            row.append(f"failed: {failure.cause}", "red")
            row.append(f"\n{' ' * len(place)} Its log: {run.folder / LOG}" if failure.log else "")
        else:
            row.append(scores(run.record))
            row.append("  (finished earlier)" if skipped else "", "dim")
        self._console.print(row, soft_wrap=True)

    def _overall(self) -> str:
        """Jobs yet to start are taken to last as long as those so far."""
        now = time.monotonic()
        active = [state for state in self._running.values() if not state.waits]
        spent = [now - state.started for state in active]
        left = [state.seconds_left() for state in active]
        # Until a job has ended, only training says how long one takes: the later stages are short.
        lengths = self._durations or [
            sofar + rest
            for state, sofar, rest in zip(active, spent, left, strict=True)
            if rest is not None and state.event.stage == "training"
        ]
        text = f"{self._done} of {self._total} jobs done"
        if not lengths:
            return text
        usual = fmean(lengths)
        ahead = [max(usual - sofar, rest or 0) for sofar, rest in zip(spent, left, strict=True)]
        unstarted = self._total - self._done - len(active)
        at_once = min(self._slots, max(1, len(active)))
        seconds = max((sum(ahead) + unstarted * usual) / at_once, *ahead, 0)
        return f"{text}, about {duration(seconds)} left in all" if seconds >= 1 else text

    def _bars(self) -> RenderableType:
        table = Table.grid(padding=(0, 1))
        with self._lock:
            for label, state in sorted(self._running.items(), key=lambda item: item[1].waits)[:MOST_BARS]:
                bar = ProgressBar(state.event.total, state.event.done, width=20) if state.event.total else ""
                table.add_row(Text(label), state.event.stage, bar, state.details())
            return Group(table, Text(self._overall(), "dim"))


def heading(jobs: Sequence[Job]) -> str:
    job = jobs[0]
    count = f"{len(jobs)} job{'s' * (len(jobs) != 1)}"
    lines = [f"Suite {job.suite.name}, profile {job.profile}: {count} on {job.device}", _data(job.dataset)]
    if job.folds:
        lines.append(
            f"In {job.folds} folds, each image is tested once. The other counts are the first fold's."
        )
    smoke = "Smoke models take a few steps, to prove that everything runs. Their scores mean nothing."
    return "\n".join(filter(None, [*lines, job.dataset.note, smoke * (job.profile == "smoke")]))


def scores(record: Record) -> str:
    task = task_named(record.task)
    name, key = task.score_name(task.headline), task.headline
    parts = [
        f"{name} {100 * record.metrics[key]:5.1f}" + (" (simulated data)" if record.dataset.simulated else "")
    ]
    if record.latency_ms:
        runtime = record.runtime
        used = f" on {runtime}" if runtime and runtime.name != "adapter" else ""
        parts.append(f"{record.latency_ms.p50:7.1f} ms{used}")
    if record.train_seconds is not None:
        parts.append(f"trained in {duration(record.train_seconds)}")
    return "  ".join(parts)


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes:02} min"
    return f"{minutes} min {seconds:02} s" if minutes else f"{seconds} s"


def _data(data: DataSummary) -> str:
    counts = ", ".join(f"{count:,} {split}" for split, count in data.counts.items())
    return f"Data: {data.name}{', SIMULATED' if data.simulated else ''}" + (f" ({counts})" if counts else "")
