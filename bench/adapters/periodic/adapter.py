"""The adapter behind all four cards of the periodic suite."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from bench.adapters.common.imagenet import load_backbone, read_weights
from bench.adapters.common.storage import load_weights, save_weights
from bench.adapters.periodic.features import FeatureStore, as_input, frozen_features, run_trunk
from bench.adapters.periodic.settings import IMAGENET, StripSettings
from bench.adapters.periodic.strip_model import StripModel
from bench.adapters.protocol import Description, Setup, Training
from bench.core.images import Image
from bench.core.sequences import THRESHOLD, TILES, Strips, Verdict, cut_tiles
from bench.runtimes.network import Network
from bench.training import loop
from bench.training.epochs import drawn_at

CALIBRATION_STRIPS = 64

Rows = NDArray[np.int64]


class StripClassifier:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.device = setup, torch.device(setup.device)
        self.settings = StripSettings.model_validate(setup.settings)
        torch.manual_seed(setup.seed)
        self.model = StripModel(self.settings).to(self.device).eval()
        self.model.backbone.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.networks = {"trunk": Network(self.model.backbone)}
        self.details: dict[str, object] = {}
        self.cached_seconds = torch.zeros((), device=self.device)

    def fit(self, train: Strips, val: Strips, training: Training) -> None:
        """The last weights are the ones scored, so nothing is selected on `val`."""
        settings = self.settings.model_copy(update={"steps": self.settings.steps_for(len(train))})
        self.details["steps"] = settings.steps
        if settings.pretrained:
            load_backbone(self.model.backbone, read_weights(settings.weights), settings.weights)
        inputs = self._cached_inputs(train) if settings.frozen else self._pixel_inputs(train)
        labels = torch.tensor(train.labels).float()
        marks = None if train.marks is None else torch.tensor(train.marks).float()
        # Without it, tile scores would hold the training set's share of marks as well as the evidence.
        prior = 0.0 if marks is None else marks.mean().logit(eps=1e-3).item()

        def batches(step: int) -> tuple[Tensor, Rows]:
            rows = drawn_at(step, settings.batch_size, len(train), self.setup.seed)
            return inputs(rows), rows

        def loss(batch: tuple[Tensor, Rows]) -> dict[str, Tensor]:
            given, rows = batch[0].to(self.device), batch[1]
            output = self.model.classify(given if settings.frozen else self.model.backbone(given))
            losses = {"strip": binary_cross_entropy_with_logits(output.logits, labels[rows].to(self.device))}
            if marks is not None and output.mark_logits is not None:
                truth = marks[rows].to(self.device)
                losses["tile"] = binary_cross_entropy_with_logits(output.mark_logits + prior, truth)
            return losses

        # Checkpoints hold it too: a resumed job finds its own features, and its clock has counted those.
        resumable = torch.nn.Sequential(self.model)
        resumable.register_buffer("cached_seconds", self.cached_seconds)
        loop.train(resumable, batches, loss, settings, self.device, training, self._as_it_stands)
        self.details["cached_seconds"] = self.cached_seconds.item()

    def predict(self, strip: Image) -> Verdict:
        tiles = as_input(cut_tiles(strip), self.settings.tile_size).to(self.device)
        return self._verdict(*self.networks["trunk"](tiles))

    def _as_it_stands(self) -> Callable[[Image], Verdict]:
        """For the validation curve. A frozen trunk would cost more at each point than the training does."""
        if not self.settings.frozen:
            return self.predict
        return lambda strip: self._verdict(self._store.of(cut_tiles(strip), np.arange(TILES)[None])[0])

    @cached_property
    def _store(self) -> FeatureStore:
        return FeatureStore(self.model.backbone, self.settings)

    def _verdict(self, features: Tensor) -> Verdict:
        with torch.inference_mode():
            output = self.model.classify(features)
        score = output.logits.sigmoid().item()
        return Verdict(
            score,
            attention=None if output.attention is None else output.attention[0].cpu().numpy(),
            mark_scores=None if output.mark_logits is None else output.mark_logits[0].sigmoid().cpu().numpy(),
            period=None if output.periods is None or score < THRESHOLD else int(output.periods),
        )

    def save(self, folder: Path) -> None:
        save_weights(self.model, folder)

    def load(self, folder: Path) -> None:
        load_weights(self.model, folder)

    def describe(self) -> Description:
        settings = self.settings
        changes = {
            f"{settings.blocks} blocks": settings.blocks < 5,
            f"width {settings.width:g}": settings.width < 1,
            "frozen": settings.frozen,
            "squeezed": settings.squeezed,
            f"{settings.tile_size} px": True,
        }
        return Description(
            backbone=", ".join(["VGG16", *(text for text, applies in changes.items() if applies)]),
            pretrained=settings.pretrained,
            parameters=sum(parameter.numel() for parameter in self.model.parameters()),
            details=self.details,
            pretrained_on="ImageNet" if settings.weights == IMAGENET else "",
        )

    def _cached_inputs(self, train: Strips) -> Callable[[Rows], Tensor]:
        features = frozen_features(self.model.backbone, train, self.settings)
        self.cached_seconds.fill_(features.cached_seconds)
        self.model.calibrate(features.vectors)
        return lambda rows: features.vectors[features.rows[rows].ravel()]

    def _pixel_inputs(self, train: Strips) -> Callable[[Rows], Tensor]:
        sample = np.random.default_rng(self.setup.seed).permutation(train.layout)[:CALIBRATION_STRIPS]
        self.model.calibrate(run_trunk(self.model.backbone, train.pool, sample, self.settings))
        return lambda rows: as_input(train.pool[train.layout[rows].ravel()], self.settings.tile_size)
