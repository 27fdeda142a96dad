"""An Ultralytics .pt file, as it is. Its network takes the same runtimes as the built-in ones."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from bench.adapters.common.detector import TRACE_SIDE
from bench.adapters.common.suppression import CANDIDATES_PER_DETECTION, Candidates
from bench.adapters.pretrained.base import TrainedElsewhere
from bench.adapters.pretrained.letterbox import Letterbox, with_channels
from bench.adapters.pretrained.settings import FileSettings
from bench.adapters.protocol import Description, Setup
from bench.adapters.ultralytics.architecture import check_detector, read_checkpoint
from bench.adapters.ultralytics.yolo import YoloTrunk, decoded
from bench.core.detection import Detections
from bench.core.images import Image
from bench.runtimes.network import Network


class UltralyticsDetector:
    def __init__(self, file: Path, settings: FileSettings, setup: Setup) -> None:
        network = read_checkpoint(file)
        check_detector(network)
        self.parameters = sum(parameter.numel() for parameter in network.parameters())
        head = network.fuse(verbose=False).model[-1]
        if head.end2end:
            settings = settings.model_copy(update={"nms_iou": 1.0})
        self.device, self.most = torch.device(setup.device), setup.max_detections
        self.channels = network.yaml.setdefault("channels", 3)
        self.strides = tuple(int(stride) for stride in network.stride)
        self.names = [str(network.names[label]) for label in range(head.nc)]
        side = settings.size or int(torch.tensor(network.args["imgsz"]).max())
        self.framing = f"resized to {side} px"
        self.letterbox = Letterbox((side, side), max(self.strides), head.nc, settings)
        trunk = YoloTrunk(network).eval().requires_grad_(False)
        trunk.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        example = torch.zeros(1, TRACE_SIDE, TRACE_SIDE, self.channels, dtype=torch.uint8, device=self.device)
        self.trunk = Network(trunk, (example,))

    def predict(self, image: Image) -> Detections:
        return self.letterbox.predict(with_channels(image, self.channels), self._candidates, self.most)

    def _candidates(self, images: Tensor) -> Candidates:
        outputs, (height, width) = self.trunk(images.to(self.device)), images.shape[1:3]
        return decoded(outputs, height, width, self.strides, CANDIDATES_PER_DETECTION * self.most)


class UltralyticsFile(TrainedElsewhere):
    schema, stored_as = FileSettings, "model.pt"
    model: UltralyticsDetector

    def open(self) -> UltralyticsDetector:
        return UltralyticsDetector(self.file, self.settings, self.setup)

    @property
    def networks(self) -> dict[str, Network]:
        return {"trunk": self.model.trunk}

    def describe(self) -> Description:
        return replace(super().describe(), parameters=self.model.parameters)
