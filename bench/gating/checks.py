"""The checks of one row against its baseline, and the limits that a user sets for them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from bench.core.errors import BadInput
from bench.gating.result import GateCheck, Status
from bench.leaderboard.rows import Row
from bench.leaderboard.statistics import Estimate, compare, verdict_of
from bench.leaderboard.wording import bounds, points
from bench.records.schema import Hardware, Runtime
from bench.runtimes.score_check import LARGEST_CLASS_LOSS, LARGEST_LOSS
from bench.tasks.registry import Task

# The chance that noise alone fails the gate. The rows share it, and in a row the classes share one half.
FALSE_ALARM = 0.04
# A class whose AP was at least this in every seed does not fall to 0 by chance, however few the groups.
WELL_FOUND = 0.1
ROUNDING = 1e-9

Estimates = Mapping[str | None, Estimate]
"""The headline under None, then each class or test set."""


@dataclass(frozen=True)
class GateLimits:
    """What the user asks beyond "no worse than noise". All are fractions."""

    max_drop: float = 0.05
    floors: Mapping[str | None, float] = field(default_factory=dict)
    """For the headline under None, else for the class or test set."""
    max_slowdown: float | None = None


def parse_limits(max_drop: float, floors: Iterable[str], max_slowdown: float | None) -> GateLimits:
    """From points and per cent, as the command line gives them."""
    if not 0 <= max_drop <= 100:
        raise BadInput(f"--max-drop takes points from 0 to 100, not {max_drop}.")
    if max_slowdown is not None and not max_slowdown >= 0:
        raise BadInput(f"--max-slowdown takes a percentage of 0 or more, not {max_slowdown}.")
    return GateLimits(
        max_drop / 100, dict(map(_floor, floors)), None if max_slowdown is None else max_slowdown / 100
    )


def _floor(text: str) -> tuple[str | None, float]:
    name, _, number = text.rpartition("=")
    try:
        floor = float(number)
    except ValueError:
        raise BadInput(
            f"--floor takes POINTS or CLASS=POINTS, such as 60 or roll_mark=50, not '{text}'."
        ) from None
    # A fraction taken for points would be a floor that nothing could fall through.
    if not 1 < floor <= 100:
        raise BadInput(f"--floor {text}: give points above 1 and up to 100, such as 60 for a score of 0.6.")
    return name.strip() or None, floor / 100


def check_row(baseline: Row, result: Row, limits: GateLimits, rows: int) -> Iterator[GateCheck]:
    task = baseline.task
    parts = [None, *(part for part in baseline.parts if part != baseline.headline_part)]
    before, after = ({part: row.estimate(part) for part in parts} for row in (baseline, result))
    newly_int8 = max(0.0, result.int8_share - baseline.int8_share)
    yield from check_scores(task, before, after, limits.max_drop, rows, newly_int8)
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
    task: Task,
    before: Estimates,
    after: Estimates,
    max_drop: float = GateLimits.max_drop,
    rows: int = 1,
    newly_int8: float = 0,
) -> Iterator[GateCheck]:
    """`newly_int8` is the share of seeds that moved to int8. What its check lets them lose is allowed."""
    tail, headline = FALSE_ALARM / rows / 2, task.score_name(task.headline)
    if task.averages_parts:
        before, after = _pool_classes(before), _pool_classes(after)
    yield _beyond_noise(headline, before[None], after[None], tail, LARGEST_LOSS * newly_int8)
    yield _hard_limit(headline, before[None].value, after[None].value, max_drop)
    parts = [part for part in before if part is not None]
    for part in parts:
        yield _beyond_noise(
            task.score_name(task.headline, part),
            before[part],
            after[part],
            tail / len(parts),
            LARGEST_CLASS_LOSS * newly_int8,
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
            least, freedom = sum(variances) / len(classes) ** 2, own.freedom
        else:
            least, freedom = fmean(variances), own.freedom * min(len(variances), 2)
        training = own._replace(spread=max(own.variance, least), luck=0.0, freedom=freedom)
        pooled[part] = Estimate(estimate.seeds, training)
    return pooled


def _beyond_noise(name: str, before: Estimate, after: Estimate, tail: float, allowance: float) -> GateCheck:
    change = compare(after, before, alpha=2 * tail)
    status: Status
    if after.value == 0 and min(seed.value for seed in before.seeds) >= WELL_FOUND:
        status, finding = "failed", "Nothing is found any more."
    elif change.low is None or change.high is None:
        status, finding = "skipped", change.note
    else:
        # A gate has to decide. Where training noise is unknown it errs towards failing, and says so.
        verdict = verdict_of(change.low, change.high + allowance)
        noise = "noise" if before.training.known or after.training.known else "the test set's noise"
        noise += " and what int8 may cost" * bool(allowance and verdict != "better")
        status = "failed" if verdict == "worse" else "passed"
        kind = {"worse": "A drop beyond", "better": "A gain beyond", "tie": "Within"}
        finding = f"{kind[verdict]} {noise} ({bounds(change)})."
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
    old, new = _runtimes(baseline, machine), _runtimes(result, machine)
    detail = f"p50 {_change(before, after)}"
    was, now = (" and ".join(sorted(set(map(str, side)))) for side in (old, new))
    if old and new and len(set(map(str, (*old, *new)))) > 1:
        detail += f", from {was} to {now}"
        if shared := _shared_runtime(old, new):
            before, after = (fmean(one.validation_ms[shared] for one in side) for side in (old, new))
            detail += f". Judged by processor time on {shared}: {_change(before, after)}"
    detail += f"; the limit is +{100 * most:g}%."
    return GateCheck("latency", _status(before * (1 + most), after), detail, before, after)


def _change(before: float, after: float) -> str:
    return f"{before:.1f} to {after:.1f} ms ({after / before - 1:+.0%})"


def _runtimes(row: Row, machine: Hardware | None) -> list[Runtime]:
    records = (run.record for run in row.timings)
    return [one.runtime for one in records if one.runtime and one.hardware == machine]


def _shared_runtime(old: Sequence[Runtime], new: Sequence[Runtime]) -> str | None:
    """One that all have timed, unless the results can no longer run on one that the baseline chose."""
    shared, chosen = f"{old[0].name} fp32", set(map(str, old))
    can_still = all(chosen <= one.validation_ms.keys() for one in new)
    return shared if can_still and all(shared in one.validation_ms for one in (*old, *new)) else None


def _status(value: float, least: float) -> Status:
    return "passed" if value >= least - ROUNDING else "failed"
