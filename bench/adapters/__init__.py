"""All that the author of an adapter needs. The subpackages hold our own adapters, and load only when used."""

from bench.adapters.protocol import Description, Detector, SequenceClassifier, Setup, Training
from bench.core.detection import Detections, Sample
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.core.sequences import Strips, Verdict

__all__ = [
    "BadInput",
    "Description",
    "Detections",
    "Detector",
    "Image",
    "Sample",
    "SequenceClassifier",
    "Setup",
    "Strips",
    "Training",
    "Verdict",
]
