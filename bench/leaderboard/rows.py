"""A row: the seeds of one model, with one recipe and runtime, on whichever machines they ran."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from statistics import fmean
from typing import Any, NamedTuple

from bench.core.errors import BadInput, unknown
from bench.core.forking import run_jobs
from bench.core.hashing import hash_value
from bench.leaderboard import statistics
from bench.leaderboard.statistics import NO_TRAINING, Comparison, Estimate, Interval, SeedNoise, pooled_noise
from bench.records.schema import VALIDATION, Evaluation, Hardware, Record, Runtime
from bench.records.store import Damaged, Run, fold_name, requested
from bench.scoring.bootstrap import Scores
from bench.tasks.registry import Task, task_named, task_part

MANY_RUNS = 40
"""From here on, a second core saves more than starting it costs."""
CLOSED, OPEN = "closed", "open"
RANDOM, UNKNOWN, UNNAMED = "random", "unknown", "pretrained"


class Race(NamedTuple):
    """What the rows of a board must share to be ranked as one."""

    variant: str
    division: str
    start: str
    """What the weights were pretrained on, or `RANDOM`, `UNKNOWN` or `UNNAMED`."""


@dataclass(frozen=True, eq=False)
class Row:
    """`part` is a class, or for strips a test set. Without one, methods give the headline."""

    runs: tuple[Run, ...]
    """One for each seed, by seed. All are ok, or all failed."""
    timings: tuple[Run, ...]
    """The same runs and, for its latency, each seed's run on any other machine."""
    _scores: dict[str, list[Scores]] = field(default_factory=dict, repr=False)
    lenders: Lenders | None = None
    """For a row of one seed, the rows whose training noise it borrows."""

    @cached_property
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
    def closed(self) -> bool:
        return self.record.division == CLOSED

    @property
    def race(self) -> Race:
        about = self.record.about
        start = {True: about.pretrained_on or UNNAMED, False: RANDOM, None: UNKNOWN}[about.pretrained]
        return Race(self.record.variant, self.record.division, start)

    @property
    def precedence(self) -> tuple[float, ...]:
        """Of a model's rows the highest speaks for it: closed and as its card says, then the newest."""
        record = self.record
        chosen_runtime = _requested_runtime(record) not in (None, "auto")
        plain = not record.overrides, not record.imported, not chosen_runtime
        return self.closed, *plain, not self.reference, requested(self.newest)

    def made_like(self, other: Row) -> bool:
        """In one race, of one origin, and with the same `--set` and `--runtime`: only the model differs."""
        # Of a grid each model keeps its best, so those values need not agree.
        searched = dict.fromkeys([*self.record.grid, *other.record.grid])

        def making(row: Row) -> tuple[object, ...]:
            return row.race, row.reference, row.record.overrides | searched, _requested_runtime(row.record)

        return making(self) == making(other)

    @property
    def seeds(self) -> list[int]:
        return [run.record.seed for run in self.runs]

    @property
    def precision(self) -> str:
        """Such as "int8", or "fp32, int8" if its seeds differ."""
        return distinct(run.record.runtime.precision for run in self.runs if run.record.runtime)

    @property
    def int8_share(self) -> float:
        """Of its seeds. `auto` chooses a precision for each, and int8 may cost one up to a point."""
        return self.mean(lambda one: bool(one.runtime and one.runtime.precision == "int8")) or 0.0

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

    def runtimes(self, machine: Hardware | None) -> list[Runtime]:
        """What made its times on that machine, seed by seed. `auto` may have settled on several."""
        timed = (run.record for run in self.timings if run.record.hardware == machine)
        return [record.runtime for record in timed if record.runtime]

    def latency(self, machine: Hardware | None, percentile: str = "p50") -> float | None:
        return self.mean(lambda record: getattr(record.latency_ms, percentile, None), machine)

    def estimate(self, part: str | None = None, metric: str | None = None) -> Estimate:
        if part is not None and part not in self.parts:
            raise unknown(self.task.part_kind, part, self.parts)
        seeds = [scores[part] for scores in self._bootstrapped(metric)]
        if not self.record.about.trained_here:
            return Estimate(seeds, NO_TRAINING)
        if self.record.folds:
            return Estimate(seeds)
        return Estimate(seeds, self.lenders.noise(part, metric) if self.lenders else None)

    def interval(self, part: str | None = None, metric: str | None = None) -> Interval:
        return statistics.interval(self.estimate(part, metric))

    def compare(self, other: Row, part: str | None = None, metric: str | None = None) -> Comparison:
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


class Lenders:
    """Rows with repeated seeds, which say how much training moves a score on their board."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._noise: dict[tuple[str | None, str | None], SeedNoise] = {}

    def noise(self, part: str | None, metric: str | None) -> SeedNoise:
        if (part, metric) not in self._noise:
            self._noise[part, metric] = pooled_noise(
                row.estimate(part, metric).training for row in self._rows
            )
        return self._noise[part, metric]


def distinct(values: Iterable[object]) -> str:
    """Each once, as text."""
    return ", ".join(sorted(set(map(str, values))))


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


@lru_cache(maxsize=128)
def _bootstrap(run: Run, metric: str) -> Scores:
    bootstrap = task_part(run.record.task, "bootstrap")
    folds = [bootstrap(run.table(fold_name(number)), metric) for number in range(1, run.record.folds + 1)]
    return {
        part: score._replace(folds=tuple(fold[part] for fold in folds if part in fold))
        for part, score in bootstrap(run.table(), metric).items()
    }


def overrides_key(record: Record) -> str:
    return json.dumps(record.overrides, sort_keys=True)


def row_key(run: Run) -> str:
    """Equal for the runs that may be averaged, as the seeds of one row."""
    return hash_value([*recipe_key(run), _requested_runtime(run.record)])


def recipe_key(run: Run) -> tuple[Any, ...]:
    """Equal for runs that differ in nothing that the user chose but seed, runtime and machine."""
    record = run.record
    origin = record.imported, run.reference, record.division
    return (*contest_of(run), record.model, record.recipe, overrides_key(record), *origin)


def contest_of(run: Run) -> tuple[str, ...]:
    """The board, and the training set."""
    return run.record.suite, run.record.protocol.hash, run.record.profile, run.record.variant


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
    sets = [(seeds, newest_of_each_seed(seeds)) for seeds in seed_sets(runs)]
    scored = [run for _, newest in sets for run in newest if run.record.status == "ok"]
    jobs = [partial(_headline_scores, run) for run in scored]
    read = dict(zip(scored, run_jobs(jobs, heavy=len(jobs) >= MANY_RUNS), strict=True))
    rows = []
    for seeds, newest in sets:
        if seeds[0].record.status != "ok":
            rows.append(Row(newest, ()))
        elif readable := {run: scores for run in newest if not isinstance(scores := read[run], Damaged)}:
            headline = task_named(seeds[0].record.task).headline
            rows.append(Row(tuple(readable), tuple(seeds), {headline: list(readable.values())}))
    damaged = [one for one in read.values() if isinstance(one, Damaged)]
    contests = grouped(rows, lambda row: contest_of(row.runs[0]))
    return [row for alike in contests for row in _with_lenders(alike, alike)], damaged


def newest_of_each_seed(runs: Iterable[Run]) -> tuple[Run, ...]:
    by_seed = {run.record.seed: run for run in sorted(runs, key=requested)}
    return tuple(by_seed[seed] for seed in sorted(by_seed))


def _headline_scores(run: Run) -> Scores | Damaged:
    try:
        return _bootstrap(run, task_named(run.record.task).headline)
    except BadInput as error:
        return Damaged(run.folder, str(error))


def whole_row(seeds: Sequence[Run], among: Iterable[Run] = ()) -> Row:
    """Of one of the `seed_sets`, for a verdict that must not rest on fewer seeds than were run.

    If it has one seed, it borrows its training noise from the rows of its board in `among`.
    """
    rows, damaged = build_rows(seeds)
    if damaged:
        raise BadInput(damaged[0].reason)
    if len(rows[0].runs) > 1:
        return rows[0]
    board = seed_sets(run for run in among if contest_of(run) == contest_of(seeds[0]))
    repeated, _ = build_rows(run for runs in board if len(runs) > 1 for run in runs)
    return _with_lenders(rows, repeated)[0]


def _with_lenders(rows: Iterable[Row], board: Iterable[Row]) -> list[Row]:
    """A closed row borrows from closed rows if it can, so that no unsteady experiment blurs its ranks."""
    repeated = [row for row in board if row.ok and len(row.runs) > 1]
    lenders = {OPEN: Lenders(repeated), CLOSED: Lenders([row for row in repeated if row.closed] or repeated)}
    return [replace(row, lenders=lenders[row.record.division]) if len(row.runs) == 1 else row for row in rows]


def _requested_runtime(record: Record) -> str | None:
    """`auto` may settle on another precision for one seed, which is still a seed of the same row."""
    return record.runtime.requested if record.runtime else None
