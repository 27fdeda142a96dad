import sys

import pytest
import torch

from bench.adapters.mmdetection.any_config import AnyConfig
from bench.adapters.protocol import Setup
from bench.core.errors import BadInput

SHIPPED = "retinanet/retinanet_r18_fpn_1x_coco.py"
THIN = {"backbone.base_channels": 4, "neck.in_channels": [4, 8, 16, 32], "bbox_head.feat_channels": 4}
PARTS = "['mmdet::_base_/models/retinanet_r50_fpn.py', 'mmdet::_base_/default_runtime.py']"


def detector(config, overrides=THIN):
    settings = {"config": str(config), "weights": "random", "overrides": overrides}
    return AnyConfig(Setup(settings, ("a", "b"))).model.detector


@pytest.mark.parametrize(
    "text",
    [
        f"_base_ = 'mmdet::{SHIPPED}'\nmodel = dict(bbox_head=dict(stacked_convs=1))",
        f"_base_ = {PARTS}\nmodel = dict(backbone=dict(depth=18), bbox_head=dict(stacked_convs=1))",
        "_base_ = 'parent.py'\n_base_.model.bbox_head.stacked_convs = 1",
    ],
    ids=["shipped", "several", "through a parent"],
)
def test_a_config_inherits_from_mmdetections(tmp_path, monkeypatch, text):
    monkeypatch.setitem(sys.modules, "pkg_resources", None)
    (tmp_path / "parent.py").write_text(f"_base_ = 'mmdet::{SHIPPED}'")
    (tmp_path / "mine.py").write_text(text)
    built = detector(tmp_path / "mine.py")
    assert (built.backbone.depth, len(built.bbox_head.cls_convs), built.bbox_head.num_classes) == (18, 1, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("_base_ = 'absent.py'", "absent.py"),
        ("_base_ = 'mmyolo::yolov5/s.py'", "mmyolo is not installed"),
        ("custom_imports = dict(imports=['absent_neck'])", "No module named 'absent_neck'"),
        ("modle = dict()", "has no `model`"),
    ],
)
def test_a_config_that_cannot_be_read_is_named(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(BadInput, match=rf"mine\.py.*{message}"):
        detector(tmp_path / "mine.py")


@pytest.mark.parametrize(
    "overrides",
    [
        {"neck": {"type": "os.getcwd", "_delete_": True}},
        {"neck.type": "json"},
        {"test_cfg.nms.type": "print(1)"},
        {"backbone.plugins": [{"cfg": {"type": "pathlib.Path"}}]},
        {"backbone.pretrained": "start.pth"},
        {"teacher_config": "teacher.py"},
    ],
)
def test_overrides_name_no_code_and_no_file(overrides):
    with pytest.raises(BadInput, match="plain names"):
        detector(SHIPPED, overrides)


def test_overrides_take_names_and_a_checkpoint_is_dropped():
    names = {"bbox_head.loss_bbox.type": "mmdet.SmoothL1Loss", "backbone.style": "caffe"}
    built = detector(f"mmdet::{SHIPPED}", THIN | names | {"neck.init_cfg": {"checkpoint": "absent.pth"}})
    assert type(built.bbox_head.loss_bbox).__name__ == "SmoothL1Loss"
    assert "checkpoint" not in built.neck.init_cfg


def on_trunk(config):
    return AnyConfig(Setup({"config": config, "backbone": "test_resnet", "weights": "random"}, ("a", "b")))


def test_a_neck_that_lists_its_inputs_otherwise_gets_them_projected():
    model = on_trunk("centernet/centernet_r18_8xb16-crop512-140e_coco.py").model
    assert model(torch.zeros(2, 64, 64, 1, dtype=torch.uint8))[0].shape == (2, 64, 16, 16)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("gcnet/mask-rcnn_r50-gcb-r4-c3-c5_fpn_1x_coco.py", "ResNet with plugins"),
        ("pvt/retinanet_pvt-t_fpn_1x_coco.py", "PyramidVisionTransformer"),
    ],
)
def test_the_trunk_replaces_no_backbone_that_is_a_configs_point(config, named):
    with pytest.raises(BadInput, match=f"would replace this config's backbone, {named}"):
        on_trunk(config).describe()
