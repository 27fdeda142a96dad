"""A run's one operating point: the score from which a box of each class is an alarm.

It is the best F1 on validation, until `bench line` stores another beside the record.
"""

import json
import os
import stat
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from bench.cards.toml import describe_invalid
from bench.core.errors import BadInput
from bench.core.files import atomic
from bench.core.hashing import hash_value
from bench.core.outputs import check_outside_data
from bench.records.schema import CORRUPTED, VALIDATION
from bench.records.store import OPERATING_POINT, Run, table_file
from bench.scoring.alarm_budget import Estimate, Floats, within
from bench.scoring.operating import best_f1_thresholds
from bench.scoring.table import MatchTable

FALLBACK_THRESHOLD = 0.5
BEST_F1, LINE, FALLBACK = "validation", "bench line", "default"
NO_THRESHOLD = f"The run found nothing on validation, so it has no threshold. Using {FALLBACK_THRESHOLD}."
Rate = Annotated[float, Field(ge=0)]


class LineResult(BaseModel):
    """What is read back of the JSON of `bench line`."""

    model_config = ConfigDict(allow_inf_nan=False)

    run_id: str
    thresholds: dict[str, float]
    simulated_strip: bool
    runtime: str
    budget_per_km: PositiveFloat
    km_checked: PositiveFloat
    km_needed: PositiveFloat | None
    enough_strip: bool
    false_alarms_per_km: Rate
    false_alarms_per_km_low: Rate
    false_alarms_per_km_high: Rate
    checks: dict[str, bool | None] = {}

    @property
    def rate(self) -> Estimate:
        return Estimate(self.false_alarms_per_km, self.false_alarms_per_km_low, self.false_alarms_per_km_high)

    @property
    def holds(self) -> bool | None:
        return within(self.rate, self.budget_per_km, self.enough_strip)

    @property
    def finds_too_few(self) -> bool:
        return self.checks.get("recall") is False

    @property
    def evidence(self) -> tuple[bool, ...]:
        """Orders results: real strip above simulated, then enough recall, then a budget that held."""
        return not self.simulated_strip, not self.finds_too_few, bool(self.holds)


class OperatingPoint(NamedTuple):
    thresholds: dict[str, float]
    """In the order of the run's classes."""
    source: str
    line: LineResult | None = None

    @property
    def by_label(self) -> Floats:
        return np.array(list(self.thresholds.values()), np.float32)


def operating_point(run: Run) -> OperatingPoint:
    """The one that the report, `bench predict`, `bench export` and `bench.load` use."""
    if (line := stored_line(run)) is None:
        return validation_point(run)
    return OperatingPoint({name: line.thresholds[name] for name in run.record.protocol.classes}, LINE, line)


def validation_point(run: Run) -> OperatingPoint:
    """Each class's best F1, from the record or else from the validation table."""
    classes = run.record.protocol.classes
    try:
        by_class = run.record.metrics["by_class"]
        return OperatingPoint({name: float(by_class[name]["threshold"]) for name in classes}, BEST_F1)
    except KeyError, TypeError, ValueError:
        table = run.table(VALIDATION)
        if table.exists() and (thresholds := best_f1_thresholds(MatchTable.load(table))):
            return OperatingPoint(thresholds, BEST_F1)
        return OperatingPoint(dict.fromkeys(classes, FALLBACK_THRESHOLD), FALLBACK)


def stored_line(run: Run) -> LineResult | None:
    path = run.folder / OPERATING_POINT
    if not os.path.lexists(path):
        return None
    run.check_links(OPERATING_POINT)
    fix = "Delete it to return to the thresholds from validation, or run `bench line` again."
    try:
        line = LineResult.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise BadInput(f"{path} is damaged ({describe_invalid(error, set()).rstrip('.')}). {fix}") from None
    if line.run_id != run_id(run) or line.thresholds.keys() != set(run.record.protocol.classes):
        raise BadInput(f"{path} was made for another run. {fix}")
    return line


def store_line(run: Run, result: Mapping[str, Any]) -> None:
    with atomic(run.folder / OPERATING_POINT) as draft:
        draft.write_text(json.dumps(result, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def is_writable(run: Run) -> bool:
    """The folder's own mode counts too, which a superuser could ignore."""
    try:
        check_outside_data(run.folder)
    except BadInput:
        return False
    return os.access(run.folder, os.W_OK) and bool(run.folder.stat().st_mode & stat.S_IWUSR)


def run_id(run: Run) -> str:
    """The same for every copy of the run, wherever it lies, and after `--robustness` has added its tables."""
    record = run.record
    added = {table_file(CORRUPTED + name) for name in record.corruptions}
    files = {name: one for name, one in record.files.items() if name not in added}
    return hash_value([record.model, record.seed, record.created.timestamp(), files])
