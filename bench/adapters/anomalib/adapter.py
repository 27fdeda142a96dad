"""The adapter of anomalib's models. It cuts frames into tiles, and joins the tiles' heat maps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from bench.adapters.anomalib.building import build, normalisation
from bench.adapters.anomalib.settings import AnomalibSettings
from bench.adapters.common.framing import scaled_size
from bench.adapters.common.storage import WEIGHTS, read_tensors
from bench.adapters.common.tiling import tile_boxes
from bench.adapters.protocol import Description, Setup, Training
from bench.core.anomaly import Anomaly
from bench.core.detection import Sample
from bench.core.errors import BadInput
from bench.core.images import Image

VALIDATION_TILES = 32
PROBE = "probe"


class AnomalibModel:
    module: Any

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings = setup, AnomalibSettings.model_validate(setup.settings)
        self.learnt_from = 0

    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        settings = self.settings
        self._build(with_weights=True)
        from bench.adapters.anomalib import fitting

        tiles = self._some_tiles(settings.within_budget(train, self.setup.seed), settings.max_tiles)
        held_out = (
            self._some_tiles(val[:VALIDATION_TILES], VALIDATION_TILES) if val else tiles[:VALIDATION_TILES]
        )
        data = fitting.GoodTiles(tiles, held_out, self._prepared, settings.batch_size)
        fitting.fit(self.module, data, settings, self.setup, training)
        self.module.to(self.setup.device).eval()
        self.learnt_from = len(tiles)

    @torch.no_grad()
    def predict(self, image: Image) -> Anomaly:
        frame, places = self._framed(image)
        heat, scores = torch.full(frame.shape[:2], -torch.inf), []
        for batch in places.split(self.settings.batch_size):
            found = self.module.model(self._prepared(_cut(frame, batch)).to(self.setup.device))
            scores.append(float(found.pred_score.max()))
            maps = found.pred_score.view(-1, 1, 1) if found.anomaly_map is None else found.anomaly_map
            maps = functional.interpolate(maps.reshape(len(batch), 1, *maps.shape[-2:]), self.settings.tile)
            for (left, top, right, bottom), own in zip(batch.tolist(), maps[:, 0].cpu(), strict=True):
                heat[top:bottom, left:right].clamp_(min=own)
        return Anomaly(float(np.max(scores)), heat.numpy())

    def save(self, folder: Path) -> None:
        state = {name: tensor.cpu().contiguous().clone() for name, tensor in self.module.state_dict().items()}
        (folder / WEIGHTS).write_bytes(safetensors.torch.save(state | {PROBE: self._probe()}))

    def load(self, folder: Path) -> None:
        state = read_tensors(folder / WEIGHTS)
        expected = state.pop(PROBE)
        self._build(with_weights=False)
        self.module.load_state_dict(state)
        self.module.to(self.setup.device).eval()
        if not torch.allclose(self._probe(), expected, rtol=0.02):
            raise BadInput(
                f"anomalib's {self.settings.model} scores otherwise once it is loaded again. "
                "Either it keeps part of what it learns outside its tensors, or anomalib has changed."
            )

    def describe(self) -> Description:
        if self.settings.trunk.on_trunk:
            return self.settings.description(tiles=self.learnt_from)
        return Description(details={"tiles": self.learnt_from})

    def _build(self, with_weights: bool) -> None:
        self.module = build(self.settings, with_weights)
        self._normalise = normalisation(self.module)

    def _probe(self) -> Tensor:
        """The score of a fixed image."""
        shape = self.settings.tile, self.settings.tile, self.setup.channels
        return torch.tensor(
            self.predict(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)).score
        )

    def _framed(self, image: Image) -> tuple[Tensor, Tensor]:
        """The image at its scale, and the xyxy places of its tiles."""
        settings = self.settings
        height, width = (max(length, settings.tile) for length in scaled_size(image, settings.scale))
        way = cv2.INTER_AREA if settings.scale < 1 else cv2.INTER_LINEAR
        frame = torch.from_numpy(cv2.resize(image, (width, height), interpolation=way))
        return frame.view(height, width, -1), tile_boxes(height, width, settings.tile, settings.tile_overlap)

    def _some_tiles(self, samples: Sequence[Sample], most: int) -> Tensor:
        """Equally many of each image, as far as it has them."""
        tiles: list[Tensor] = []
        for done, sample in enumerate(samples[:most]):
            frame, places = self._framed(sample.read())
            allowed = (most - len(tiles)) // (min(len(samples), most) - done)
            tiles += _cut(frame, places[torch.randperm(len(places))[:allowed]])
        return torch.stack(tiles)

    def _prepared(self, tiles: Tensor) -> Tensor:
        return self._normalise(tiles.permute(0, 3, 1, 2).expand(-1, 3, -1, -1).contiguous() / 255)


def _cut(frame: Tensor, places: Tensor) -> Tensor:
    return torch.stack([frame[top:bottom, left:right] for left, top, right, bottom in places.tolist()])
