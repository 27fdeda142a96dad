"""SSD's batched loss against `SSDHead`'s own, on the same outputs."""

import pytest
import torch

from bench.adapters.mmdetection.framework import InstanceData
from bench.adapters.mmdetection.ssd import SSD
from bench.adapters.protocol import Setup
from bench.training.batches import Batch

SIDE = 96
BOXES = torch.tensor([[[5, 6, 41, 39], [60.5, 20, 70, 31]], [[20, 3, 90, 60], [0, 0, 0, 0]], [[0] * 4] * 2])
LABELS = torch.tensor([[0, 1], [1, -1], [-1, -1]])


def both_losses(rows, same_pixels=False):
    ssd = SSD(Setup({"weights": "random", "width": 1 / 16, "tile": SIDE}, ("a", "b")))
    for layer in ssd.head.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.normal_(layer.weight, std=0.1)
    # As in MMDetection's ssd300.py.
    ssd.head.train_cfg.update(neg_pos_ratio=3, smoothl1_beta=1.0, allowed_border=-1, pos_weight=-1)
    images = torch.randint(256, (1 if same_pixels else len(rows), SIDE, SIDE, 1), dtype=torch.uint8)
    batch = Batch(images.expand(len(rows), -1, -1, -1), BOXES[rows], LABELS[rows])
    truth = [
        InstanceData(bboxes=boxes[labels >= 0], labels=labels[labels >= 0])
        for boxes, labels in zip(batch.boxes, batch.labels, strict=True)
    ]
    shapes = [dict.fromkeys(("img_shape", "pad_shape"), (SIDE, SIDE))] * len(rows)
    theirs = ssd.head.loss_by_feat(*ssd.model.detector(ssd.model.pixels(batch.images)), truth, shapes)
    ours = ssd.losses(ssd.model(batch.images), batch)
    return ours, {"cls": sum(theirs["loss_cls"])[0], "box": sum(theirs["loss_bbox"])}


@pytest.mark.parametrize("rows", [[0, 0], [1, 1]])
def test_losses_equal_mmdetections_where_mining_by_image_and_by_batch_agree(rows):
    ours, theirs = both_losses(rows, same_pixels=True)
    assert all(loss > 0 for loss in ours.values())
    torch.testing.assert_close(ours, theirs)


def test_over_unlike_images_only_the_negatives_are_harder():
    ours, theirs = both_losses([0, 1])
    torch.testing.assert_close(ours["box"], theirs["box"])
    assert ours["cls"] > theirs["cls"]
