"""Scores, counts and runs as people read them. Scores are in points out of 100."""

import json
from collections.abc import Sequence
from typing import Any

from bench.leaderboard.rows import RANDOM, UNKNOWN, UNNAMED, Row
from bench.leaderboard.statistics import Comparison, Interval
from bench.records.schema import TRAIN_SHARE, Record


def points(score: float | None, sign: str = "") -> str:
    return "-" if score is None else f"{100 * score:{sign}z.1f}"


def bounds(result: Interval | Comparison) -> str:
    sign = "+" if isinstance(result, Comparison) else ""
    return "-" if result.low is None else f"{points(result.low, sign)} to {points(result.high, sign)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def spoken(name: str) -> str:
    return name.replace("_", " ")


def changes(record: Record) -> list[str]:
    return [f"{key}={setting_text(value)}" for key, value in record.overrides.items()]


def setting_text(value: object) -> str:
    """As `--set` would take it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def departures(record: Record) -> list[str]:
    """The settings in which a run leaves its suite's recipe, with its own values."""
    return [f"{key}={setting_text(value)}" for key, value in (record.departures or {}).items()]


def start_name(start: str) -> str:
    """Of a `Race.start`."""
    names = {RANDOM: "random start", UNKNOWN: "start unknown", UNNAMED: "pretrained"}
    return names.get(start, f"pretrained on {start}")


def differences_in_making(first: Row, second: Row) -> list[str]:
    """What keeps two rows of a board from being a fair race, apart from their designs."""
    found = []
    for row in (first, second):
        if not row.closed:
            why = ", ".join(departures(row.record)) or "not trained under the suite's recipe"
            found.append(f"{row_name(row)} is in the open division: {why}.")
    if first.race.start != second.race.start:
        found.append(
            f"Their starts differ: {' against '.join(start_name(r.race.start) for r in (first, second))}."
        )
    if first.int8_share != second.int8_share:
        more = row_name(max(first, second, key=lambda row: row.int8_share))
        found.append(f"Their precisions differ: int8 may have cost {more} about a point.")
    return found


def settings_of(record: Record) -> dict[str, Any]:
    """All that a row of an ablation may differ in."""
    return {TRAIN_SHARE: 1} | record.settings | record.overrides


def tested_on(record: Record) -> str:
    return f"{record.folds} folds" if record.folds else "one split"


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
    if first.folds != second.folds:
        found.append(f"the test is {tested_on(first)} against {tested_on(second)}")
    elif one.split != two.split:
        found.append("the split or its groups differ")
    if one.classes != two.classes:
        found.append(f"the classes differ ({', '.join(one.classes)} against {', '.join(two.classes)})")
    return found + [
        f"the scoring rule's {key} is {one.scoring.get(key)} against {two.scoring.get(key)}"
        for key in one.scoring | two.scoring
        if one.scoring.get(key) != two.scoring.get(key)
    ]
