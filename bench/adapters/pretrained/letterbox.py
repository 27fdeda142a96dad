"""Ultralytics' framing: an image is resized to fit the input, and centred on grey."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor

from bench.adapters.common.settings import DetectorSettings
from bench.adapters.common.suppression import Candidates, suppress
from bench.adapters.pretrained.settings import FileSettings
from bench.core.detection import Detections
from bench.core.images import Image
from bench.training.batches import PADDING


def with_channels(image: Image, channels: int) -> Image:
    if image.shape[2] == channels:
        return image
    return np.atleast_3d(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if channels == 3 else cv2.COLOR_RGB2GRAY))


class Letterbox:
    def __init__(self, shape: tuple[int, int], stride: int, classes: int, settings: FileSettings) -> None:
        """With a stride, the input's size is free, and padding only fills up the last stride."""
        self.shape, self.stride, self.classes = np.array(shape), stride, classes
        self.suppression = DetectorSettings(min_score=settings.min_score, nms_iou=settings.nms_iou)

    def predict(self, image: Image, candidates: Callable[[Tensor], Candidates], most: int) -> Detections:
        """`candidates` takes a batch of one uint8 image."""
        original = np.array(image.shape[:2])
        height, width = resized = np.maximum(
            1, (original * (self.shape / original).min()).round().astype(int)
        )
        slack = -resized % self.stride if self.stride else self.shape - resized
        top, left = slack // 2
        frame = np.full((*(resized + slack), image.shape[2]), PADDING, np.uint8)
        frame[top : top + height, left : left + width] = np.atleast_3d(cv2.resize(image, (width, height)))
        found = suppress(candidates(torch.from_numpy(frame)[None]), self.classes, most, self.suppression)
        boxes, scores, labels = (part.cpu().numpy() for part in found[:3])
        size = np.tile(original[::-1], 2)
        boxes = ((boxes - [left, top] * 2) * size / ([width, height] * 2)).clip(0, size)
        empty = (boxes[:, 2:] <= boxes[:, :2]).any(axis=1)
        return Detections(boxes[~empty], scores[~empty], labels[~empty])
