"""Any MMDetection detector that needs no compiled operation, from its config alone.

The backbone and the neck take the fast path. The heads run through the framework's own `loss` and `predict`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from bench.adapters.common.detector import LoopDetector
from bench.adapters.common.imagenet import load_backbone, read_weights
from bench.adapters.common.pixels import Pixels
from bench.adapters.common.suppression import Candidates
from bench.adapters.mmdetection.framework import Config, DetDataSample, InstanceData, build_model
from bench.adapters.mmdetection.grafting import Grafted, on_trunk
from bench.adapters.mmdetection.settings import ConfigSettings, config_file
from bench.core.errors import BadInput
from bench.core.own_code import make_importable
from bench.runtimes.network import Tensors
from bench.training.batches import Batch


class ConfigTrunk(nn.Module):
    def __init__(self, detector: Any) -> None:
        super().__init__()
        self.pixels = nn.Identity() if isinstance(detector.backbone, Grafted) else Pixels.imagenet(3)
        self.detector = detector

    def forward(self, images: Tensor) -> Tensors:
        return tuple(self.detector.extract_feat(self.pixels(images)))


class AnyConfig(LoopDetector[ConfigSettings]):
    schema = ConfigSettings
    foldable = traceable = False
    implies_backbone = True

    def build(self) -> nn.Module:
        path = config_file(self.settings.config)
        if Path(self.settings.config).is_file():
            make_importable(path.resolve().parent)  # for its `custom_imports`
        try:
            config = Config.fromfile(path)
        except Exception as error:  # a config is a program
            cause: BaseException = error
            # mmengine wraps a failed `custom_imports` twice, in errors that hide the reason.
            while isinstance(cause, ImportError) and isinstance(cause.__context__, ImportError):
                cause = cause.__context__
            raise BadInput(f"The config {path} cannot be read. {type(cause).__name__}: {cause}") from error
        if "model" not in config:
            raise BadInput(f"The config {path} has no `model`, and inherits none.")
        config.merge_from_dict({f"model.{key}": value for key, value in self.settings.overrides.items()})
        model = config.model.to_dict()
        model.pop("data_preprocessor", None)
        self._adapt(model)
        if self.settings.on_trunk:
            model = on_trunk(model, self.settings, self.setup.channels)
        return ConfigTrunk(build_model(model))

    def _adapt(self, node: Any) -> None:
        """Shipped configs assume COCO, compiled operations and weights from MMDetection's hosts."""
        if isinstance(node, dict):
            ours = {
                "num_classes": 1 if "RPN" in str(node.get("type")) else len(self.setup.classes),
                "score_thr": self.settings.min_score,
                **({} if self.settings.pretrained else {"frozen_stages": -1, "norm_eval": False}),
            }
            node.update({key: value for key, value in ours.items() if key in node})
            if "score_thr" in node:
                node["max_per_img"] = self.setup.max_detections
            if re.search("Pretrained|checkpoint", str(node.get("init_cfg"))):
                del node["init_cfg"]
            if node.get("type") == "RoIAlign":
                node["use_torchvision"] = True
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            self._adapt(child)

    def start(self) -> None:
        if self.settings.pretrained and not self.trunk:
            backbone = self.model.get_submodule("detector.backbone")
            load_backbone(backbone, read_weights(self.settings.source), self.settings.source)

    def backbone(self) -> tuple[str, bool]:
        backbone = self.model.get_submodule("detector.backbone")
        depth = f"-{backbone.depth}" if hasattr(backbone, "depth") else ""
        return type(backbone).__name__ + depth, self.settings.pretrained

    @contextmanager
    def _heads(self, features: Tensors) -> Iterator[Any]:
        """The detector, in fp32, with its features already made."""
        detector: Any = self.model.detector
        detector.extract_feat = lambda _: tuple(level.float() for level in features)
        try:
            with torch.autocast(self.device.type, enabled=False):
                yield detector
        finally:
            del detector.extract_feat

    def _inputs(self, count: int, height: int, width: int) -> tuple[Tensor, list[DetDataSample]]:
        shapes = dict.fromkeys(("img_shape", "ori_shape", "pad_shape", "batch_input_shape"), (height, width))
        samples = [DetDataSample(metainfo=shapes | {"scale_factor": (1.0, 1.0)}) for _ in range(count)]
        return torch.zeros((), device=self.device).expand(count, 3, height, width), samples

    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]:
        images, samples = self._inputs(*batch.images.shape[:3])
        for sample, boxes, labels in zip(samples, batch.boxes, batch.labels, strict=True):
            sample.gt_instances = InstanceData(bboxes=boxes[labels >= 0], labels=labels[labels >= 0])
        with self._heads(outputs) as detector:
            _, parts = detector.parse_losses(detector.loss(images, samples))
        return {name.replace("loss_", ""): value for name, value in parts.items() if "loss_" in name}

    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates:
        with self._heads(outputs) as detector:
            results = detector.predict(*self._inputs(len(outputs[0]), height, width))
        return Candidates(
            *(
                pad_sequence([result.pred_instances.get(field) for result in results], batch_first=True)
                for field in ("bboxes", "scores", "labels")
            )
        )
