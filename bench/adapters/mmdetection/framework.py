"""MMDetection, imported without its compiled operations. Import this before any part of `mmdet`."""

# ruff: noqa: E402, F401
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import torchvision
from torch import Tensor, nn

from bench.adapters.common.pixels import Pixels
from bench.adapters.common.trunk import Trunk
from bench.core.errors import BadInput
from bench.core.folders import package_folder


class _Operations(ModuleType):
    """Stands in for `mmcv._ext`, which has no wheel."""

    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        return torchvision.ops.nms(boxes.float(), scores.float(), iou_threshold)

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*arguments: Any, **options: Any) -> None:
            raise BadInput(f"This model needs MMCV's compiled operation {name}, which mmcv-lite lacks.")

        return refuse


if not find_spec("mmcv._ext"):
    sys.modules["mmcv._ext"] = _Operations("mmcv._ext")
    sys.modules["mmcv._ext"].__spec__ = ModuleSpec("mmcv._ext", None)

# MMDetection would spend a second on importing transformers, for detectors that take text. Ours get none.
_hidden = sys.modules.setdefault("transformers", None) is None  # type: ignore[arg-type]
try:
    import mmdet.models
finally:
    if _hidden:
        del sys.modules["transformers"]

from mmdet.models.losses import focal_loss
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.config import Config, ConfigDict
from mmengine.config import config as config_reader
from mmengine.logging import MMLogger
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData

# It would print how every weight of every model was initialised.
MMLogger.get_current_instance().setLevel("WARNING")


# For `_base_ = "mmdet::..."`, mmengine's own two functions need pkg_resources, which setuptools has dropped.
config_reader.is_installed = find_spec
config_reader.get_installed_path = lambda name: str(package_folder(name))


def _focal_loss(logits: Tensor, labels: Tensor, *arguments: Any, **options: Any) -> Tensor:
    classes = logits.shape[1]
    targets = nn.functional.one_hot(labels, classes + 1)[:, :classes]
    return focal_loss.py_sigmoid_focal_loss(logits, targets, *arguments, **options)


# MMDetection has a plain focal loss, but on a GPU it insists on the compiled one.
focal_loss.sigmoid_focal_loss = _focal_loss


def build_model(config: dict[str, Any]) -> nn.Module:
    init_default_scope("mmdet")
    model = MODELS.build(ConfigDict(config))
    model.init_weights()
    return model


def first_layer(detector: Any, channels: int) -> nn.Module:
    """What takes uint8 images to the input of the detector's backbone."""
    return nn.Identity() if isinstance(detector.backbone, Trunk) else Pixels.imagenet(channels)
