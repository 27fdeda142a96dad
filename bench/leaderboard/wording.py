"""Scores, counts and runs as people read them. Scores are in points out of 100."""

from typing import Any

from bench.leaderboard.rows import Row
from bench.leaderboard.statistics import Comparison, Interval
from bench.records.schema import TRAIN_SHARE, Record


def points(score: float | None, sign: str = "") -> str:
    return "-" if score is None else f"{100 * score:{sign}z.1f}"


def bounds(result: Interval | Comparison) -> str:
    sign = "+" if isinstance(result, Comparison) else ""
    return "-" if result.low is None else f"{points(result.low, sign)} to {points(result.high, sign)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spoken(name: str) -> str:
    return name.replace("_", " ")


def changes(record: Record) -> list[str]:
    return [f"{key}={value}" for key, value in record.overrides.items()]


def settings_of(record: Record) -> dict[str, Any]:
    """All that a row of an ablation may differ in."""
    return {TRAIN_SHARE: 1} | record.settings | record.overrides


def cause(record: Record) -> str:
    return record.failure.cause if record.failure else "No cause was recorded."


def row_name(row: Row) -> str:
    record = row.record
    marks = [record.variant, "reference" * row.reference, "imported" * record.imported]
    marks += changes(record)
    return f"{record.model} ({', '.join(filter(None, marks))})" if any(marks) else record.model


def protocol_differences(first: Record, second: Record) -> list[str]:
    """In words, why two runs' scores can't be compared. Empty if they can."""
    one, two = first.protocol, second.protocol
    found = []
    if one.data != two.data:
        names = f"{first.dataset.name} {one.data} against {second.dataset.name} {two.data}"
        found.append(f"the data's images or labels differ ({names})")
    if one.split != two.split:
        found.append("the split or its groups differ")
    if one.classes != two.classes:
        found.append(f"the classes differ ({', '.join(one.classes)} against {', '.join(two.classes)})")
    return found + [
        f"the scoring rule's {key} is {one.scoring.get(key)} against {two.scoring.get(key)}"
        for key in one.scoring | two.scoring
        if one.scoring.get(key) != two.scoring.get(key)
    ]
