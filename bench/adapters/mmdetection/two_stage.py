"""Faster R-CNN, with or without a pyramid: MMDetection's modules and losses, driven a batch at a time."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.ops import batched_nms

import bench.adapters.mmdetection.losses  # noqa: F401 (registers them)
from bench.adapters.common.detector import LoopDetector
from bench.adapters.common.imagenet import load_backbone, read_weights
from bench.adapters.common.pixels import by_position
from bench.adapters.common.suppression import Candidates, at, clip, most_confident
from bench.adapters.mmdetection.anchors import (
    IGNORED,
    SampledAnchors,
    anchors_by_level,
    assign,
    decode,
    sample,
)
from bench.adapters.mmdetection.framework import build_model, first_layer
from bench.adapters.mmdetection.fusion import fuse_bottlenecks
from bench.adapters.mmdetection.roi_align import roi_align
from bench.adapters.mmdetection.settings import TwoStageSettings
from bench.adapters.mmdetection.two_stage_config import two_stage_config
from bench.runtimes.network import Network, Tensors
from bench.training.batches import Batch

# The score of a proposal without area, which sorts last.
EMPTY = -1e4
# A smaller share of padding among the RoIs costs less to compute than to take out.
LEAST_PADDING = 0.25


class TwoStageTrunk(nn.Module):
    """Everything before the proposals: RoI features, objectness and anchor deltas, each by position."""

    def __init__(self, detector: Any, channels: int) -> None:
        super().__init__()
        self.pixels, self.detector = first_layer(detector, channels), detector

    def forward(self, images: Tensor) -> Tensors:
        levels = self.detector.extract_feat(self.pixels(images))
        objectness, deltas = self.detector.rpn_head(levels)
        extractor = self.detector.roi_head.bbox_roi_extractor
        features = by_position(levels[: extractor.num_inputs], extractor.out_channels)
        return features, by_position(objectness, 1), by_position(deltas, 4)


class TwoStage(LoopDetector[TwoStageSettings]):
    schema = TwoStageSettings

    def build(self) -> nn.Module:
        config = two_stage_config(self.settings, len(self.setup.classes), self.setup.channels)
        return TwoStageTrunk(build_model(config), self.setup.channels)

    @cached_property
    def detector(self) -> Any:
        return self.model.detector

    def compilable(self) -> dict[str, Network]:
        networks = super().compilable()
        if self.device.type == "cuda" and not self.trunk:
            fuse_bottlenecks(networks["trunk"].module.get_submodule("detector.backbone"))
        return networks | {"head": Network(self.detector.roi_head.bbox_head)}

    def start(self) -> None:
        if self.settings.pretrained and not self.trunk:
            load_backbone(self.detector.backbone, read_weights(self.settings.source), self.settings.source)

    def sampled_layers(self) -> list[nn.Module]:
        return [self.detector.rpn_head.rpn_conv]

    def backbone(self) -> tuple[str, bool]:
        thin = f" ({self.settings.width} wide)" if self.settings.width != 64 else ""
        return f"ResNet-{self.settings.depth}{thin}", self.settings.pretrained

    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]:
        features, objectness, deltas = outputs
        height, width = batch.images.shape[1:3]
        with torch.no_grad():
            counts = self.settings.proposals_per_level, self.settings.proposals
            proposals, valid = self._proposals(objectness, deltas, height, width, *counts)
        return self._rpn_losses(objectness, deltas, batch) | self._roi_losses(
            features, proposals, valid, batch
        )

    def _rpn_losses(self, objectness: Tensor, deltas: Tensor, batch: Batch) -> dict[str, Tensor]:
        rpn = self.detector.rpn_head
        anchors = torch.cat(anchors_by_level(rpn.prior_generator, *batch.images.shape[1:3], self.device))
        sampled = sample(assign(anchors[None], batch.boxes, batch.labels, rpn.assigner), rpn.sampler)
        logits = at(objectness, sampled.places).float().flatten()
        targets, weights = (sampled.owner >= 0).flatten().float(), sampled.used.flatten().float()
        each = nn.functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
        first = sampled.places[:, : sampled.most_positives]
        return {
            "rpn_cls": each / weights.sum().clamp(min=1),
            "rpn_box": _box_loss(rpn, anchors[first], at(deltas, first), sampled, batch),
        }

    def _roi_losses(
        self, features: Tensor, proposals: Tensor, valid: Tensor, batch: Batch
    ) -> dict[str, Tensor]:
        stage, head = self.detector.roi_head, self.detector.roi_head.bbox_head
        proposals, valid = torch.cat([batch.boxes, proposals], 1), torch.cat([batch.labels >= 0, valid], 1)
        owner = assign(proposals, batch.boxes, batch.labels, stage.bbox_assigner)
        sampled = sample(torch.where(valid, owner, IGNORED), stage.bbox_sampler)
        rois = at(proposals, sampled.places)
        logits, deltas = _without_padding(
            head, self._pool(features, rois, *batch.images.shape[1:3]), sampled.used
        )

        labels = batch.labels.gather(1, sampled.owner.clamp(min=0)).clamp(min=0)
        targets, weights = (
            torch.where(sampled.owner >= 0, labels, head.num_classes),
            sampled.used.flatten().float(),
        )
        first = slice(sampled.most_positives)
        own_class = (
            torch.arange(sampled.most_positives, device=self.device) * head.num_classes + labels[:, first]
        )
        return {
            "roi_cls": head.loss_cls(
                logits, targets.flatten(), weights, avg_factor=weights.sum().clamp(min=1)
            ),
            "roi_box": _box_loss(
                head, rois[:, first], at(deltas.view(len(rois), -1, 4), own_class), sampled, batch
            ),
        }

    def _pool(self, features: Tensor, rois: Tensor, height: int, width: int) -> Tensor:
        strides = tuple(self.detector.roi_head.bbox_roi_extractor.featmap_strides)
        return roi_align(features, rois, height, width, strides)

    def _proposals(
        self, objectness: Tensor, deltas: Tensor, height: int, width: int, per_level: int, count: int
    ) -> tuple[Tensor, Tensor]:
        """`count` boxes for each image, and which of them are real. Only each level's best are decoded."""
        rpn = self.detector.rpn_head
        first, picks = 0, []
        for level, anchors in enumerate(anchors_by_level(rpn.prior_generator, height, width, self.device)):
            size = int(anchors.shape[0])
            best, index = objectness[:, first : first + size, 0].topk(min(per_level, size), sorted=False)
            picks.append((best, index + first, anchors[index], torch.full_like(index, level)))
            first += size
        scores, index, anchors, levels = (torch.cat(parts, 1) for parts in zip(*picks, strict=True))
        boxes = clip(decode(anchors, at(deltas, index).float(), rpn.bbox_coder), height, width)
        scores = torch.where((boxes[..., 2:] <= boxes[..., :2]).any(-1), EMPTY, scores.float())

        filler = levels.new_full((count,), -1)
        kept = torch.stack(
            [
                torch.cat([self._survivors(*image, count), filler])[:count]
                for image in zip(boxes.unbind(), scores.unbind(), levels.unbind(), strict=True)
            ]
        )
        index = kept.clamp(min=0)
        return at(boxes, index), (kept >= 0) & (scores.gather(1, index) != EMPTY)

    def _survivors(self, boxes: Tensor, scores: Tensor, levels: Tensor, count: int) -> Tensor:
        threshold = self.detector.rpn_head.test_cfg.nms.iou_threshold
        if self.model.training and boxes.is_cpu and len(scores) > 2 * count:
            # NMS is quadratic, and if enough of the better boxes survive it, the rest cannot matter.
            better = scores.topk(2 * count).indices
            kept = batched_nms(boxes[better], scores[better], levels[better], threshold)
            if len(kept) >= count:
                return better[kept]
        return batched_nms(boxes, scores, levels, threshold)

    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates:
        features, objectness, deltas = outputs
        head = self.detector.roi_head.bbox_head
        # A wide frame may report more boxes than a training crop has proposals.
        wanted = (
            self.settings.proposals
            if self.settings.tile
            else max(self.settings.proposals, self.setup.max_detections)
        )
        rois, valid = self._proposals(objectness, deltas, height, width, wanted, wanted)
        logits, deltas = self.networks["head"](self._pool(features, rois, height, width))
        scores = (
            logits.float().softmax(-1).view(-1, wanted, head.num_classes + 1)[..., :-1] * valid[..., None]
        )
        scores, index, labels = most_confident(scores, count)
        deltas = at(deltas.reshape(-1, wanted * head.num_classes, 4), index * head.num_classes + labels)
        return Candidates(decode(at(rois, index), deltas.float(), head.bbox_coder), scores, labels)


def _without_padding(head: nn.Module, pooled: Tensor, used: Tensor) -> Tensors:
    """The head's outputs, where those of unused RoIs may be zeros. A GPU would have to wait for the count."""
    if not pooled.is_cpu or used.float().mean() > 1 - LEAST_PADDING:
        return head(pooled)
    rows = used.flatten().nonzero()[:, 0]
    outputs = head(pooled.index_select(0, rows))
    return tuple(part.new_zeros(len(pooled), part.shape[1]).index_copy(0, rows, part) for part in outputs)


def _box_loss(head: Any, anchors: Tensor, deltas: Tensor, sampled: SampledAnchors, batch: Batch) -> Tensor:
    """The head's own loss over the positives, averaged over all that were sampled, as MMDetection does."""
    owner = sampled.owner[:, : sampled.most_positives]
    positive = (owner >= 0).reshape(-1, 1)
    anchors, predicted = anchors.flatten(0, 1), deltas.float().flatten(0, 1)
    true = at(batch.boxes, owner.clamp(min=0)).flatten(0, 1)
    if head.reg_decoded_bbox:
        predicted = decode(anchors, predicted, head.bbox_coder)
    else:
        true = torch.where(positive, head.bbox_coder.encode(anchors, true), 0)
    weights = positive.expand(-1, 4).float()
    return head.loss_bbox(predicted, true, weights, avg_factor=sampled.used.sum().clamp(min=1))
