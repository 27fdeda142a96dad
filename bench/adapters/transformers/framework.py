"""transformers, imported so that it sends no statistics and prints no progress."""

# ruff: noqa: E402, F401
import os

from bench.core.extras import require_extra

require_extra("transformers", "This model")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

from transformers import AutoBackbone, AutoConfig, AutoModelForObjectDetection, PreTrainedConfig, logging
from transformers.modeling_outputs import BackboneOutput
from transformers.models.auto.modeling_auto import MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES

logging.set_verbosity_error()
logging.disable_progress_bar()

# PaddlePaddle's are listed with the detectors, but find text and layout, and cannot be trained.
MODEL_TYPES = [name for name in MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES if not name.startswith("pp_")]
