"""A detector whose framework supplies the network and the loss, and the harness everything else."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from bench.adapters.common.folding import fold, folded_while_training
from bench.adapters.common.framing import predict_frame
from bench.adapters.common.settings import DetectorSettings
from bench.adapters.common.storage import load_weights, save_weights
from bench.adapters.common.suppression import (
    CANDIDATES_PER_DETECTION,
    BatchDetections,
    Candidates,
    clip,
    suppress,
)
from bench.adapters.protocol import Description, Setup, Training
from bench.core.detection import Detections, Sample
from bench.core.images import Image
from bench.runtimes.network import Network, Tensors
from bench.training import loop
from bench.training.batches import Batch, Batches, canvas_size
from bench.training.frames import FrameStore
from bench.training.graphs import graphed

Settings = TypeVar("Settings", bound=DetectorSettings)

TRACE_SIDE = 128
LEAST_TILE_CANDIDATES = 100


class LoopDetector(ABC, Generic[Settings]):
    """`model` takes a batch of uint8 images to a tuple of tensors, which `losses` and `candidates` read."""

    schema: type[Settings]
    foldable = True
    """Whether the model's layers run in the order that `folding` assumes."""
    traceable = True
    """Whether `detect` takes one path whatever the image shows, as `bench export` needs."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.settings = self.schema.model_validate(dict(setup.settings))
        self.device = torch.device(setup.device)

    @abstractmethod
    def build(self) -> nn.Module:
        """The model, at a random start."""

    @abstractmethod
    def start(self) -> None:
        """Loads the weights that training starts from, where the card names any."""

    @abstractmethod
    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]: ...

    @abstractmethod
    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates: ...

    @abstractmethod
    def backbone(self) -> tuple[str, bool]:
        """Its name in a table, and whether it starts from pretrained weights."""

    @cached_property
    def model(self) -> nn.Module:
        torch.manual_seed(self.setup.seed)
        return self.build().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @cached_property
    def networks(self) -> dict[str, Network]:
        return self.compilable()

    def compilable(self) -> dict[str, Network]:
        model = copy.deepcopy(self.model).eval().requires_grad_(False)
        if self.foldable:
            fold(model)
        side = self.settings.tile or TRACE_SIDE
        example = torch.zeros(1, side, side, self.setup.channels, dtype=torch.uint8, device=self.device)
        return {"trunk": Network(model, (example,))}

    def canvas(self, train: Sequence[Sample]) -> tuple[int, int]:
        return canvas_size(train, self.settings)

    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        with torch.no_grad():
            self.start()
        with (
            closing(FrameStore(train)) as frames,
            folded_while_training(self.model if self.foldable else nn.Identity()),
        ):
            batches = Batches(frames, self.settings, self.setup.seed, self.canvas(train))
            forward = self._training_pass(batches(0).images)

            def loss(batch: Batch) -> dict[str, Tensor]:
                batch = batch.to(self.device)
                return self.losses(forward(batch.images), batch)

            loop.train(self.model, batches, loss, self.settings, self.device, training, self._as_it_stands)
        self.__dict__.pop("networks", None)

    def _as_it_stands(self) -> Callable[[Image], Detections]:
        self._twin.model.eval().load_state_dict(self.model.state_dict())
        self._twin.__dict__.pop("networks", None)
        return self._twin.predict

    @cached_property
    def _twin(self) -> "LoopDetector[Settings]":
        """It predicts for the validation curve, since training alters how this one's layers run."""
        return type(self)(self.setup)

    def _training_pass(self, images: Tensor) -> Callable[[Tensor], Tensors]:
        if self.device.type != "cuda":
            return self.model
        return graphed(self.model.train(), images.to(self.device), self.settings)

    def predict(self, image: Image) -> Detections:
        with torch.no_grad():
            return predict_frame(image, self._detect_from_host, self.setup.max_detections, self.settings)

    def _detect_from_host(self, images: Tensor, most: int) -> BatchDetections:
        if self.device.type == "cuda":
            images = images.pin_memory().to(self.device, non_blocking=True)
        return BatchDetections(*(part.cpu() for part in self.detect(images, most)))

    def detect(self, images: Tensor, most: int) -> BatchDetections:
        batch_size, height, width = map(int, images.shape[:3])
        count = max(CANDIDATES_PER_DETECTION * most // batch_size, LEAST_TILE_CANDIDATES)
        boxes, scores, labels = self.candidates(self.networks["trunk"](images), height, width, count)
        candidates = Candidates(clip(boxes, height, width), scores, labels)
        return suppress(candidates, len(self.setup.classes), most, self.settings)

    def save(self, folder: Path) -> None:
        save_weights(self.model, folder)

    def load(self, folder: Path) -> None:
        load_weights(self.model, folder)
        self.__dict__.pop("networks", None)

    def describe(self) -> Description:
        return Description(*self.backbone(), sum(parameter.numel() for parameter in self.model.parameters()))
