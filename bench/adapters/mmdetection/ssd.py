"""SSD on VGG16. Its input is one tile, for which its anchors are laid out."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from bench.adapters.common.detector import LoopDetector
from bench.adapters.common.grid import level_sizes
from bench.adapters.common.imagenet import load_backbone, read_weights
from bench.adapters.common.pixels import Pixels, by_position
from bench.adapters.common.suppression import Candidates, at, most_confident
from bench.adapters.mmdetection.anchors import NEGATIVE, assign, decode
from bench.adapters.mmdetection.framework import build_model
from bench.adapters.mmdetection.settings import SSDSettings
from bench.core.detection import Sample
from bench.runtimes.network import Tensors
from bench.training.batches import Batch

STRIDES = (8, 16, 32, 64, 128, 256)
LEVEL_WIDTHS = (512, 1024, 512, 256, 256, 256)
RATIOS = ([2], [2, 3], [2, 3], [2, 3], [2], [2])
ANCHOR_SIDES = (21, 45, 99, 153, 207, 261, 315)
VGG_LAYERS = 30
NEGATIVES_PER_POSITIVE = 3


class SSDTrunk(nn.Module):
    """Class logits and anchor deltas, by position."""

    def __init__(self, detector: Any, channels: int) -> None:
        super().__init__()
        self.pixels, self.detector = Pixels.imagenet(channels), detector

    def forward(self, images: Tensor) -> Tensors:
        logits, deltas = self.detector(self.pixels(images))
        return by_position(logits, self.detector.bbox_head.cls_out_channels), by_position(deltas, 4)


class SSD(LoopDetector[SSDSettings]):
    schema = SSDSettings

    def build(self) -> nn.Module:
        detector: Any = build_model(self._config())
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

    def _config(self) -> dict[str, Any]:
        widths = tuple(map(self._thin, LEVEL_WIDTHS))
        return {
            "type": "SingleStageDetector",
            "backbone": {"type": "SSDVGG", "depth": 16},
            "neck": {
                "type": "SSDNeck",
                "in_channels": widths[:2],
                "out_channels": widths,
                # On one cell, both strides compute the same, but oneDNN's bf16 gradient is garbage at 2.
                "level_strides": [2 if self.settings.tile > stride else 1 for stride in STRIDES[1:-1]],
                "level_paddings": (1, 1, 1, 1),
            },
            "bbox_head": {
                "type": "SSDHead",
                "in_channels": widths,
                "num_classes": len(self.setup.classes),
                "anchor_generator": {
                    "type": "SSDAnchorGenerator",
                    "scale_major": False,
                    "strides": STRIDES,
                    "ratios": RATIOS,
                    "min_sizes": ANCHOR_SIDES[:-1],
                    "max_sizes": ANCHOR_SIDES[1:],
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

    @cached_property
    def anchors(self) -> Tensor:
        sizes = level_sizes(self.settings.tile, self.settings.tile, STRIDES)
        return torch.cat(self.head.prior_generator.grid_priors(sizes, device=self.device))

    def canvas(self, train: Sequence[Sample]) -> tuple[int, int]:
        return self.settings.tile, self.settings.tile

    def start(self) -> None:
        if self.settings.pretrained:
            layers: Any = self.model.get_submodule("detector.backbone.features")
            vgg = nn.ModuleDict({"features": layers[:VGG_LAYERS]})
            load_backbone(vgg, read_weights(self.settings.weights), self.settings.weights)

    def backbone(self) -> tuple[str, bool]:
        thin = f" ({self.settings.width:g} wide)" if self.settings.width < 1 else ""
        return f"VGG16{thin}", self.settings.pretrained

    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]:
        """`SSDHead`'s loss for the whole batch, except that hard negatives are mined across it.

        Mined image by image, a clean crop would have none, and its false alarms would go unpunished.
        """
        logits, deltas = (output.float() for output in outputs)
        owner = assign(self.anchors[None], batch.boxes, batch.labels, self.head.assigner)
        image, anchor = (owner >= 0).nonzero().unbind(1)
        box = owner[image, anchor]
        labels = torch.full_like(owner, self.head.num_classes).index_put(
            (image, anchor), batch.labels[image, box]
        )
        each = nn.functional.cross_entropy(logits.transpose(1, 2), labels, reduction="none")
        positives, negatives = max(1, len(box)), each[owner == NEGATIVE]
        hardest = negatives.topk(min(NEGATIVES_PER_POSITIVE * positives, len(negatives)), sorted=False).values
        targets = self.head.bbox_coder.encode(self.anchors[anchor], batch.boxes[image, box])
        return {
            "cls": (each[image, anchor].sum() + hardest.sum()) / positives,
            "box": nn.functional.smooth_l1_loss(deltas[image, anchor], targets, reduction="sum") / positives,
        }

    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates:
        logits, deltas = outputs
        scores, index, labels = most_confident(logits.float().softmax(-1)[..., :-1], count)
        return Candidates(
            decode(self.anchors[index], at(deltas, index).float(), self.head.bbox_coder), scores, labels
        )
