"""A row: the seeds of one model, with one recipe and runtime, on whichever machines they ran."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, TypeVar

from bench.core.errors import BadInput, unknown
from bench.leaderboard import statistics
from bench.leaderboard.statistics import Comparison, Estimate, Interval
from bench.records.schema import VALIDATION, Evaluation, Hardware, Record
from bench.records.store import Damaged, Run, requested
from bench.scoring.bootstrap import Scores
from bench.tasks.registry import Task, task_named, task_part

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Row:
    """`part` is a class, or for strips a test set. Without one, methods give the headline."""

    runs: tuple[Run, ...]
    """One for each seed, by seed. All are ok, or all failed."""
    timings: tuple[Run, ...]
    """The same runs and, for its latency, each seed's run on any other machine."""
    _scores: dict[str, list[Scores]] = field(default_factory=dict, repr=False)

    @property
    def newest(self) -> Run:
        return max(self.runs, key=requested)

    @property
    def record(self) -> Record:
        """The newest run's, for what the seeds share."""
        return self.newest.record

    @property
    def ok(self) -> bool:
        return self.runs[0].record.status == "ok"

    @property
    def reference(self) -> bool:
        return self.runs[0].reference

    @property
    def precedence(self) -> tuple[bool, bool, bool, float]:
        """Of a model's rows the highest speaks for it: trained here as its card says, then the newest."""
        record = self.record
        chosen_runtime = _requested_runtime(record) not in (None, "auto")
        return not record.overrides, not record.imported, not chosen_runtime, requested(self.newest)

    def made_like(self, other: "Row") -> bool:
        """Of one origin, with the same `--set` and `--runtime`, so that only the model sets them apart."""
        first, second = (
            (row.reference, row.record.imported, row.record.overrides, _requested_runtime(row.record))
            for row in (self, other)
        )
        return first == second

    @property
    def seeds(self) -> list[int]:
        return [run.record.seed for run in self.runs]

    @property
    def task(self) -> Task:
        return task_named(self.runs[0].record.task)

    @property
    def headline(self) -> str:
        return self.task.headline

    @property
    def headline_part(self) -> str | None:
        return self.task.headline_part(self.record.metrics)

    @property
    def validation(self) -> float | None:
        """The headline on the validation split."""
        return self.mean(lambda one: one.evaluations.get(VALIDATION, Evaluation()).metrics.get(self.headline))

    @property
    def machines(self) -> list[Hardware]:
        """Those that timed it, from the one with most seeds down."""
        timed = [run.record.hardware for run in self.timings if run.record.latency_ms]
        return [hardware for hardware, _ in Counter(filter(None, timed)).most_common()]

    @property
    def parts(self) -> list[str]:
        """Those that have a score."""
        return [part for part in self._bootstrapped()[0] if part is not None] if self.ok else []

    def mean(self, read: Callable[[Record], float | None], machine: Hardware | None = None) -> float | None:
        """Of any figure in the records, over the seeds that have it: all, or those on one machine."""
        runs = [run for run in self.timings if run.record.hardware == machine] if machine else self.runs
        values = [value for run in runs if (value := read(run.record)) is not None]
        return fmean(values) if values else None

    def latency(self, machine: Hardware | None, percentile: str = "p50") -> float | None:
        return self.mean(lambda record: getattr(record.latency_ms, percentile, None), machine)

    def estimate(self, part: str | None = None, metric: str | None = None) -> Estimate:
        if part is not None and part not in self.parts:
            raise unknown(self.task.part_kind, part, self.parts)
        return Estimate([scores[part] for scores in self._bootstrapped(metric)])

    def interval(self, part: str | None = None, metric: str | None = None) -> Interval:
        return statistics.interval(self.estimate(part, metric))

    def compare(self, other: "Row", part: str | None = None, metric: str | None = None) -> Comparison:
        """This row minus the other."""
        if self.record.protocol != other.record.protocol:
            raise ValueError("rows of different protocols can't be paired")
        # Variants may aim at different parts, and only scores on one part can be paired.
        part = part or self.headline_part
        return statistics.compare(self.estimate(part, metric), other.estimate(part, metric))

    def _bootstrapped(self, metric: str | None = None) -> list[Scores]:
        metric = metric or self.headline
        if metric not in self._scores:
            self._scores[metric] = [_bootstrap(run, metric) for run in self.runs]
        return self._scores[metric]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _bootstrap(run: Run, metric: str) -> Scores:
    return task_part(run.record.task, "bootstrap")(run.table(), metric)


def recipe_key(run: Run) -> tuple[Any, ...]:
    """Equal for runs that differ in nothing that the user chose but seed, runtime and machine."""
    record = run.record
    board = (record.suite, record.protocol.hash, record.profile)
    overrides = json.dumps(record.overrides, sort_keys=True)
    return (*board, record.model, record.variant, record.recipe, overrides, record.imported, run.reference)


def seed_sets(runs: Iterable[Run]) -> list[list[Run]]:
    """The runs of each row. Of a seed's runs on a machine the newest counts, and a success ends a failure."""
    sets = []
    for attempts in grouped(sorted(runs, key=requested), recipe_key):
        last = {run.record.seed: run for run in attempts}
        standing = [run for run in attempts if run.record.status == "ok" or last[run.record.seed] is run]
        for alike in grouped(standing, lambda run: (run.record.status, _requested_runtime(run.record))):
            sets.append(list({(run.record.seed, run.record.hardware): run for run in alike}.values()))
    return sets


def build_rows(runs: Iterable[Run]) -> tuple[list[Row], list[Damaged]]:
    """A run whose match table can't be read is left out, and named."""
    rows, damaged = [], []
    for seeds in seed_sets(runs):
        by_seed = {run.record.seed: run for run in sorted(seeds, key=requested)}
        newest = tuple(by_seed[seed] for seed in sorted(by_seed))
        if seeds[0].record.status != "ok":
            rows.append(Row(newest, ()))
            continue
        headline, readable = task_named(seeds[0].record.task).headline, {}
        for run in newest:
            try:
                readable[run] = _bootstrap(run, headline)
            except BadInput as error:
                damaged.append(Damaged(run.folder, str(error)))
        if readable:
            rows.append(Row(tuple(readable), tuple(seeds), {headline: list(readable.values())}))
    return rows, damaged


def whole_row(seeds: Sequence[Run]) -> Row:
    """Of one of the `seed_sets`, for a verdict that must not rest on fewer seeds than were run."""
    rows, damaged = build_rows(seeds)
    if damaged:
        raise BadInput(damaged[0].reason)
    return rows[0]


def _requested_runtime(record: Record) -> str | None:
    """`auto` may settle on another precision for one seed, which is still a seed of the same row."""
    return record.runtime.requested if record.runtime else None
