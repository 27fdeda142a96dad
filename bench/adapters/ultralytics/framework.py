"""Ultralytics, imported so that it opens no connection, installs nothing and leaves the threads alone."""

import os

from bench.core.folders import cache
from bench.runtimes.machine import threads

os.environ.update(
    YOLO_OFFLINE="1",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    YOLO_CONFIG_DIR=str(cache("ultralytics")),
    # Its .pt files are pickles: load only the classes that a model is made of.
    ULTRALYTICS_SAFE_LOAD="1",
    OMP_NUM_THREADS=str(threads()),
)

from ultralytics.nn.modules import Conv, Detect, v10Detect
from ultralytics.nn.tasks import DetectionModel, guess_model_scale, load_checkpoint
from ultralytics.utils.loss import v8DetectionLoss

__all__ = [
    "Conv",
    "Detect",
    "DetectionModel",
    "guess_model_scale",
    "load_checkpoint",
    "v8DetectionLoss",
    "v10Detect",
]
