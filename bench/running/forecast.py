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
    total: float | None = None


class Forecast:
    def __init__(self, costs: Mapping[str, Cost], kinds: Mapping[str, str]) -> None:
        """Both are by the label of a job. Jobs of one kind differ only in their seed."""
        self._costs, self._kinds = costs, kinds
        self.timings: dict[str, Timing] = {}

    @property
    def is_measured(self) -> bool:
        return any(timing.training or timing.total for timing in self.timings.values())

    def lengths(self) -> dict[str, float]:
        """The seconds that each job should take here, from its start to its end."""
        pace = self._pace()
        ended = {label: timing for label, timing in self.timings.items() if timing.total is not None}

        def work(label: str) -> float:
            cost, timing = self._costs[label], self.timings.get(label)
            training = timing.training if timing and timing.training else pace * cost.training
            return training + pace * cost.scoring

        # Loading, compiling and saving are in no record. Until a job has ended, only loading is known.
        extras = [(timing.total or 0) - work(label) for label, timing in ended.items()]
        start_ups = [timing.start_up for timing in self.timings.values() if timing.start_up is not None]
        extra = max(fmean(extras or start_ups or [0]), 0)
        alike = {self._kind(label): timing.total for label, timing in ended.items()}
        return {label: alike.get(self._kind(label)) or work(label) + extra for label in self._costs}

    def _kind(self, label: str) -> tuple[str, bool]:
        return self._kinds[label], self._costs[label].training > 0

    def _pace(self) -> float:
        """Seconds here for each second of the costs."""
        pairs = [
            (timing.training, self._costs[label].training)
            for label, timing in self.timings.items()
            if timing.training and self._costs[label].training
        ]
        return sum(here for here, _ in pairs) / sum(there for _, there in pairs) if pairs else 1.0
