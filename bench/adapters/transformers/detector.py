"""Any object detector of transformers: its network, matching and loss, without its trainer."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert

from bench.adapters.common.detector import LoopDetector
from bench.adapters.common.pixels import Pixels
from bench.adapters.common.storage import ARCHITECTURE, damaged
from bench.adapters.common.suppression import Candidates, at, most_confident
from bench.adapters.common.trunk import Trunk
from bench.adapters.protocol import Description, Training
from bench.adapters.transformers.architecture import (
    GivenFeatures,
    build_detector,
    feature_strides,
    load_checkpoint,
    read_architecture,
)
from bench.adapters.transformers.settings import TransformersSettings
from bench.core.detection import Sample
from bench.core.errors import BadInput
from bench.runtimes.network import Network, Tensors
from bench.training.batches import Batch, canvas_size
from bench.training.loop import Diverged

# Their traced graphs are known to hold for any number of tiles. The others predict in PyTorch.
TRACEABLE = {"d_fine", "detr", "rt_detr", "rt_detr_v2"}


class QueryNetwork(nn.Module):
    """Takes uint8 images to each query's class logits and box.

    In training it stops before the detector, which needs the true boxes for its denoising queries.
    """

    def __init__(self, first: Trunk | Pixels, detector: Any, given: GivenFeatures | None) -> None:
        super().__init__()
        self.first, self.detector, self.given = first, detector, given

    def forward(self, images: Tensor) -> Tensors:
        inputs = tuple(self.first(images)) if self.given else (self.first(images),)
        if self.training:
            return inputs
        found = self.detect(inputs, images)
        return found.logits, found.pred_boxes

    def detect(self, inputs: Tensors, images: Tensor, labels: Any = None) -> Any:
        """The framework's own forward pass. It stays in fp32, since it holds box coordinates throughout."""
        pixels = inputs[0].float()
        if self.given:
            self.given.maps = tuple(level.float() for level in inputs)
            pixels = images.permute(0, 3, 1, 2).float()  # Only their size is read.
        with torch.autocast(images.device.type, enabled=False):
            return self.detector(pixel_values=pixels, labels=labels)


class TransformersDetector(LoopDetector[TransformersSettings]):
    """Its boxes are shares of the input's size, so it predicts on tiles of the size that it trained on."""

    schema = TransformersSettings
    foldable, implies_backbone = False, True

    @cached_property
    def architecture(self) -> dict[str, Any]:
        return read_architecture(self.settings)

    @property
    def traceable(self) -> bool:  # type: ignore[override]
        return self.architecture["config"]["model_type"] in TRACEABLE

    def build(self) -> nn.Module:
        config, classes = self.architecture["config"], len(self.setup.classes)
        if not self.settings.on_trunk:
            pixels = Pixels(self.architecture["mean"], self.architecture["deviation"])
            return QueryNetwork(pixels, build_detector(config, classes, None), None)
        trunk = Trunk(self.settings, self.setup.channels, feature_strides(config))
        given = GivenFeatures(trunk.channels)
        return QueryNetwork(trunk, build_detector(config, classes, given), given)

    def start(self) -> None:
        if self.settings.from_checkpoint and self.settings.pretrained:
            load_checkpoint(self.model.detector, self.settings)

    def backbone(self) -> tuple[str, bool]:
        config = self.architecture["config"]
        own = config.get("backbone_config") or config
        return own.get("backbone") or own["model_type"], self.settings.pretrained

    def describe(self) -> Description:
        described = super().describe()
        start = self.architecture["trained_on"] if described.pretrained else ""
        details = {**described.details, "tile": self.settings.tile}
        return replace(described, details=details, pretrained_on=start or described.pretrained_on)

    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        config, side = self.architecture["config"], max(canvas_size(train, self.settings))
        if self.settings.tile not in (0, side):
            raise BadInput(
                f"This model's tile is the size that it trains on, {side}. Set `crop`, not `tile`."
            )
        self._use_tile(side)
        places = sum((side // stride) ** 2 for stride in feature_strides(config))
        if "feat_strides" in config and config["num_queries"] > places:
            raise BadInput(
                f"An input of {side} px has {places} places to take queries from, and num_queries is "
                f"{config['num_queries']}. Lower it in `config`, or raise `scale`."
            )
        super().fit(train, val, training)

    def _use_tile(self, side: int) -> None:
        tiling = {"tile": side, "tile_overlap": min(self.settings.tile_overlap, side // 2)}
        self.settings = self.schema.model_validate(self.settings.model_dump() | tiling)

    def canvas(self, train: Sequence[Sample]) -> tuple[int, int]:
        return self.settings.tile, self.settings.tile

    def _training_pass(self, images: Tensor) -> Callable[[Tensor], Tensors]:
        return self.model  # A CUDA graph would hold only the trunk.

    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]:
        height, width = batch.images.shape[1:3]
        shares = box_convert(batch.boxes, "xyxy", "cxcywh") / batch.boxes.new_tensor([width, height] * 2)
        truth = [
            {"class_labels": labels[labels >= 0], "boxes": boxes[labels >= 0]}
            for labels, boxes in zip(batch.labels, shares, strict=True)
        ]
        network: Any = self.model
        try:
            return {"total": network.detect(outputs, batch.images, truth).loss}
        except ValueError as error:
            if "nan" not in str(error):  # Its matcher shows the boxes that it refuses.
                raise
            raise Diverged("The predicted boxes are not finite. Try a lower learning_rate.") from error

    def compilable(self) -> dict[str, Network]:
        # Its forward pass checks tensors' values, which a CUDA graph cannot hold.
        self.model.eval()
        return super().compilable() if self.traceable and self.device.type == "cpu" else {}

    def run_network(self, images: Tensor) -> Tensors:
        return super().run_network(images) if self.networks else self.model(images)

    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates:
        logits, shares = (output.float() for output in outputs)
        has_background = int(logits.shape[2]) > len(self.setup.classes)
        scores = logits.softmax(2)[..., :-1] if has_background else logits.sigmoid()
        best, index, labels = most_confident(scores, count)
        boxes = box_convert(at(shares, index), "cxcywh", "xyxy")
        return Candidates(boxes * torch.tensor([width, height] * 2, device=boxes.device), best, labels)

    def save(self, folder: Path) -> None:
        super().save(folder)
        # With this, a run opens without the checkpoint that it started from.
        (folder / ARCHITECTURE).write_text(json.dumps(self.architecture | {"tile": self.settings.tile}))

    def load(self, folder: Path) -> None:
        try:
            self.architecture = json.loads((folder / ARCHITECTURE).read_bytes())
            self._use_tile(self.architecture["tile"])
            self.model.eval()
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise damaged(folder / ARCHITECTURE, str(error)) from error
        super().load(folder)
