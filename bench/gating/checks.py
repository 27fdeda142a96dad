"""The checks of one row against its baseline."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from bench.gating.limits import Limits
from bench.gating.outcome import GateCheck, Status
from bench.leaderboard.rows import Row
from bench.leaderboard.statistics import Estimate, SeedNoise, compare
from bench.leaderboard.wording import bounds, points
from bench.tasks.registry import Task

# The chance that noise alone fails the gate. The rows share it, and in a row the classes share one half.
FALSE_ALARM = 0.04
# A class whose AP was at least this in every seed does not fall to 0 by chance, however few the groups.
WELL_FOUND = 0.1
ROUNDING = 1e-9

Estimates = Mapping[str | None, Estimate]
"""The headline under None, then each class or test set."""


def check_row(baseline: Row, result: Row, limits: Limits, rows: int) -> Iterator[GateCheck]:
    task = baseline.task
    parts = [None, *(part for part in baseline.parts if part != baseline.headline_part)]
    before, after = ({part: row.estimate(part) for part in parts} for row in (baseline, result))
    yield from check_scores(task, before, after, limits.max_drop, rows)
    for scored, floor in limits.floors.items():
        if scored is None or scored in result.parts:
            value = result.estimate(scored).value
            detail = f"{points(value)} against a floor of {points(floor)}."
            yield GateCheck(
                f"{task.score_name(task.headline, scored)}, floor", _status(value, floor), detail, None, value
            )
    if limits.max_slowdown is not None:
        yield _latency(baseline, result, limits.max_slowdown)


def check_scores(
    task: Task, before: Estimates, after: Estimates, max_drop: float = Limits.max_drop, rows: int = 1
) -> Iterator[GateCheck]:
    tail, headline = FALSE_ALARM / rows / 2, task.score_name(task.headline)
    if task.averages_parts:
        before, after = _pool_classes(before), _pool_classes(after)
    yield _beyond_noise(headline, before[None], after[None], tail)
    yield _hard_limit(headline, before[None].value, after[None].value, max_drop)
    parts = [part for part in before if part is not None]
    for part in parts:
        yield _beyond_noise(
            task.score_name(task.headline, part), before[part], after[part], tail / len(parts)
        )


def _pool_classes(estimates: Estimates) -> Estimates:
    """Three seeds often agree on one score by chance, and the next seed would then look like a regression.

    So a class is at least as noisy as the average class, and mAP at least as noisy as a mean of independent
    classes. Classes move together, so all of them count as no more than two.
    """
    classes = [estimate for part, estimate in estimates.items() if part is not None]
    variances = [one.training.variance for one in classes if not one.too_few_groups] or [0.0]
    pooled = {}
    for part, estimate in estimates.items():
        own = estimate.training
        if part is None:
            training = SeedNoise(
                max(own.variance, sum(variances) / len(classes) ** 2), own.seeds, own.freedom
            )
        else:
            freedom = own.freedom * min(len(variances), 2)
            training = SeedNoise(max(own.variance, fmean(variances)), own.seeds, freedom)
        pooled[part] = Estimate(estimate.seeds, training)
    return pooled


def _beyond_noise(name: str, before: Estimate, after: Estimate, tail: float) -> GateCheck:
    change = compare(after, before, alpha=2 * tail)
    status: Status
    if after.value == 0 and min(seed.value for seed in before.seeds) >= WELL_FOUND:
        status, finding = "failed", "Nothing is found any more."
    elif change.verdict is None:
        status, finding = "skipped", change.note
    else:
        status = "failed" if change.verdict == "worse" else "passed"
        kind = {"worse": "A drop beyond noise", "better": "A gain beyond noise", "tie": "Within noise"}
        finding = f"{kind[change.verdict]} ({bounds(change)})."
    detail = f"{points(before.value)} to {points(after.value)} ({points(change.delta, '+')}). {finding}"
    return GateCheck(name, status, detail, before.value, after.value, change.low, change.high)


def _hard_limit(name: str, before: float, after: float, most: float) -> GateCheck:
    if before <= most:
        detail = f"The baseline scores only {points(before)}, so it cannot drop by {100 * most:g} points."
        return GateCheck(f"{name}, hard limit", "skipped", detail, before, after)
    detail = (
        f"{points(after - before, '+')}; the limit is a drop of {100 * most:g} points, whatever the noise."
    )
    return GateCheck(f"{name}, hard limit", _status(after, before - most), detail, before, after)


def _latency(baseline: Row, result: Row, most: float) -> GateCheck:
    machine = result.record.hardware
    before, after = baseline.latency(machine), result.latency(machine)
    if not baseline.machines or not after:
        return GateCheck("latency", "skipped", "One side was not timed.", before, after)
    if not before:
        before = baseline.latency(baseline.machines[0])
        return GateCheck("latency", "skipped", "The hardware or its thread count differs.", before, after)
    detail = f"p50 {before:.1f} to {after:.1f} ms ({after / before - 1:+.0%}); the limit is +{100 * most:g}%."
    return GateCheck("latency", _status(before * (1 + most), after), detail, before, after)


def _status(value: float, least: float) -> Status:
    return "passed" if value >= least - ROUNDING else "failed"
