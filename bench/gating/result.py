"""What the gate found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, get_args

PASSED, REGRESSED, NOT_COMPARABLE = 0, 1, 2
Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class GateCheck:
    name: str
    status: Status
    detail: str
    """One sentence, with the figures."""
    baseline: float | None = None
    result: float | None = None
    """Scores are fractions, and latency is in milliseconds."""
    low: float | None = None
    high: float | None = None
    """Of the result minus the baseline, at the level that this check is held to."""


@dataclass(frozen=True)
class GatedRow:
    suite: str
    dataset: str
    simulated: bool
    profile: str
    model: str
    variant: str
    checks: list[GateCheck]
    notes: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        model = f"{self.model} ({self.variant})" if self.variant else self.model
        data = f"{self.dataset}, simulated" if self.simulated else self.dataset
        suite = self.suite if data == self.suite else f"{self.suite} ({data})"
        return f"{model} on {suite}, {self.profile}"


@dataclass(frozen=True)
class GateResult:
    rows: list[GatedRow]
    errors: list[str]
    """Why something could not be compared."""
    notes: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        failed = any(check.status == "failed" for row in self.rows for check in row.checks)
        return NOT_COMPARABLE if self.errors else REGRESSED if failed else PASSED

    @property
    def verdict(self) -> str:
        if self.errors:
            return "Gate could not compare."
        counts = Counter(check.status for row in self.rows for check in row.checks)
        tally = ", ".join(f"{counts[status]} {status}" for status in get_args(Status) if counts[status])
        return f"Gate {'failed' if counts['failed'] else 'passed'}. Checks: {tally}."
