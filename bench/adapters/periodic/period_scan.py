"""period_scan: a mark score for each tile, then the odds that the marks repeat, summed over every pattern."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.adapters.periodic.heads import HeadOutput
from bench.adapters.periodic.settings import StripSettings
from bench.core.sequences import PERIODS, every_pattern, period_of

CLEAN_NEGATIVES = 0.5
"""The prior share of negative strips that hold no mark at all."""


class PeriodLogic(nn.Module):
    """Nothing here is learned, so it rejects marks without a period even if training showed it none.

    A tile's score is a log-likelihood ratio, so a pattern's is the sum over its marked tiles. A faint
    mark where a period needs one is thus accepted, and a sure mark where none fits is not.
    """

    patterns: Tensor
    log_priors: Tensor

    def __init__(self) -> None:
        super().__init__()
        patterns = every_pattern()
        periods, counts = period_of(patterns), patterns.sum(axis=1)
        scattered = (periods == 0) & (counts > 0)
        negative = CLEAN_NEGATIVES * (counts == 0) + (1 - CLEAN_NEGATIVES) * _evenly_by(counts, scattered)
        priors = negative + _evenly_by(periods, periods > 0)
        order = np.argsort(periods, kind="stable")
        self.register_buffer("patterns", torch.tensor(patterns[order]).float(), persistent=False)
        self.register_buffer("log_priors", torch.tensor(priors[order]).float().log(), persistent=False)
        self.sizes = np.unique(periods, return_counts=True)[1].tolist()

    def forward(self, mark_logits: Tensor) -> tuple[Tensor, Tensor]:
        """The log-odds of a period, and the likeliest one."""
        joint = mark_logits @ self.patterns.T + self.log_priors
        negative, *by_period = (part.logsumexp(dim=1) for part in joint.split(self.sizes, dim=1))
        positive = torch.stack(by_period, dim=1)
        return positive.logsumexp(dim=1) - negative, PERIODS[0] + positive.argmax(dim=1)


class PeriodScan(nn.Module):
    def __init__(self, features: int, settings: StripSettings) -> None:
        super().__init__()
        self.score = nn.Sequential(
            nn.Linear(features, settings.hidden), nn.ReLU(), nn.Linear(settings.hidden, 1)
        )
        self.logic = PeriodLogic()

    def forward(self, steps: Tensor) -> HeadOutput:
        mark_logits = self.score(steps)[:, :, 0]
        logits, periods = self.logic(mark_logits)
        return HeadOutput(logits, mark_logits=mark_logits, periods=periods)


def _evenly_by(kinds: NDArray[np.int64], members: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Probabilities that are even between kinds, and between the members of a kind."""
    sizes = np.bincount(kinds[members], minlength=kinds.max() + 1)
    return members / (np.count_nonzero(sizes) * sizes[kinds].clip(min=1))
