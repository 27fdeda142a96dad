"""A detector whose framework supplies the network and the loss, and the harness everything else."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path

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
from bench.adapters.common.trunk import Trunk
from bench.adapters.protocol import Description, Setup, Training
from bench.core.detection import Detections, Sample
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.runtimes.network import Network, Tensors
from bench.training import loop
from bench.training.batches import Batch, Batches, canvas_size
from bench.training.convolutions import faster_convolutions
from bench.training.frames import FrameStore
from bench.training.graphs import graphed
from bench.training.views import views_within

TRACE_SIDE = 128
LEAST_TILE_CANDIDATES = 100


class LoopDetector[Settings: DetectorSettings](ABC):
    """`model` takes a batch of uint8 images to a tuple of tensors, which `losses` and `candidates` read."""

    schema: type[Settings]
    on_shared_loop = True
    """A card's schema alone does not put its row in the closed division."""
    foldable = True
    """Whether the model's layers run in the order that `folding` assumes."""
    implies_backbone = False
    """Whether its name, such as YOLO11n or SSD, makes a reader expect a backbone of its own."""
    traceable = True
    """Whether `detect` takes one path whatever the image shows, as `bench export` needs."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.settings = self.schema.model_validate(dict(setup.settings))
        self.device = torch.device(setup.device)
        self.cached_seconds = 0.0

    @abstractmethod
    def build(self) -> nn.Module:
        """The model, at a random start."""

    def start(self) -> None:  # noqa: B027 - most models have nothing to load
        """Loads the weights that training starts from, except those of a `Trunk`, which loads its own."""

    @abstractmethod
    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]: ...

    @abstractmethod
    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates: ...

    def sampled_layers(self) -> list[nn.Module]:
        """The 3x3 convolutions whose output reaches the loss at only a few positions."""
        return []

    def backbone(self) -> tuple[str, bool | None]:
        """Of a model without a `Trunk`: its name in a table, and whether it starts pretrained."""
        return "", None

    @cached_property
    def model(self) -> nn.Module:
        torch.manual_seed(self.setup.seed)
        return self.build().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @cached_property
    def trunk(self) -> Trunk | None:
        return next((module for module in self.model.modules() if isinstance(module, Trunk)), None)

    @cached_property
    def networks(self) -> dict[str, Network]:
        return self.compilable()

    def compilable(self) -> dict[str, Network]:
        model = copy.deepcopy(self.model).eval().requires_grad_(False)
        fold(self._foldable_part(model))
        side = self.settings.tile or TRACE_SIDE
        example = torch.zeros(1, side, side, self.setup.channels, dtype=torch.uint8, device=self.device)
        return {"trunk": Network(model, (example,))}

    def canvas(self, train: Sequence[Sample]) -> tuple[int, int]:
        return canvas_size(train, self.settings)

    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        settings = self.settings
        if settings.on_trunk and not self.trunk:
            raise BadInput(
                f"This model does not use `Trunk`, so it would ignore backbone = {settings.backbone}. "
                'Say backbone = "native" in its card.'
            )
        with torch.no_grad():
            self.start()
            if self.trunk:
                self.trunk.start()
        with ExitStack() as stack:
            frames = stack.enter_context(closing(FrameStore(train)))
            stack.enter_context(folded_while_training(self._foldable_part(self.model)))
            stack.enter_context(faster_convolutions(self.model, self.sampled_layers()))
            batches = Batches(frames, settings, self.setup.seed, self.canvas(train))
            example, crops = batches(0).images.to(self.device), settings.steps * settings.batch_size
            cache = self.trunk and stack.enter_context(
                self.trunk.caching(example, min(crops, settings.distinct_crops or crops))
            )
            forward = self._training_pass(example)

            def loss(batch: Batch) -> dict[str, Tensor]:
                batch = batch.to(self.device)
                return self.losses(forward(batch.images), batch)

            loop.train(self.model, batches, loss, settings, self.device, training, self._as_it_stands)
        self.cached_seconds = cache.saved_seconds if cache else 0.0
        self.__dict__.pop("networks", None)

    def _as_it_stands(self) -> Callable[[Image], Detections]:
        self._twin.model.eval().load_state_dict(self.model.state_dict())
        self._twin.__dict__.pop("networks", None)
        return self._twin.predict

    @cached_property
    def _twin(self) -> LoopDetector[Settings]:
        """It predicts for the validation curve, since training alters how this one's layers run."""
        return type(self)(replace(self.setup, settings=self.settings.model_dump()))

    def _foldable_part(self, model: nn.Module) -> nn.Module:
        trunks = (module for module in model.modules() if isinstance(module, Trunk))
        return model if self.foldable else nn.ModuleList(trunks)

    def _training_pass(self, images: Tensor) -> Callable[[Tensor], Tensors]:
        if self.device.type != "cuda":
            return self.model
        return graphed(self.model.train(), images, self.settings)

    def predict(self, image: Image, largest: tuple[int, int] | None = None) -> Detections:
        """`largest` is a height and width that no defect exceeds. It spares the views for longer ones."""
        settings = self.settings
        if largest and settings.squeezed_views:
            sides = settings.scale * largest[1], settings.scale * largest[0]
            views = views_within(sides, settings.squeezed_views, settings.longest_box)
            settings = settings.model_copy(update={"squeezed_views": views})
        with torch.no_grad():
            return predict_frame(image, self._detect_from_host, self.setup.max_detections, settings)

    def _detect_from_host(self, images: Tensor, most: int) -> BatchDetections:
        if self.device.type == "cuda":
            images = images.pin_memory().to(self.device, non_blocking=True)
        return BatchDetections(*(part.cpu() for part in self.detect(images, most)))

    def detect(self, images: Tensor, most: int) -> BatchDetections:
        batch_size, height, width = map(int, images.shape[:3])
        count = max(CANDIDATES_PER_DETECTION * most // batch_size, LEAST_TILE_CANDIDATES)
        boxes, scores, labels = self.candidates(self.run_network(images), height, width, count)
        candidates = Candidates(clip(boxes, height, width), scores, labels)
        return suppress(candidates, len(self.setup.classes), most, self.settings)

    def run_network(self, images: Tensor) -> Tensors:
        return self.networks["trunk"](images)

    def save(self, folder: Path) -> None:
        save_weights(self.model, folder)

    def load(self, folder: Path) -> None:
        load_weights(self.model, folder)
        self.__dict__.pop("networks", None)

    def describe(self) -> Description:
        settings = self.settings
        name, pretrained = (settings.trunk_name(), settings.pretrained) if self.trunk else self.backbone()
        return Description(
            name,
            pretrained,
            sum(parameter.numel() for parameter in self.model.parameters()),
            {"cached_seconds": self.cached_seconds} if self.cached_seconds else {},
            settings.pretrained_on if pretrained else "",
            f"on {name.partition(' (')[0]}" if self.trunk and self.implies_backbone else "",
        )
