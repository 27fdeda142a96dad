"""A trunk and a head, joined."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.adapters.periodic.heads import Attention, Dense, HeadOutput, Lstm
from bench.adapters.periodic.period_scan import PeriodScan
from bench.adapters.periodic.settings import StripSettings
from bench.adapters.periodic.trunk import Trunk

HEADS = {"dense": Dense, "lstm": Lstm, "attention": Attention, "period_scan": PeriodScan}
LEAST_SPREAD = 0.2
"""Of the mean spread. A feature that is nearly dead in training must not be magnified without bound."""


class StripModel(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, settings: StripSettings) -> None:
        super().__init__()
        self.backbone = Trunk(settings).requires_grad_(not settings.frozen)
        self.register_buffer("centre", torch.zeros(self.backbone.outputs))
        self.register_buffer("spread", torch.ones(self.backbone.outputs))
        self.dropout = settings.dropout
        self.head = HEADS[settings.head](self.backbone.outputs, settings)

    def calibrate(self, features: Tensor) -> None:
        """VGG16 has no normalisation, and its outputs are far too large for an LSTM's gates."""
        spread, centre = torch.std_mean(features.float(), dim=0, correction=0)
        self.centre.copy_(centre)
        self.spread.copy_(spread + LEAST_SPREAD * spread.mean() + 1e-6)

    def classify(self, features: Tensor) -> HeadOutput:
        """From the trunk's output. Heads are small, so they always run in full precision."""
        with torch.autocast(features.device.type, enabled=False):
            steps = (features.reshape(-1, self.backbone.steps, len(self.centre)) - self.centre) / self.spread
            if self.training and self.dropout:
                # One mask serves a strip's ten tiles, since drawing ten would take a third of a step.
                steps = steps * functional.dropout(torch.ones_like(steps[:, :1]), self.dropout)
            output: HeadOutput = self.head(steps)
        return output
