"""Any Ultralytics detector: its network, assignment and loss, without its trainer."""

import json
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from scipy.special import logit
from torch import Tensor, nn
from torchvision.ops import box_convert

from bench.adapters.common.detector import LoopDetector
from bench.adapters.common.grid import boxes_around, expected_distances, grid_points, level_sizes
from bench.adapters.common.pixels import Pixels, by_position
from bench.adapters.common.storage import damaged
from bench.adapters.common.suppression import Candidates, at, most_confident
from bench.adapters.common.trunk import Trunk
from bench.adapters.ultralytics.architecture import (
    build_network,
    read_architecture,
    read_checkpoint,
    without_outside_weights,
)
from bench.adapters.ultralytics.framework import v8DetectionLoss
from bench.adapters.ultralytics.grafting import Tap, graft, tapped_layers
from bench.adapters.ultralytics.settings import YoloSettings, model_file
from bench.runtimes.network import Network, Tensors
from bench.training.batches import STRIDE, Batch

ARCHITECTURE = "architecture.json"
# Momentum times steps: what is left of the initial statistics is e to the minus this.
SETTLING = 12


class YoloTrunk(nn.Module):
    """Class logits and box distributions, by position. Decoding them all would be wasted work."""

    def __init__(self, network: Any, trunk: Trunk | None = None) -> None:
        super().__init__()
        channels, self.coarsest = network.yaml["channels"], int(network.stride.max())
        self.pixels, self.network = Pixels((0.0,) * channels, (255.0,) * channels), network
        self.trunk = trunk

    def forward(self, images: Tensor) -> Tensors:
        *layers, head = self.network.model
        kept: list[Any] = []
        if self.coarsest > STRIDE:
            height, width = images.shape[1:3]
            images = nn.functional.pad(images, (0, 0, 0, -width % self.coarsest, 0, -height % self.coarsest))
        latest = shared = (self.trunk or self.pixels)(images)
        for layer in layers:
            if isinstance(layer, Tap):
                latest = shared
            sources = [layer.f] if isinstance(layer.f, int) else layer.f
            inputs = [latest if source == -1 else kept[source] for source in sources]
            latest = layer(inputs[0] if isinstance(layer.f, int) else inputs)
            kept.append(latest if layer.i in self.network.save else None)
        levels = [latest if source == -1 else kept[source] for source in head.f]
        logits = [branch(level) for branch, level in zip(head.cv3, levels, strict=True)]
        sides = [branch(level) for branch, level in zip(head.cv2, levels, strict=True)]
        return by_position(logits, head.nc), by_position(sides, 4 * head.reg_max)


def _padded(height: int, width: int, strides: tuple[int, ...]) -> tuple[int, int]:
    return height + -height % max(strides), width + -width % max(strides)


def decoded(outputs: Tensors, height: int, width: int, strides: tuple[int, ...], count: int) -> Candidates:
    """The most confident boxes in the outputs of a `YoloTrunk`."""
    logits, sides = outputs
    best, index, labels = most_confident(logits, count)
    points = grid_points(*_padded(height, width, strides), strides, logits.device)[index]
    return Candidates(
        boxes_around(points, expected_distances(at(sides, index).float())), best.sigmoid(), labels
    )


class Yolo(LoopDetector[YoloSettings]):
    schema = YoloSettings
    foldable, implies_backbone = False, True

    @cached_property
    def architecture(self) -> dict[str, Any]:
        return read_architecture(self.settings, self.setup.channels)

    def build(self) -> nn.Module:
        network = build_network(self.architecture, len(self.setup.classes))
        if not self.settings.on_trunk:
            return YoloTrunk(network)
        tapped = tapped_layers(network)
        trunk = Trunk(self.settings, self.setup.channels, [stride for stride, _ in tapped.values()])
        graft(network, tapped, trunk.channels)
        return YoloTrunk(network, trunk)

    @cached_property
    def network(self) -> Any:
        return self.model.network

    @cached_property
    def strides(self) -> tuple[int, ...]:
        return tuple(int(stride) for stride in self.network.stride)

    def compilable(self) -> dict[str, Network]:
        networks = super().compilable()
        trunk: Any = networks["trunk"].module
        trunk.network.fuse(verbose=False)
        return networks

    def start(self) -> None:
        # At Ultralytics' 0.03, a short run would end with statistics that still hold their initial values.
        for layer in self.network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = min(1.0, max(layer.momentum or 0, SETTLING / self.settings.steps))
        if self.settings.from_checkpoint:
            self.network.load(read_checkpoint(model_file(self.settings.model)), verbose=False)

    def backbone(self) -> tuple[str, bool]:
        name = {"yolov3": "Darknet-53", "yolov4": "CSPDarknet-53"}.get(
            stem := Path(self.settings.model).stem, stem
        )
        if (self.settings.width, self.settings.depth) != (1, 1) and not self.settings.from_checkpoint:
            name += f" ({self.settings.width:g} wide, {self.settings.depth:g} deep)"
        return name, self.settings.from_checkpoint

    @cached_property
    def criterion(self) -> Any:
        settings = self.settings
        self.network.args = SimpleNamespace(
            box=settings.box_weight, cls=settings.class_weight, dfl=settings.distribution_weight
        )
        return v8DetectionLoss(self.network)

    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]:
        logits, sides = (output.float().transpose(1, 2) for output in outputs)
        count, height, width = batch.images.shape[:3]
        height, width = _padded(height, width, self.strides)
        # The criterion reads only the sizes of the feature maps.
        maps = [logits.new_empty(count, 0, *size) for size in level_sizes(height, width, self.strides)]
        image, place = (batch.labels >= 0).nonzero().unbind(1)
        boxes = box_convert(batch.boxes[image, place], "xyxy", "cxcywh")
        boxes[:, 0::2] /= width
        boxes[:, 1::2] /= height
        truth = {"batch_idx": image, "cls": batch.labels[image, place], "bboxes": boxes}
        with torch.autocast(self.device.type, enabled=False):
            parts, _ = self.criterion({"boxes": sides, "scores": logits, "feats": maps}, truth)
        return dict(zip(("box", "cls", "dfl"), parts / count, strict=True))

    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates:
        if self.device.type == "cpu" and not torch.jit.is_tracing():
            # On a small image, decoding boxes that suppression will drop is a fifth of the time.
            count = min(count, max(1, int((outputs[0] > logit(self.settings.min_score)).sum())))
        return decoded(outputs, height, width, self.strides, count)

    def save(self, folder: Path) -> None:
        super().save(folder)
        # With this, a run opens without the YAML or the weights that it started from.
        described = {key: value for key, value in self.architecture.items() if key != "yaml_file"}
        (folder / ARCHITECTURE).write_text(json.dumps(described))

    def load(self, folder: Path) -> None:
        try:
            self.architecture = without_outside_weights(json.loads((folder / ARCHITECTURE).read_bytes()))
            self.model.eval()
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
            raise damaged(folder / ARCHITECTURE, str(error)) from error
        super().load(folder)
