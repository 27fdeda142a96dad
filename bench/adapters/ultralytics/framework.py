"""Ultralytics, imported so that it opens no connection, installs nothing and leaves the threads alone."""

# ruff: noqa: E402, F401
import os

import PIL.Image

from bench.core.folders import cache
from bench.runtimes.machine import threads

os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    YOLO_CONFIG_DIR=str(cache("ultralytics")),
    ULTRALYTICS_SAFE_LOAD="true",
    OMP_NUM_THREADS=str(threads()),
)

_open_image = PIL.Image.open

from ultralytics.nn import tasks
from ultralytics.nn.modules import Conv
from ultralytics.nn.tasks import DetectionModel, guess_model_scale, load_checkpoint
from ultralytics.utils.loss import E2ELoss, v8DetectionLoss

# Its replacement answers a damaged image by importing a HEIF decoder that is not installed.
PIL.Image.open = _open_image
# Its .pt files are pickles and its YAMLs are evaluated: allow only the classes that a model is made of,
# also in a program that imported Ultralytics before us.
tasks.SAFE_LOAD = True
