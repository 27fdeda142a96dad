"""Takes an image to a network's input, and its boxes back to the image."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor

from bench.adapters.common.settings import DetectorSettings
from bench.adapters.common.squeezing import Scored, detect_in_views
from bench.adapters.common.suppression import BatchDetections
from bench.adapters.common.tiling import merge, tile_boxes
from bench.core.detection import Detections
from bench.core.images import Image
from bench.training.batches import PADDING, padded_length

Detect = Callable[[Tensor, int], BatchDetections]
"""Takes a batch of uint8 images on the CPU and the most boxes wanted from all of them."""

TILE_BATCH_PIXELS = 8_000_000


def scaled_size(image: Image, scale: float) -> tuple[int, int]:
    return max(1, round(image.shape[0] * scale)), max(1, round(image.shape[1] * scale))


def framed(image: Image, settings: DetectorSettings) -> Tensor:
    """The image scaled, and padded at the right and the bottom to whole strides or one tile."""
    height, width = scaled_size(image, settings.scale)
    channels = image.shape[2]
    if (height, width) != image.shape[:2]:
        image = cv2.resize(image, (width, height))  # type: ignore[assignment]
    below, beside = (
        (max(settings.tile, length) if settings.tile else padded_length(length)) - length
        for length in (height, width)
    )
    if below or beside:
        image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(PADDING,) * 3)  # type: ignore[assignment]
    return torch.from_numpy(np.ascontiguousarray(image)).view(height + below, width + beside, channels)


def predict_frame(image: Image, detect: Detect, most: int, settings: DetectorSettings) -> Detections:
    def detect_in(frame: Tensor) -> Scored:
        if settings.tile and max(frame.shape[:2]) > settings.tile:
            return _predict_tiles(frame, detect, most, settings)
        return detect(frame[None], most)[:3]

    found = detect_in_views(framed(image, settings), detect_in, settings)
    boxes, scores, labels = (part[:most].numpy() for part in found)
    size = np.array(image.shape[1::-1] * 2, np.float32)
    scaled = np.array(scaled_size(image, settings.scale)[::-1] * 2, np.float32)
    boxes = (boxes * (size / scaled)).clip(0, size)
    empty = (boxes[:, 2:] <= boxes[:, :2]).any(axis=1)
    return Detections(boxes[~empty], scores[~empty], labels[~empty])


def _predict_tiles(frame: Tensor, detect: Detect, most: int, settings: DetectorSettings) -> Scored:
    tiles = tile_boxes(frame.shape[0], frame.shape[1], settings.tile, settings.tile_overlap)
    batch_size = max(1, TILE_BATCH_PIXELS // settings.tile**2)
    # Seams show a defect more than once, so more boxes go into the merge than may come out.
    wanted = 2 * most
    batches = []
    for first in range(0, len(tiles), batch_size):
        places = tiles[first : first + batch_size].tolist()
        found = detect(
            torch.stack([frame[top:bottom, left:right] for left, top, right, bottom in places]), wanted
        )
        batches.append(found._replace(images=found.images + first))
    joined = BatchDetections(*map(torch.cat, zip(*batches, strict=True)))
    order = joined.scores.argsort(descending=True, stable=True)[:wanted]
    return merge(BatchDetections(*(part[order] for part in joined)), tiles)
