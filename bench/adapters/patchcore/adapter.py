"""The adapter of PatchCore."""

from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from bench.adapters.common.folding import fold
from bench.adapters.common.storage import load_weights, read_tensors, save_weights
from bench.adapters.common.trunk import Trunk
from bench.adapters.patchcore.coreset import Pool, nearest
from bench.adapters.patchcore.patches import STRIDES, patch_features
from bench.adapters.patchcore.settings import PatchCoreSettings
from bench.adapters.protocol import Description, Setup, Training
from bench.core.anomaly import Anomaly
from bench.core.detection import Sample
from bench.core.images import Image

MEMORIES = "memories.safetensors"
STAGES = 3


class PatchCore:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings = setup, PatchCoreSettings.model_validate(setup.settings)
        stages = self.settings.trunk.model_copy(update={"backbone_stages": STAGES})
        self.trunk = Trunk(stages, setup.channels, STRIDES).eval()
        self.memories: list[Tensor] = []
        """For each view, the good patches that it keeps."""
        self.learnt_from = 0

    @torch.no_grad()
    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        settings, seed = self.settings, self.setup.seed
        self.trunk.start()
        self._prepare()
        samples, self.learnt_from = settings.within_budget(train, seed), 0

        def report(picked: int = 0) -> None:
            training.report(self.learnt_from, len(samples), {})

        pools = [Pool(settings.coreset, settings.max_memory, seed, report) for _ in settings.views]
        for sample in samples:
            report()
            for pool, patches in zip(pools, self._features(sample.read()), strict=True):
                pool.add(patches.flatten(0, 1))
            self.learnt_from += 1
        self.memories = [pool.coreset() for pool in pools]

    @torch.no_grad()
    def predict(self, image: Image) -> Anomaly:
        distances = [
            nearest(patches.flatten(0, 1), memory).sqrt().view(patches.shape[:2])
            for patches, memory in zip(self._features(image), self.memories, strict=True)
        ]
        heat = torch.stack(distances).mean(0).cpu().numpy()
        return Anomaly(float(heat.max()), heat)

    def save(self, folder: Path) -> None:
        save_weights(self.trunk, folder)
        memories = {str(place): memory.cpu() for place, memory in enumerate(self.memories)}
        (folder / MEMORIES).write_bytes(safetensors.torch.save(memories))

    def load(self, folder: Path) -> None:
        self._prepare()
        load_weights(self.trunk, folder)
        stored = read_tensors(folder / MEMORIES)
        self.memories = [stored[str(place)].to(self.setup.device) for place in range(len(stored))]

    def describe(self) -> Description:
        return self.settings.description(images=self.learnt_from, memory=sum(map(len, self.memories)))

    def _prepare(self) -> None:
        if self.trunk.foldable:
            fold(self.trunk)
        self.trunk.to(self.setup.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _features(self, image: Image) -> list[Tensor]:
        return patch_features(image, self.trunk, self.settings, self.setup.device)
