"""All that the author of an adapter needs. The subpackages hold our own adapters, and load only when used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bench.adapters.protocol import (
    AnomalyDetector,
    Description,
    Detector,
    SequenceClassifier,
    Setup,
    Training,
)
from bench.core.anomaly import Anomaly
from bench.core.detection import Detections, Sample
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.core.sequences import Strips, Verdict

if TYPE_CHECKING:
    from bench.adapters.common.grid import boxes_around, grid_points
    from bench.adapters.common.own_model import TorchDetector
    from bench.adapters.common.settings import TorchSettings
    from bench.adapters.common.trunk import Trunk
    from bench.training.batches import Batch

# Imported on first use, so that an adapter without torch stays without it.
_HOMES = {
    "Batch": "bench.training.batches",
    "TorchSettings": "bench.adapters.common.settings",
    "TorchDetector": "bench.adapters.common.own_model",
    "Trunk": "bench.adapters.common.trunk",
    "boxes_around": "bench.adapters.common.grid",
    "grid_points": "bench.adapters.common.grid",
}

__all__ = [
    "Anomaly",
    "AnomalyDetector",
    "BadInput",
    "Batch",
    "Description",
    "Detections",
    "Detector",
    "Image",
    "Sample",
    "SequenceClassifier",
    "Setup",
    "Strips",
    "TorchDetector",
    "TorchSettings",
    "Training",
    "Trunk",
    "Verdict",
    "boxes_around",
    "grid_points",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bench.adapters' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
