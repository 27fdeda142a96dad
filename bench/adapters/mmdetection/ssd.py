"""SSD. On its own VGG16 it takes one tile, as published. On the shared trunk it takes any size."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from bench.adapters.common.detector import LoopDetector
from bench.adapters.common.imagenet import load_backbone, read_weights
from bench.adapters.common.pixels import by_position
from bench.adapters.common.suppression import Candidates, at, most_confident
from bench.adapters.common.trunk import Trunk
from bench.adapters.mmdetection.anchors import NEGATIVE, anchors_by_level, assign, decode
from bench.adapters.mmdetection.framework import build_model, first_layer
from bench.adapters.mmdetection.settings import SSDSettings
from bench.core.detection import Sample
from bench.runtimes.network import Tensors
from bench.training.batches import Batch

STRIDES = (8, 16, 32, 64, 128, 256)
LEVEL_WIDTHS = (512, 1024, 512, 256, 256, 256)
RATIOS = ([2], [2, 3], [2, 3], [2, 3], [2], [2])
ANCHOR_SIDES = (21, 45, 99, 153, 207, 261, 315)
# On the shared trunk. Coarser levels would see little but padding in a training crop.
TRUNK_LEVELS = 4
VGG_LAYERS = 30
NEGATIVES_PER_POSITIVE = 3


class SSDTrunk(nn.Module):
    """Class logits and anchor deltas, by position."""

    def __init__(self, detector: Any, channels: int) -> None:
        super().__init__()
        self.pixels, self.detector = first_layer(detector, channels), detector

    def forward(self, images: Tensor) -> Tensors:
        logits, deltas = self.detector(self.pixels(images))
        return by_position(logits, self.detector.bbox_head.cls_out_channels), by_position(deltas, 4)


class SSD(LoopDetector[SSDSettings]):
    schema = SSDSettings
    implies_backbone = True

    def build(self) -> nn.Module:
        if self.settings.on_trunk:
            trunk = Trunk(self.settings, self.setup.channels, STRIDES[:2])
            widths = (
                *trunk.channels,
                *(trunk.channels[1] * width // LEVEL_WIDTHS[1] for width in LEVEL_WIDTHS[2:]),
            )
            return SSDTrunk(build_model(self._config({"type": lambda: trunk}, widths)), self.setup.channels)
        vgg = {"type": "SSDVGG", "depth": 16}
        detector: Any = build_model(self._config(vgg, tuple(map(self._thin, LEVEL_WIDTHS))))
        detector.backbone.bn_eval = False
        channels = self.setup.channels
        for index, layer in enumerate(detector.backbone.features):
            if isinstance(layer, nn.Conv2d):
                detector.backbone.features[index] = self._resized(layer, channels)
                channels = self._thin(layer.out_channels)
        return SSDTrunk(detector, self.setup.channels)

    def _thin(self, channels: int) -> int:
        return round(channels * self.settings.width / 4) * 4

    def _resized(self, layer: Any, inputs: int) -> nn.Module:
        """MMDetection's VGG has one width and takes colour only."""
        outputs, pretrained = self._thin(layer.out_channels), self.settings.pretrained
        conv = nn.Conv2d(
            inputs, outputs, layer.kernel_size, 1, layer.padding, layer.dilation, bias=pretrained
        )
        # From a random start, so deep a plain network hardly learns without normalisation.
        return conv if pretrained else nn.Sequential(conv, nn.BatchNorm2d(outputs))

    @cached_property
    def strides(self) -> tuple[int, ...]:
        return STRIDES[:TRUNK_LEVELS] if self.settings.on_trunk else STRIDES

    def _config(self, backbone: dict[str, Any], widths: tuple[int, ...]) -> dict[str, Any]:
        levels = len(self.strides)
        widths, side = widths[:levels], self.settings.tile or STRIDES[-1]
        return {
            "type": "SingleStageDetector",
            "backbone": backbone,
            "neck": {
                "type": "SSDNeck",
                "in_channels": widths[:2],
                "out_channels": widths,
                # On one cell, both strides compute the same, but oneDNN's bf16 gradient is garbage at 2.
                "level_strides": [2 if side > stride else 1 for stride in self.strides[1:-1]],
                "level_paddings": (1,) * (levels - 2),
            },
            "bbox_head": {
                "type": "SSDHead",
                "in_channels": widths,
                "num_classes": len(self.setup.classes),
                "anchor_generator": {
                    "type": "SSDAnchorGenerator",
                    "scale_major": False,
                    "strides": self.strides,
                    "ratios": RATIOS[:levels],
                    "min_sizes": ANCHOR_SIDES[:levels],
                    "max_sizes": ANCHOR_SIDES[1 : levels + 1],
                },
                "bbox_coder": {"type": "DeltaXYWHBBoxCoder", "target_stds": [0.1, 0.1, 0.2, 0.2]},
                # From larger weights, hard-negative mining teaches a short run to give one answer everywhere.
                "init_cfg": {"type": "Normal", "layer": "Conv2d", "std": 0.001},
            },
            "train_cfg": {
                "assigner": {
                    "type": "MaxIoUAssigner",
                    "pos_iou_thr": 0.5,
                    "neg_iou_thr": 0.5,
                    "min_pos_iou": 1e-4,
                }
            },
        }

    @cached_property
    def head(self) -> Any:
        return self.model.get_submodule("detector.bbox_head")

    def _anchors(self, height: int, width: int) -> Tensor:
        return torch.cat(anchors_by_level(self.head.prior_generator, height, width, self.device))

    def canvas(self, train: Sequence[Sample]) -> tuple[int, int]:
        return super().canvas(train) if self.trunk else (self.settings.tile, self.settings.tile)

    def start(self) -> None:
        if self.settings.pretrained and not self.trunk:
            layers: Any = self.model.get_submodule("detector.backbone.features")
            vgg = nn.ModuleDict({"features": layers[:VGG_LAYERS]})
            load_backbone(vgg, read_weights(self.settings.source), self.settings.source)

    def backbone(self) -> tuple[str, bool]:
        thin = f" ({self.settings.width:g} wide)" if self.settings.width < 1 else ""
        return f"VGG16{thin}", self.settings.pretrained

    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]:
        """`SSDHead`'s loss for the whole batch, except that hard negatives are mined across it.

        Mined image by image, a clean crop would have none, and its false alarms would go unpunished.
        """
        logits, deltas = (output.float() for output in outputs)
        anchors = self._anchors(*batch.images.shape[1:3])
        owner = assign(anchors[None], batch.boxes, batch.labels, self.head.assigner)
        image, anchor = (owner >= 0).nonzero().unbind(1)
        box = owner[image, anchor]
        labels = torch.full_like(owner, self.head.num_classes).index_put(
            (image, anchor), batch.labels[image, box]
        )
        each = nn.functional.cross_entropy(logits.transpose(1, 2), labels, reduction="none")
        positives, negatives = max(1, len(box)), each[owner == NEGATIVE]
        hardest = negatives.topk(min(NEGATIVES_PER_POSITIVE * positives, len(negatives)), sorted=False).values
        targets = self.head.bbox_coder.encode(anchors[anchor], batch.boxes[image, box])
        return {
            "cls": (each[image, anchor].sum() + hardest.sum()) / positives,
            "box": nn.functional.smooth_l1_loss(deltas[image, anchor], targets, reduction="sum") / positives,
        }

    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates:
        logits, deltas = outputs
        scores, index, labels = most_confident(logits.float().softmax(-1)[..., :-1], count)
        return Candidates(
            decode(self._anchors(height, width)[index], at(deltas, index).float(), self.head.bbox_coder),
            scores,
            labels,
        )
