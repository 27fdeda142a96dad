"""The adapter of PatchCore."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from bench.adapters.common.pixels import GREY_MEAN
from bench.adapters.common.storage import load_weights, read_tensors, save_weights
from bench.adapters.patchcore.coreset import Pool, nearest
from bench.adapters.patchcore.settings import PatchCoreSettings
from bench.adapters.patchcore.views import Grid, View
from bench.adapters.protocol import Description, Setup, Training
from bench.core.anomaly import Anomaly
from bench.core.detection import Sample
from bench.core.images import Image

MEMORIES = "memories.safetensors"
CONTEXT_SIZE = 0.5


class PatchCore:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.settings = settings = PatchCoreSettings.model_validate(setup.settings)
        self.views = [View(settings.trunk, setup.channels, settings.scale, settings.tile)]
        if settings.context:
            size = CONTEXT_SIZE * settings.scale
            self.views.append(View(settings.context_trunk, setup.channels, size, settings.tile))
        self.network = nn.ModuleList(self.views)
        self.memories: list[Tensor] = []
        """For each view, the good patches that it keeps."""
        self.learnt_from = 0

    @torch.no_grad()
    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        settings, seed = self.settings, self.setup.seed
        for view in self.views:
            view.start()
        self._freeze()
        samples, self.learnt_from = settings.within_budget(train, seed), 0

        def report(picked: int = 0) -> None:
            training.report(self.learnt_from, len(samples), {})

        pools = [Pool(settings.coreset, settings.max_memory, seed, report) for _ in self.views]
        for sample in samples:
            report()
            pixels, grid = self._prepared(sample.read())
            for pool, view in zip(pools, self.views, strict=True):
                pool.add(view(pixels, grid).flatten(0, 1))
            self.learnt_from += 1
        self.memories = [pool.coreset() for pool in pools]

    @torch.no_grad()
    def predict(self, image: Image) -> Anomaly:
        pixels, grid = self._prepared(image)
        maps = []
        for view, memory in zip(self.views, self.memories, strict=True):
            patches = view(pixels, grid)
            maps.append(
                view.heat(nearest(patches.flatten(0, 1), memory).sqrt().view(patches.shape[:2]), grid)
            )
        heat = maps[0].lerp(maps[-1], self.settings.context).cpu().numpy()
        return Anomaly(float(heat.max()), heat)

    def save(self, folder: Path) -> None:
        save_weights(self.network, folder)
        memories = {str(place): memory.cpu() for place, memory in enumerate(self.memories)}
        (folder / MEMORIES).write_bytes(safetensors.torch.save(memories))

    def load(self, folder: Path) -> None:
        self._freeze()
        load_weights(self.network, folder)
        stored = read_tensors(folder / MEMORIES)
        self.memories = [stored[str(place)].to(self.setup.device) for place in range(len(stored))]

    def describe(self) -> Description:
        settings = self.settings
        about = settings.description(images=self.learnt_from, memory=sum(map(len, self.memories)))
        if not settings.has_second_backbone:
            return about
        return replace(
            about, backbone=f"{about.backbone} + {settings.context_trunk.trunk_name()}", pretrained_on=""
        )

    def _freeze(self) -> None:
        for view in self.views:
            view.freeze()
        self.network.to(self.setup.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _prepared(self, image: Image) -> tuple[Tensor, Grid]:
        """The pixels as (1, channels, height, width), and the rows and columns of their heat map."""
        settings = self.settings
        pixels = torch.tensor(image, device=self.setup.device)[None].permute(0, 3, 1, 2).float()
        if settings.level_brightness:
            pixels *= GREY_MEAN[0] / pixels.mean().clamp(min=1)
        rows, columns = (math.ceil(settings.scale * side / settings.cell) for side in image.shape[:2])
        return pixels, (rows, columns)
