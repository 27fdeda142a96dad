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
from bench.adapters.common.storage import ARCHITECTURE, damaged
from bench.adapters.common.suppression import Candidates, at, most_confident
from bench.adapters.common.trunk import Trunk
from bench.adapters.ultralytics.architecture import (
    build_network,
    read_architecture,
    read_checkpoint,
    without_outside_weights,
)
from bench.adapters.ultralytics.framework import E2ELoss, v8DetectionLoss
from bench.adapters.ultralytics.grafting import Tap, graft, tapped_layers
from bench.adapters.ultralytics.own_layers import layer_input, own_layers
from bench.adapters.ultralytics.settings import YoloSettings, model_file
from bench.runtimes.network import Network, Tensors
from bench.training.batches import STRIDE, Batch

# Momentum times steps: what is left of the initial statistics is e to the minus this.
SETTLING = 12


class YoloTrunk(nn.Module):
    """Class logits and box distributions, by position. Decoding them all would be wasted work.

    An NMS-free model gives those of its one-to-one head, and in training those of the other head after them.
    """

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
            latest = layer(layer_input(layer, latest, kept))
            kept.append(latest if layer.i in self.network.save else None)
        levels = layer_input(head, latest, kept)
        if not head.end2end:
            return _by_position(head, levels, **head.one2many)
        if not self.training:
            return _by_position(head, levels, **head.one2one)
        # Only the one-to-many head teaches the layers below.
        one_to_one = _by_position(head, [level.detach() for level in levels], **head.one2one)
        return one_to_one + _by_position(head, levels, **head.one2many)


def _by_position(
    head: Any, levels: list[Tensor], box_head: nn.ModuleList, cls_head: nn.ModuleList
) -> Tensors:
    logits = [branch(level) for branch, level in zip(cls_head, levels, strict=True)]
    sides = [branch(level) for branch, level in zip(box_head, levels, strict=True)]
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
        own = own_layers(self.settings.modules_file())
        network = build_network(self.architecture, len(self.setup.classes), own)
        if network.end2end:
            self.settings = self.settings.model_copy(update={"nms_iou": 1.0})
            # A buffer, so that a resumed run weighs its two heads as a straight one does.
            network.register_buffer("steps_done", torch.tensor(0))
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
        weights = {
            "box": settings.box_weight,
            "cls": settings.class_weight,
            "dfl": settings.distribution_weight,
        }
        # The weight moves to the one-to-one head over Ultralytics' epochs, which are our steps.
        self.network.args = SimpleNamespace(**weights, epochs=settings.steps)
        return (E2ELoss if self.network.end2end else v8DetectionLoss)(self.network)

    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]:
        outputs = tuple(output.float().transpose(1, 2) for output in outputs)
        count, height, width = batch.images.shape[:3]
        height, width = _padded(height, width, self.strides)
        # The criterion reads only the sizes of the feature maps.
        maps = [outputs[0].new_empty(count, 0, *size) for size in level_sizes(height, width, self.strides)]
        image, place = (batch.labels >= 0).nonzero().unbind(1)
        boxes = box_convert(batch.boxes[image, place], "xyxy", "cxcywh")
        boxes[:, 0::2] /= width
        boxes[:, 1::2] /= height
        truth = {"batch_idx": image, "cls": batch.labels[image, place], "bboxes": boxes}
        predicted: dict[str, Any] = {"scores": outputs[0], "boxes": outputs[1], "feats": maps}
        if self.network.end2end:
            predicted = {
                "one2one": predicted,
                "one2many": predicted | {"scores": outputs[2], "boxes": outputs[3]},
            }
            self.criterion.updates = int(self.network.steps_done) - 1
            self.criterion.update()
            self.network.steps_done += 1
        with torch.autocast(self.device.type, enabled=False):
            parts, named = self.criterion(predicted, truth)
        return {name.removesuffix("_loss"): part for name, part in zip(named, parts / count, strict=True)}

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
