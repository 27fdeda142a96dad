import sys

import pytest
import torch
import yaml

from bench.adapters.protocol import Setup
from bench.adapters.ultralytics.settings import model_file
from bench.adapters.ultralytics.yolo import Yolo
from bench.core.errors import BadInput

BLOCKS = """
from torch import nn
from ultralytics.nn.modules import CBAM, C2f, Conv

class Stack(C2f):
    pass

class Gain(nn.Module):
    def __init__(self, gain=1.0):
        super().__init__()
        self.gain = gain
    def forward(self, x):
        return self.gain * x

class Sum(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.level = Conv(channels[1], channels[0])
    def forward(self, maps):
        return maps[0] + self.level(maps[1])

class SPPF(Gain):
    pass
"""
STEM = [[-1, 1, "Conv", [32, 3, 2]], [-1, 1, "Conv", [64, 3, 2]]]
TRUNK = {"backbone": "test_resnet", "weights": "random"}


@pytest.fixture
def yolo(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "blocks.py").write_text(BLOCKS)

    def build(stages, head=(), **settings):
        described = {"backbone": stages, "head": [*head, [[-1], 1, "Detect", ["nc"]]]}
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(described))
        files = {"model": str(tmp_path / "mine.yaml"), "modules": str(tmp_path / "blocks.py")}
        return Yolo(Setup(files | settings, ("a",)))

    return build


@pytest.mark.parametrize("width", [0.5, 2])
def test_layers_are_sized_as_ultralytics_sizes_its_own(yolo, width):
    head = [[-1, 3, "Stack", [96, True]], [[-1, 1], 1, "Sum", []], [-1, 1, "CBAM", [3]], [-1, 1, "Gain", []]]
    stock = yolo(STEM, [[-1, 3, "C2f", [96, True]]], width=width, depth=0.67)
    stock_shapes = [weight.shape for weight in stock.network.model[2].parameters()]
    ours = yolo(STEM, head, width=width, depth=0.67)
    assert [weight.shape for weight in ours.network.model[2].parameters()] == stock_shapes
    assert ours.network.model[4].channel_attention.fc.in_channels == 96 * width
    assert ours.network.model[5].gain == 1
    assert ours.model(torch.zeros(2, 32, 32, 1, dtype=torch.uint8))[0].shape == (2, 64, 1)


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ([-1, 1, "Gian", []], {}, "Did you mean 'Gain'"),
        ([-1, 1, "Gain", []], {"modules": ""}, "the setting `modules`"),
        ([-1, 1, "Gain", []], {"modules": "absent.py"}, "absent.py is none"),
        ([-1, 1, "Gain", [1, 2]], {}, r"Layer 2, Gain with \[1, 2\], fails on an input of 64 channels"),
        ([-1, 1, "SPPF", []], {}, "Rename yours"),
        ([-1, "Gain", []], {}, "a layer is"),
    ],
)
def test_faults_are_named(yolo, row, settings, message):
    with pytest.raises(BadInput, match=message):
        yolo(STEM, [row], **settings).describe()


def test_on_the_trunk_a_block_in_the_backbone_is_kept_or_refused(yolo):
    last = [-1, 1, "Conv", [64, 3, 2]]
    kept = yolo([*STEM, [-1, 1, "CBAM", []], last], [[2, 1, "Gain", []]], **TRUNK)
    kept.model(torch.zeros(2, 32, 32, 1, dtype=torch.uint8))[0].sum().backward()
    assert kept.network.model[2].channel_attention.fc.weight.grad is not None
    with pytest.raises(BadInput, match=r"Layer 2 \(CBAM\) lies inside the backbone"):
        yolo([*STEM, [-1, 1, "CBAM", []], last], **TRUNK).describe()


def test_on_the_trunk_changed_stages_are_refused(yolo):
    stages = yaml.safe_load(model_file("yolo11n.yaml").read_bytes())["backbone"]
    yolo([*stages[:5], [-1, 1, "CBAM", []], *stages[5:]], **TRUNK).settings.fetch()
    stages[5][2] = "GhostConv"
    yolo(stages).settings.fetch()
    with pytest.raises(BadInput, match=r"From layer 5, the backbone of mine\.yaml"):
        yolo(stages, **TRUNK).settings.fetch()
