"""Scores as people read them: in points out of 100."""

from bench.leaderboard.rows import Row
from bench.leaderboard.statistics import Comparison, Interval


def points(score: float | None, sign: str = "") -> str:
    return "-" if score is None else f"{100 * score:{sign}z.1f}"


def bounds(result: Interval | Comparison) -> str:
    sign = "+" if isinstance(result, Comparison) else ""
    return "-" if result.low is None else f"{points(result.low, sign)} to {points(result.high, sign)}"


def score_name(metric: str, part: str | None = None) -> str:
    if metric == "accuracy":
        return f"accuracy on {part}" if part else metric
    rule = metric.removeprefix("map") or "50:95"
    return f"AP{rule} of {part}" if part else f"mAP{rule}"


def seed_count(seeds: list[int]) -> str:
    return "1 seed" if len(seeds) == 1 else f"{len(seeds)} seeds"


def row_name(row: Row) -> str:
    record = row.record
    marks = [record.variant, "reference" * row.reference, "imported" * record.imported]
    marks += [f"{key}={value}" for key, value in record.overrides.items()]
    return f"{record.model} ({', '.join(filter(None, marks))})" if any(marks) else record.model
