"""What a sweep shows while it runs: live bars on a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from bench.records.schema import DataSummary, Record
from bench.records.store import LOG, Run
from bench.running.costs import Cost
from bench.running.forecast import Forecast, Timing
from bench.running.jobs import Job
from bench.running.worker.events import Event
from bench.tasks.registry import task_named

FIRST_LINE_SECONDS = 5.0
LINE_SECONDS = 30.0
MOST_BARS = 16
STEADY_SECONDS, ESTIMATE_DUE_SECONDS = 10.0, 40.0
"""How long a stage is timed for the estimate, and when its lack is reported."""


@dataclass
class JobProgress:
    """One job's stage, and its pace since that stage's first count."""

    event: Event
    first: Event
    since: float
    heard: float
    started: float
    next_line: float
    resumed_seconds: float = 0.0
    """What the steps of an earlier command would have taken."""

    @property
    def waits(self) -> bool:
        return self.event.stage.startswith("waiting")

    @property
    def pace(self) -> float | None:
        """Seconds for each count."""
        advanced = self.event.done - self.first.done
        return (self.heard - self.since) / advanced if advanced > 0 and self.event.total else None

    def seconds_left(self) -> float | None:
        return self.pace and self.pace * (self.event.total - self.event.done)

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
        self._kinds = {job.label: job.label.replace(f" seed {job.seed}", "") for job in jobs}
        self._forecast = Forecast({}, {})
        self._to_do: set[str] = set()
        self._estimated = False
        self._running: dict[str, JobProgress] = {}
        self._lock = threading.Lock()

    @contextmanager
    def shown(self) -> Iterator[None]:
        due = threading.Timer(ESTIMATE_DUE_SECONDS, self._print_estimate)
        due.start()
        # Drawing takes processor time from the job that is being timed, so it is done seldom.
        bars = Live(console=self._console, get_renderable=self._bars, refresh_per_second=2, transient=True)
        try:
            with bars if self._console.is_interactive else nullcontext():
                yield
        finally:
            due.cancel()

    def planned(self, costs: Mapping[str, Cost]) -> None:
        """Takes the expected cost of each job that is to be run, by its label."""
        with self._lock:
            self._forecast, self._to_do = Forecast(costs, self._kinds), set(costs)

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
            steady = self._measure(job, state)
            lines = []
            if not self._console.is_interactive and now >= state.next_line:
                state.next_line = now + LINE_SECONDS * (10 if state.waits else 1)
                lines = [f"{job.label}: {event.stage} {state.details()}".strip() + f" ({self._overall()})"]
        for line in lines:
            self._console.print(line, soft_wrap=True)
        if steady:
            self._print_estimate()

    def _measure(self, job: Job, state: JobProgress) -> bool:
        """Whether its training or testing has been timed for long enough to go by."""
        timing = self._forecast.timings.setdefault(job.label, Timing())
        if timing.start_up is None and state.event.total:
            timing.start_up = state.since - state.started
        stage, pace = state.event.stage, state.pace
        if pace and stage == "training":
            timing.training, state.resumed_seconds = pace * state.event.total, pace * state.first.done
        elif pace and stage.startswith("testing"):
            timing.prediction = pace
        else:
            return False
        return state.heard - state.since >= STEADY_SECONDS

    def finished(self, job: Job, run: Run, skipped: bool) -> None:
        with self._lock:
            self._done += 1
            place = f"[{self._done:>{len(str(self._total))}}/{self._total}]"
            if (state := self._running.pop(job.label, None)) and not skipped and not run.record.failure:
                self._forecast.timings[job.label].total = (
                    time.monotonic() - state.started + state.resumed_seconds
                )
            else:
                self._forecast.timings.pop(job.label, None)
            self._to_do.discard(job.label)
        row = Text(f"{place} {job.label:<{self._width}}  ")
        if failure := run.record.failure:
            row.append(f"failed: {failure.cause}", "red")
            row.append(f"\n{' ' * len(place)} Its log: {run.folder / LOG}" if failure.log else "")
        else:
            row.append(scores(run.record))
            row.append("  (finished earlier)" if skipped else "", "dim")
        self._console.print(row, soft_wrap=True)
        if self._forecast.is_measured:
            self._print_estimate()

    def _print_estimate(self) -> None:
        """One that is not yet measured is followed by one that is."""
        with self._lock:
            if self._estimated or not self._to_do:
                return
            self._estimated = measured = self._forecast.is_measured
            jobs, seconds = f"{len(self._to_do)} job{'s' * (len(self._to_do) != 1)}", self._seconds_left()
        if measured:
            line = f"Estimate: about {duration(seconds)} more for {jobs}, at the pace measured here."
        else:
            line = f"No estimate yet for {jobs}: nothing has been timed. One follows when the pace is known."
        self._console.print(line, soft_wrap=True)

    def _overall(self) -> str:
        text = f"{self._done} of {self._total} jobs done"
        seconds = self._seconds_left() if self._forecast.is_measured else 0
        return f"{text}, about {duration(seconds)} left in all" if seconds >= 1 else text

    def _seconds_left(self) -> float:
        now, lengths = time.monotonic(), self._forecast.lengths()
        active = {label: state for label, state in self._running.items() if not state.waits}
        ahead = [
            max(lengths[label] - (now - state.started) - state.resumed_seconds, state.seconds_left() or 0)
            for label, state in active.items()
        ]
        unstarted = sum(lengths[label] for label in self._to_do - active.keys())
        return max((sum(ahead) + unstarted) / max(min(self._slots, len(self._to_do)), 1), *ahead, 0)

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
    if record.screening:
        parts.append(f"screen passed {record.screening.area_passed:.0%} of the validation area")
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
