"""Files as Ultralytics writes them."""

import torch

from bench.adapters.ultralytics.architecture import build_network, read_architecture
from bench.adapters.ultralytics.settings import YoloSettings


def write_checkpoint(path, names, model="yolov8n.yaml", size=128):
    """A thin colour model with random weights, whose scores differ from place to place."""
    torch.manual_seed(0)
    network = build_network(read_architecture(YoloSettings(model=model, width=0.5), 3), len(names), {})
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.rand(4, 3, size, size))
    network.names = dict(enumerate(names))
    torch.save({"model": network.half(), "train_args": {"imgsz": size, "task": "detect"}}, path)
    return path
