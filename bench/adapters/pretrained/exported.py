"""A detector from `bench export`: what its description says, and how it is applied to an image."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, ValidationError
from torch import Tensor, nn

from bench.adapters.common.framing import predict_frame
from bench.adapters.common.settings import DetectorSettings
from bench.adapters.common.suppression import BatchDetections, clip
from bench.adapters.pretrained.letterbox import with_channels
from bench.cards.toml import describe_invalid
from bench.core.detection import Detections
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.training.batches import PADDING
from bench.training.settings import SqueezedView

METADATA_KEY = "steel_bench"

Graph = Callable[[np.ndarray], Sequence[np.ndarray]]
"""From a batch of one uint8 image to the model's outputs."""


class Input(BaseModel):
    name: str = "image"
    type: Literal["uint8"] = "uint8"
    shape: tuple[int, int, int, int]
    """1, height, width and channels."""


class Preprocessing(BaseModel):
    window: tuple[float, float] | None = None
    scale: float = 1.0
    interpolation: str = "linear"
    padding: int = PADDING
    padding_sides: tuple[str, ...] = ("right", "bottom")
    tile: int = 0
    tile_overlap: int = 0
    squeezed_views: tuple[SqueezedView, ...] = ()
    """Of a tiled model alone. Any other makes its views inside the graph."""
    longest_box: int = 160


class DetectorDescription(BaseModel):
    version: Literal[1] = 1
    task: Literal["detection"] = "detection"
    classes: list[str]
    input: Input
    preprocessing: Preprocessing
    outputs: dict[str, str] = {
        "boxes": "float32 (n, 4): left, top, right and bottom, in pixels of the input",
        "scores": "float32 (n,), highest first",
        "labels": "int64 (n,): indices into classes",
    }
    min_score: float
    max_detections: int
    thresholds: dict[str, float] = {}
    """The run's operating point: by class, the score from which a box is an alarm."""
    thresholds_from: str = ""
    threshold: float | None = None
    """Only where all classes have the same."""
    run: dict[str, Any] = {}


def read_description(text: str) -> DetectorDescription:
    try:
        return DetectorDescription.model_validate_json(text)
    except ValidationError as error:
        raise BadInput(
            f"This export is no detector that can be read: {describe_invalid(error, set())}"
        ) from None


class ExportedDetector:
    def __init__(self, graph: Graph, description: DetectorDescription) -> None:
        self.graph, self.description, self.names = graph, description, description.classes
        steps = description.preprocessing
        self.settings = DetectorSettings(**steps.model_dump(include=set(DetectorSettings.model_fields)))
        _, self.height, self.width, self.channels = description.input.shape
        self.framing = f"{self.width}x{self.height} {'tiles' if steps.tile else 'input'}"

    def predict(self, image: Image) -> Detections:
        most = self.description.max_detections
        return predict_frame(with_channels(image, self.channels), self._detect, most, self.settings)

    def _detect(self, images: Tensor, most: int) -> BatchDetections:
        height, width = images.shape[1:3]
        if height > self.height or width > self.width:
            raise BadInput(
                f"An image needs an input of {width}x{height}, but the model was exported for "
                f"{self.width}x{self.height}. Export it again with --size."
            )
        images = nn.functional.pad(
            images, (0, 0, 0, self.width - width, 0, self.height - height), value=PADDING
        )
        parts = []
        for place, image in enumerate(images):
            boxes, scores, labels = map(torch.tensor, self.graph(image[None].numpy()))
            parts.append(
                BatchDetections(clip(boxes, height, width), scores, labels, torch.full_like(labels, place))
            )
        joined = BatchDetections(*map(torch.cat, zip(*parts, strict=True)))
        order = joined.scores.argsort(descending=True, stable=True)[:most]
        return BatchDetections(*(part[order] for part in joined))
