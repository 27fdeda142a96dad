"""How long a sweep will take: the jobs' expected costs, corrected by the pace that is measured here."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from bench.running.costs import Cost


@dataclass
class Timing:
    """What has been measured of one job, in seconds."""

    start_up: float | None = None
    """Until it first counted a step or an image."""
    training: float | None = None
    """All of it, at its pace so far."""
    prediction: float | None = None
    """Of one test image, reading included."""
    total: float | None = None


class Forecast:
    def __init__(self, costs: Mapping[str, Cost], kinds: Mapping[str, str]) -> None:
        """Both are by the label of a job. Jobs of one kind differ only in their seed."""
        self._costs, self._kinds = costs, kinds
        self.timings: dict[str, Timing] = {}

    @property
    def is_measured(self) -> bool:
        return any(timing.training or timing.prediction or timing.total for timing in self.timings.values())

    def lengths(self) -> dict[str, float]:
        """The seconds that each job should take here, from its start to its end."""
        costs, timings = self._costs, self.timings.items()
        trained = {label: timing.training for label, timing in timings if timing.training}
        scored = {
            label: one.prediction * costs[label].predictions for label, one in timings if one.prediction
        }
        training_pace = _pace(trained, {label: costs[label].training for label in trained}, 1)
        scoring_pace = _pace(scored, {label: costs[label].scoring for label in scored}, training_pace)
        work = {
            label: trained.get(label, training_pace * cost.training)
            + scored.get(label, scoring_pace * cost.scoring)
            for label, cost in costs.items()
        }
        # Loading, compiling and saving are in no record. Until a job has ended, only loading is known.
        ended = {label: timing.total for label, timing in timings if timing.total is not None}
        start_ups = [timing.start_up for _, timing in timings if timing.start_up is not None]
        extra = max(fmean([total - work[label] for label, total in ended.items()] or start_ups or [0]), 0)
        alike = {self._kind(label): total for label, total in ended.items()}
        return {label: alike.get(self._kind(label), work[label] + extra) for label in costs}

    def _kind(self, label: str) -> tuple[str, bool]:
        return self._kinds[label], self._costs[label].training > 0


def _pace(measured: Mapping[str, float], expected: Mapping[str, float], otherwise: float) -> float:
    """Seconds here for each second that was expected."""
    known = [label for label in measured if expected[label]]
    return sum(measured[label] for label in known) / sum(expected.values()) if known else otherwise
