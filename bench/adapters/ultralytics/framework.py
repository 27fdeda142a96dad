"""Ultralytics, imported so that it opens no connection, installs nothing and leaves the threads alone."""

# ruff: noqa: E402
import os

import PIL.Image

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

_open_image = PIL.Image.open

from ultralytics.nn.modules import Conv, Detect, v10Detect
from ultralytics.nn.tasks import DetectionModel, guess_model_scale, load_checkpoint
from ultralytics.utils.loss import v8DetectionLoss

# Its replacement answers a damaged image by importing a HEIF decoder that is not installed.
PIL.Image.open = _open_image

__all__ = [
    "Conv",
    "Detect",
    "DetectionModel",
    "guess_model_scale",
    "load_checkpoint",
    "v8DetectionLoss",
    "v10Detect",
]
