"""The MMDetection config of Luo et al.'s two-stage detectors."""

from typing import Any

from bench.adapters.common.trunk import STAGE_STRIDES, Trunk
from bench.adapters.mmdetection.settings import TwoStageSettings

BOX_LOSSES = {"iou": "LinearIoULoss", "ciou": "CompleteIoULoss", "mmdet_ciou": "CIoULoss"}
RATIOS = [0.5, 1.0, 2.0]
# Section 2.1.3 makes a box's best anchor positive however small their overlap, which tiny marks need.
ANY_OVERLAP = 1e-4


def two_stage_config(settings: TwoStageSettings, classes: int, channels: int) -> dict[str, Any]:
    stages = [0, 1, 2, 3] if settings.pyramid else [2]
    backbone = _resnet(settings, stages, channels)
    widths = [settings.width * (4 if settings.depth >= 50 else 1) * 2**stage for stage in stages]
    if settings.on_trunk:
        trunk = Trunk(settings, channels, [STAGE_STRIDES[stage] for stage in stages])
        backbone, widths = {"type": lambda: trunk}, list(trunk.channels)
    if settings.pyramid:
        strides, scales = [4, 8, 16, 32, 64], [settings.anchor_scale]
        neck = {"type": "FPN", "in_channels": widths, "num_outs": 5}
    else:
        strides, scales = [16], [settings.anchor_scale * 2**octave for octave in range(-2, 3)]
        neck = {"type": "ChannelMapper", "in_channels": widths, "kernel_size": 1, "act_cfg": None}
    proposal = {
        "max_per_img": settings.proposals,
        "nms": {"type": "nms", "iou_threshold": 0.7},
        "min_bbox_size": 0,
    }
    return {
        "type": "FasterRCNN",
        "backbone": backbone,
        "neck": neck | {"out_channels": settings.channels},
        "rpn_head": {
            "type": "RPNHead",
            "in_channels": settings.channels,
            "feat_channels": settings.channels,
            "anchor_generator": {
                "type": "AnchorGenerator",
                "scales": scales,
                "ratios": RATIOS,
                "strides": strides,
            },
            **_box_loss(settings, settings.box_loss if settings.box_loss_in_rpn else "l1"),
        },
        "roi_head": _roi_head(settings, classes, strides[: len(stages)]),
        "train_cfg": {
            "rpn": _targets(0.69, 0.32, low_quality=True, count=256, positives=0.5) | {"allowed_border": -1},
            "rpn_proposal": proposal | {"nms_pre": settings.proposals_per_level},
            "rcnn": _targets(0.5, 0.5, low_quality=False, count=settings.rois, positives=0.25),
        },
        "test_cfg": {"rpn": proposal | {"nms_pre": settings.proposals}, "rcnn": None},
    }


def _resnet(settings: TwoStageSettings, stages: list[int], channels: int) -> dict[str, Any]:
    count = stages[-1] + 1
    return {
        "type": "ResNet",
        "depth": settings.depth,
        "in_channels": channels,
        "base_channels": settings.width,
        "num_stages": count,
        "strides": (1, 2, 2, 2)[:count],
        "dilations": (1,) * count,
        "out_indices": stages,
        "frozen_stages": min(settings.frozen_stages, count) if settings.pretrained else -1,
        "norm_eval": settings.pretrained,
    }


def _roi_head(settings: TwoStageSettings, classes: int, strides: list[int]) -> dict[str, Any]:
    layer = {"type": "RoIAlign", "output_size": 7, "sampling_ratio": 2, "use_torchvision": True}
    return {
        "type": "StandardRoIHead",
        "bbox_roi_extractor": {
            "type": "SingleRoIExtractor",
            "roi_layer": layer,
            "out_channels": settings.channels,
            "featmap_strides": strides,
        },
        "bbox_head": {
            "type": "Shared2FCBBoxHead",
            "in_channels": settings.channels,
            "fc_out_channels": settings.hidden,
            "num_classes": classes,
            "loss_cls": {"type": "SmoothedCrossEntropyLoss", "epsilon": settings.label_smoothing},
            **_box_loss(settings, settings.box_loss),
        },
    }


def _box_loss(settings: TwoStageSettings, name: str) -> dict[str, Any]:
    if name == "l1":
        return {"loss_bbox": {"type": "L1Loss"}}
    loss = {"type": BOX_LOSSES[name], "loss_weight": settings.box_loss_weight}
    return {"loss_bbox": loss, "reg_decoded_bbox": True}


def _targets(
    positive: float, negative: float, low_quality: bool, count: int, positives: float
) -> dict[str, Any]:
    return {
        "assigner": {
            "type": "MaxIoUAssigner",
            "pos_iou_thr": positive,
            "neg_iou_thr": negative,
            "min_pos_iou": ANY_OVERLAP,
            "match_low_quality": low_quality,
        },
        "sampler": {
            "type": "RandomSampler",
            "num": count,
            "pos_fraction": positives,
            "add_gt_as_proposals": not low_quality,
        },
        "pos_weight": -1,
    }
