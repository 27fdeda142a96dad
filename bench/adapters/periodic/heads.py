"""Liu's three classifiers, from the trunk's steps (strips, steps, features) to a verdict."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.adapters.periodic.settings import StripSettings
from bench.core.sequences import TILES

TIME_STEPS = 12
"""Section 3.2.2 adds two steps to the ten tiles."""


class HeadOutput(NamedTuple):
    logits: Tensor
    """For each strip, the log-odds that it is positive."""
    attention: Tensor | None = None
    mark_logits: Tensor | None = None
    periods: Tensor | None = None


class Dense(nn.Module):
    """The plain CNN: two dense layers where its rivals have an LSTM, on all the steps side by side."""

    def __init__(self, features: int, settings: StripSettings) -> None:
        super().__init__()
        self.project = _projection(features, settings)
        inputs = (settings.projection or features) * (1 if settings.squeezed else TILES)
        self.dense = nn.Sequential(
            nn.Linear(inputs, settings.hidden), nn.ReLU(), nn.Linear(settings.hidden, 1)
        )

    def forward(self, steps: Tensor) -> HeadOutput:
        return HeadOutput(self.dense(self.project(steps).flatten(1)).flatten())


class Encoder(nn.Module):
    def __init__(self, features: int, settings: StripSettings) -> None:
        super().__init__()
        inputs = settings.projection or features
        self.project = _projection(features, settings)
        self.lstm = nn.LSTM(inputs, settings.hidden, batch_first=True)
        # PyTorch scales these by the hidden size, which would saturate the gates on 25,088 inputs.
        nn.init.normal_(self.lstm.get_parameter("weight_ih_l0"), std=inputs**-0.5)

    def forward(self, steps: Tensor, blanks: int = 0) -> Tensor:
        states: Tensor = self.lstm(functional.pad(self.project(steps), (0, 0, 0, blanks)))[0]
        return states


class Lstm(nn.Module):
    """Figure 9: the last cell decides. The two added steps are blank."""

    def __init__(self, features: int, settings: StripSettings) -> None:
        super().__init__()
        self.encoder = Encoder(features, settings)
        self.decide = nn.Linear(settings.hidden, 1)

    def forward(self, steps: Tensor) -> HeadOutput:
        return HeadOutput(self.decide(self.encoder(steps, TIME_STEPS - TILES)[:, -1]).flatten())


class Attention(nn.Module):
    """Figures 11 and 12: at each of its twelve steps, a decoder attends over the ten tiles' states."""

    def __init__(self, features: int, settings: StripSettings) -> None:
        super().__init__()
        self.encoder = Encoder(features, settings)
        self.first_state = nn.Parameter(torch.zeros(settings.hidden))
        self.decoder = nn.LSTMCell(settings.hidden, settings.hidden)
        self.decide = nn.Linear(settings.hidden, 1)

    def forward(self, steps: Tensor) -> HeadOutput:
        state, weights = self.decode(self.encoder(steps))
        return HeadOutput(self.decide(state).flatten(), attention=weights.mean(dim=1))

    def decode(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """Steps 5 and 6 of section 3.3.2. Gives the last state, and the weights (strips, steps, tiles)."""
        state = self.first_state.expand(len(encoded), -1)
        cell = torch.zeros_like(state)
        history = []
        for _ in range(TIME_STEPS):
            context, weights = attend(state, encoded)
            state, cell = self.decoder(context, (state, cell))
            history.append(weights)
        return state, torch.stack(history, dim=1)


def _projection(features: int, settings: StripSettings) -> nn.Module:
    return nn.Linear(features, settings.projection) if settings.projection else nn.Identity()


def attend(state: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor]:
    """Steps 1 to 4 of section 3.3.2, with the dot product as the match. Gives the context and the weights."""
    weights = (encoded * state[:, None]).sum(dim=2).softmax(dim=1)
    return (weights[:, :, None] * encoded).sum(dim=1), weights
