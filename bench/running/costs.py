"""What jobs should cost, going by the records of earlier runs, and the order that follows from it."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import partial
from statistics import fmean, median
from typing import Any, NamedTuple

from bench.records.reference import REFERENCE_RUNS
from bench.records.schema import VALIDATION, Record
from bench.records.store import Run, read_runs
from bench.running.jobs import Job

SECONDS_PER_SAMPLE = 0.01
"""With no record to go by, this only says that more steps take longer. The measured pace corrects it."""
VALIDATION_PASSES = 3
"""The choice of a runtime scores the validation split on two, of which the reference is the slower."""
CORRUPTED_PASSES = 6
SAME_COST_SECONDS = 5


class Cost(NamedTuple):
    """In seconds, on whichever machine made the record that it rests on."""

    training: float
    scoring: float
    predictions: int = 0
    """How many it makes while it scores."""

    @property
    def total(self) -> float:
        return self.training + self.scoring


def expected_costs(jobs: Sequence[Job], own: Sequence[Run], untrained: Container[str]) -> dict[str, Cost]:
    """By the job's label, from the user's `own` runs and the reference's. Only the `untrained` must train.

    A model that no record knows is taken to be like the others of the sweep.
    """
    if not jobs:
        return {}
    ours, theirs = (_recorded_costs(jobs, runs) for runs in (own, _reference_runs(jobs)))
    # Models that both have run show how the user's machine compares with the reference's.
    ratio = median(
        [cost.total / theirs[label].total for label, cost in ours.items() if label in theirs] or [1]
    )
    costs = {
        label: Cost(ratio * cost.training, ratio * cost.scoring) for label, cost in theirs.items()
    } | ours
    rates = [
        costs[job.label].training / _samples(job.settings.recorded) for job in jobs if job.label in costs
    ]
    rate = median(rates or [SECONDS_PER_SAMPLE])
    scoring = median([cost.scoring for cost in costs.values()] or [0])
    for job in jobs:
        cost = costs.get(job.label) or Cost(rate * _samples(job.settings.recorded), scoring)
        training = cost.training * (job.label in untrained)
        costs[job.label] = Cost(training, cost.scoring, _predictions(job, job.dataset.counts))
    return costs


def cheapest_first(jobs: Sequence[Job], costs: Mapping[str, Cost]) -> list[Job]:
    """Seeds stay outermost. A model's trainings keep their order, since the first is an ablation's base."""
    seeds = {seed: place for place, seed in enumerate(dict.fromkeys(job.seed for job in jobs))}

    def kind(job: Job) -> tuple[int, str, bool]:
        return job.seed, job.card.name, costs[job.label].training > 0

    totals = defaultdict(list)
    for job in jobs:
        totals[kind(job)].append(costs[job.label].total)
    levels = {key: fmean(own) // SAME_COST_SECONDS for key, own in totals.items()}
    return sorted(jobs, key=lambda job: (seeds[job.seed], levels[kind(job)]))


def _reference_runs(jobs: Sequence[Job]) -> list[Run]:
    """Of the jobs' models alone, which their folders are named after."""
    models = {job.card.family for job in jobs}
    folders = (one for one in REFERENCE_RUNS.glob("*/*/*") if one.name.partition("-")[0] in models)
    return [run for folder in folders for run in read_runs(folder)[0]]


def _recorded_costs(jobs: Sequence[Job], runs: Sequence[Run]) -> dict[str, Cost]:
    """Each from the record of its model that is most like it."""
    known = defaultdict(list)
    for record in (run.record for run in runs):
        if record.latency_ms and record.latency_ms.p50 > 0:
            # A few steps of a tiny network say nothing of a real one, nor the other way round.
            known[record.family or record.model, record.profile == "smoke"].append(record)
    costs = {}
    for job in jobs:
        if records := known[job.card.family, job.profile == "smoke"]:
            record = max(records, key=partial(_likeness, job))
            longer = _samples(job.settings.recorded) / _samples(record.settings)
            costs[job.label] = Cost((record.train_seconds or 0) * longer, _scoring(job, record))
    return costs


def _likeness(job: Job, record: Record) -> tuple[Any, ...]:
    same_work = record.profile == job.profile, record.dataset.name == job.dataset.name
    same_model = record.model == job.card.name, record.variant == job.variant
    return *same_work, *same_model, record.recipe == job.recipe.hash, record.created


def _scoring(job: Job, record: Record) -> float:
    assert record.latency_ms
    # The images of other data may be of any size, so only its whole time says anything.
    counts = job.dataset.counts if job.dataset.name == record.dataset.name else record.dataset.counts
    return (_predictions(job, counts) or record.latency_ms.samples) * record.latency_ms.p50 / 1000


def _predictions(job: Job, counts: Mapping[str, int]) -> int:
    tests = sum(count for split, count in counts.items() if split not in ("train", VALIDATION))
    return (1 + job.robustness * CORRUPTED_PASSES) * tests + VALIDATION_PASSES * counts.get(VALIDATION, 0)


def _samples(settings: Mapping[str, Any]) -> float:
    """How many a training sees. A user's adapter may have neither setting, or mean something else by it."""
    steps, batch = (settings.get(key) for key in ("steps", "batch_size"))
    return max(steps if isinstance(steps, int) else 1, 1) * max(batch if isinstance(batch, int) else 1, 1)
