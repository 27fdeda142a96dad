"""The batched path gives what MMDetection's own `loss` and `predict` give with the same modules."""

import copy

import numpy as np
import pytest
import torch

from bench.adapters.mmdetection.anchors import IGNORED, NEGATIVE, sample
from bench.adapters.mmdetection.framework import ConfigDict, DetDataSample, InstanceData
from bench.adapters.mmdetection.two_stage import TwoStage
from bench.adapters.protocol import Setup, Training
from bench.cards.models import model_card
from bench.cards.profiles import PROFILES
from bench.cards.suites import suite_card
from bench.running.planning.settings import resolve
from bench.runtimes.switching import use_runtime
from bench.training.batches import Batch
from tests.support.spots import spots

SMALL = {
    "depth": 18,
    "width": 8,
    "weights": "random",
    "channels": 8,
    "hidden": 16,
    "proposals": 40,
    "rois": 512,
}
SHAPE = (64, 96)


def pair(**settings):
    ours = TwoStage(Setup(SMALL | settings, ("a", "b"), max_detections=30))
    head = ours.detector.roi_head.bbox_head
    for layer in (head.fc_cls, head.fc_reg, ours.detector.rpn_head.rpn_cls, ours.detector.rpn_head.rpn_reg):
        torch.nn.init.normal_(layer.weight, std=0.2)
    ours.model.eval()
    # With room for every anchor and proposal, neither side draws at random.
    ours.detector.rpn_head.sampler.num = 10_000
    stock = copy.deepcopy(ours.detector)
    first = stock.roi_head.bbox_head.shared_fcs[0].weight
    first.data = first.data.view(len(first), 49, -1).transpose(1, 2).flatten(1)
    return ours, stock


def stock_samples(count):
    shapes = dict.fromkeys(("img_shape", "ori_shape", "pad_shape"), SHAPE)
    return [DetDataSample(metainfo=shapes | {"scale_factor": (1, 1)}) for _ in range(count)]


@pytest.mark.parametrize(
    "settings",
    [
        {"box_loss": "ciou", "label_smoothing": 0.1},
        {"box_loss": "iou", "box_loss_in_rpn": False},
        {"box_loss": "mmdet_ciou"},
        {"box_loss": "l1", "pyramid": False},
    ],
)
def test_losses_equal_mmdetections(settings):
    ours, stock = pair(**settings)
    ours.model.train(), stock.train()
    boxes = torch.tensor(
        [[[5, 6, 41, 39], [60.5, 20, 70, 31]], [[20, 3, 90, 60], [0, 0, 0, 0]], [[0] * 4] * 2]
    )
    batch = Batch(
        torch.randint(256, (3, *SHAPE, 1), dtype=torch.uint8),
        boxes,
        torch.tensor([[0, 1], [1, -1], [-1, -1]]),
    )
    samples = stock_samples(3)
    for each, true, labels in zip(samples, batch.boxes, batch.labels, strict=True):
        each.gt_instances = InstanceData(bboxes=true[labels >= 0], labels=labels[labels >= 0])

    _, theirs = stock.parse_losses(stock.loss(ours.model.pixels(batch.images), samples))
    losses = ours.losses(ours.model(batch.images), batch)

    names = {
        "rpn_cls": "loss_rpn_cls",
        "rpn_box": "loss_rpn_bbox",
        "roi_cls": "loss_cls",
        "roi_box": "loss_bbox",
    }
    assert all(loss > 0 for loss in losses.values())
    torch.testing.assert_close(
        losses, {name: theirs[key] for name, key in names.items()}, rtol=1e-3, atol=1e-5
    )


def test_predictions_equal_mmdetections():
    ours, stock = pair()
    stock.roi_head.test_cfg = ConfigDict(
        score_thr=0.003, nms={"type": "nms", "iou_threshold": 0.5}, max_per_img=30
    )
    image = torch.randint(256, (*SHAPE, 1), dtype=torch.uint8)
    with torch.no_grad():
        theirs = stock.predict(ours.model.pixels(image[None]), stock_samples(1))[0].pred_instances
    found = ours.predict(image.numpy())
    assert len(found.scores) > 10
    np.testing.assert_allclose(found.scores, theirs.scores, atol=1e-4)
    np.testing.assert_allclose(found.boxes, theirs.bboxes, atol=1e-2)
    np.testing.assert_array_equal(found.labels, theirs.labels)


def test_sampling_keeps_the_positive_share_and_never_draws_an_ignored_anchor():
    owner = torch.tensor([[0] * 50 + [NEGATIVE] * 50, [1] * 2 + [NEGATIVE] * 5 + [IGNORED] * 93])
    drawn = sample(owner, ConfigDict(num=16, pos_fraction=0.25))
    assert (drawn.owner >= 0).sum(1).tolist() == (drawn.owner[:, :4] >= 0).sum(1).tolist() == [4, 2]
    assert drawn.used.sum(1).tolist() == [16, 7]
    assert len(drawn.places[0].unique()) == 16


@pytest.mark.parametrize("suite", ["neu_det", "deeppcb", "csu_steel", "custom"])
@pytest.mark.parametrize("profile", PROFILES)
def test_the_fpn_family_differs_in_its_losses_alone(suite, profile):
    fpn, cfpn, scfpn = (
        resolve(model_card(name), suite_card(suite), profile, {}).values for name in ("fpn", "cfpn", "scfpn")
    )
    if profile == "quick":  # Each keeps the rate that validated best.
        for settings in (fpn, cfpn, scfpn):
            del settings["learning_rate"]
    assert (fpn["box_loss"], fpn["label_smoothing"]) == ("iou", 0)
    assert cfpn == fpn | {"box_loss": "ciou"}
    assert scfpn == cfpn | {"label_smoothing": 0.1}


def test_the_paper_profile_builds_resnet_101_and_takes_a_step(tmp_path):
    changes = {"weights": "random", "steps": 1, "batch_size": 2, "warmup_steps": 0}
    settings = resolve(model_card("scfpn"), suite_card("csu_steel"), "paper", changes).values
    model = TwoStage(Setup(settings, ("light", "dark")))
    before = model.detector.roi_head.bbox_head.fc_cls.weight.clone()
    model.fit(spots(tmp_path, 2), [], Training(tmp_path))
    assert len(model.detector.backbone.layer3) == 23
    assert model.describe().backbone == "ResNet-101" and not model.describe().pretrained
    assert not torch.equal(before, model.detector.roi_head.bbox_head.fc_cls.weight)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_fused_bottlenecks_give_the_plain_ones_features_on_a_gpu(precision):
    ours = TwoStage(Setup(SMALL | {"depth": 50}, ("a", "b"), device="cuda"))
    for layer in ours.model.eval().modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(layer.weight, 0.3, 0.8)
            torch.nn.init.normal_(layer.bias, std=0.2)
    images = torch.randint(256, (1, *SHAPE, 1), dtype=torch.uint8, device="cuda")
    use_runtime(ours, "cuda-graph", precision)
    fused, plain = ours.networks["trunk"](images)[0], ours.model(images)[0]
    assert (fused - plain).abs().max() < 0.01 * plain.abs().max()
