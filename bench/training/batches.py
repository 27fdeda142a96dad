"""Augmented batches for detectors. A batch depends on the seed and the step alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.core.detection import Labels, Sample
from bench.core.images import Image
from bench.training.epochs import drawn_at
from bench.training.frames import FrameStore
from bench.training.settings import AUTO_CROP, STRIDE, BatchSettings
from bench.training.views import PLAIN, labelled_in, sides_of

PADDING = 114
# A defect cut by the crop keeps its label while this much of it, or of the crop, is covered.
LEAST_VISIBLE = 0.3
# Of the crops placed on a defect, this share shows it in any view, to teach where it is not to be reported.
ANY_VIEW_SHARE = 0.15


class Batch(NamedTuple):
    """Images are (batch, height, width, channels) uint8. Boxes are padded with label -1."""

    images: Tensor
    boxes: Tensor
    labels: Tensor

    def to(self, device: torch.device) -> Batch:
        if device.type == "cpu":
            return self
        return Batch(*(part.pin_memory().to(device, non_blocking=True) for part in self))


def padded_length(length: float) -> int:
    return math.ceil(round(length) / STRIDE) * STRIDE


def canvas_size(samples: Sequence[Sample], settings: BatchSettings) -> tuple[int, int]:
    """The height and width of a training image."""
    height = padded_length(max(sample.height for sample in samples) * settings.scale)
    width = padded_length(max(sample.width for sample in samples) * settings.scale)
    crop = AUTO_CROP if settings.crop == "auto" else settings.crop
    return (min(crop, height), min(crop, width)) if crop else (height, width)


class Batches:
    def __init__(self, frames: FrameStore, settings: BatchSettings, seed: int, size: tuple[int, int]) -> None:
        self.frames, self.settings, self.seed, self.size = frames, settings, seed, size
        self.samples, self.views = frames.samples, (PLAIN, *settings.squeezed_views)
        # Most of a mill's frames are clean. Those with defects are repeated until they fill half an epoch.
        marked = [index for index, sample in enumerate(self.samples) if len(sample.boxes)]
        repeats = (len(self.samples) - len(marked) - 1) // max(1, len(marked))
        self.epoch = np.array([*range(len(self.samples)), *marked * repeats])

    def __call__(self, step: int) -> Batch:
        settings = self.settings
        mosaic = settings.mosaic if step < settings.mosaic_until * settings.steps else 0.0
        shape = (settings.batch_size, *self.size, self.samples[0].channels)
        images = np.empty(shape, np.uint8)
        targets = []
        for canvas, (index, random) in zip(images, self._draws(step), strict=True):
            paint = self._mosaic if random.random() < mosaic else self._crop
            targets.append(paint(canvas, index, random))
        padded = np.zeros((len(targets), max(1, *map(len, targets)), 5), np.float32)
        padded[..., 4] = -1
        for row, target in zip(padded, targets, strict=True):
            row[: len(target)] = target
        boxes, labels = padded[..., :4].copy(), padded[..., 4].astype(np.int64)
        return Batch(torch.from_numpy(images), torch.from_numpy(boxes), torch.from_numpy(labels))

    def _draws(self, step: int) -> list[tuple[int, np.random.Generator]]:
        """Each crop's image, and the generator that varies it."""
        count, pool = self.settings.batch_size, self.settings.distinct_crops
        if not pool:
            random = np.random.default_rng([self.seed, 1, step])
            return [
                (int(index), random)
                for index in self.epoch[drawn_at(step, count, len(self.epoch), self.seed)]
            ]
        return [
            (
                int(self.epoch[drawn_at(crop, 1, len(self.epoch), self.seed)[0]]),
                np.random.default_rng([self.seed, 2, crop]),
            )
            for crop in drawn_at(step, count, pool, self.seed).tolist()
        ]

    def _mosaic(self, canvas: Image, index: int, random: np.random.Generator) -> NDArray[np.floating]:
        """Four images that meet at a random point."""
        y, x = (random.uniform(0.25, 0.75, 2) * canvas.shape[:2]).astype(int)
        cells = [
            (0, 0, canvas[:y, :x]),
            (x, 0, canvas[:y, x:]),
            (0, y, canvas[y:, :x]),
            (x, y, canvas[y:, x:]),
        ]
        indices = random.permutation([index, *random.choice(self.epoch, 3)])
        return np.concatenate(
            [
                self._crop(cell, int(source), random) + np.array([left, top, left, top, 0])
                for (left, top, cell), source in zip(cells, indices, strict=True)
            ]
        )

    def _crop(self, canvas: Image, index: int, random: np.random.Generator) -> NDArray[np.floating]:
        """Fills `canvas` with part of an image, and returns rows of box and label."""
        settings, sample = self.settings, self.samples[index]
        size = np.array(canvas.shape[1::-1])
        scale = settings.scale * (1 + settings.scale_jitter * random.uniform(-1, 1))
        transposed = settings.transpose and random.random() < 0.5
        window = size[::-1] if transposed else size
        labelled = labelled_in(sides_of(sample.boxes) * settings.scale, self.views[1:], settings.longest_box)
        view, subject = self._subject(labelled, sample.labels, random)
        zoom = scale * np.array(self.views[view])
        corner = _corner(sample, subject, zoom, window, random)
        boxes, labels = sample.boxes[labelled[view]], sample.labels[labelled[view]]

        # `linear` and `shift` take image coordinates to the canvas's.
        mirror = np.where(settings.flips & (random.random(2) < 0.5), -1, 1)
        linear = np.diag(zoom * mirror)
        shift = np.where(mirror < 0, window + corner, -corner)
        if transposed:
            linear, shift = linear[::-1], shift[::-1]
        image = self.frames[index]
        origin: NDArray[np.floating] = np.zeros(2)
        if view:
            image, origin = _averaged(image, corner / zoom, (corner + window) / zoom, zoom)
        # OpenCV counts from the centres of pixels, and boxes from their corners.
        matrix = np.column_stack([linear, shift + linear @ origin + linear.sum(axis=1) / 2 - 0.5])
        pixels = cv2.warpAffine(image, matrix, tuple(size.tolist()), borderValue=(PADDING,) * 3)
        if settings.light_jitter:
            gain, offset = settings.light_jitter * random.uniform(-1, 1, 2)
            levels = (np.arange(256) - PADDING) * (1 + gain) + PADDING * (1 + offset)
            pixels = cv2.LUT(pixels, levels.round().clip(0, 255).astype(np.uint8))
        canvas[:] = pixels.reshape(canvas.shape)

        corners = np.sort(boxes.reshape(-1, 2, 2) @ linear.T + shift, axis=1)
        clipped = corners.clip(0, size)
        sides = clipped[:, 1] - clipped[:, 0]
        whole = np.minimum(corners[:, 1] - corners[:, 0], size)
        kept = (sides > 0).all(axis=1) & (sides.prod(axis=1) >= LEAST_VISIBLE * whole.prod(axis=1))
        return np.column_stack([clipped.reshape(-1, 4), labels])[kept]

    def _subject(
        self, labelled: NDArray[np.bool_], labels: Labels, random: np.random.Generator
    ) -> tuple[int, int | None]:
        """A crop's view, and the defect that it is placed on, if any."""
        views, defects = labelled.shape
        on_defect = defects and random.random() < self.settings.defect_share
        if views == 1:
            return 0, int(random.integers(defects)) if on_defect else None
        if not on_defect:
            # The plain image has most of the pixels, and so most of the chances for a false positive.
            return int(random.integers(views)) if random.random() < 0.5 else 0, None
        # A view counts by its classes, or the one weld of a frame would be lost among its many pits.
        classes = np.array([len(np.unique(labels[row])) for row in labelled])
        view = int(random.choice(views, p=classes / classes.sum()))
        defect = int(random.choice(np.flatnonzero(labelled[view])))
        return int(random.integers(views)) if random.random() < ANY_VIEW_SHARE else view, defect


def _corner(
    sample: Sample,
    defect: int | None,
    zoom: NDArray[np.floating],
    window: NDArray[np.int64],
    random: np.random.Generator,
) -> NDArray[np.floating]:
    """The window's top left corner in the resized image: whole, so that native crops are not blurred."""
    slack = np.array([sample.width, sample.height]) * zoom - window
    low, high = np.minimum(slack, 0), np.maximum(slack, 0)
    if defect is not None:
        box = sample.boxes[defect].reshape(2, 2) * zoom.astype(sample.boxes.dtype)
        low, high = np.sort([box[0], box[1] - window], axis=0).clip(low, high)
    return (low + random.random(2) * (high - low)).round()


def _averaged(
    image: Image, low: NDArray[np.floating], high: NDArray[np.floating], zoom: NDArray[np.floating]
) -> tuple[Image, NDArray[np.floating]]:
    """A region of `image` under a box filter as long as one pixel of the view, and where its corner lies."""
    kernel = np.maximum(1, np.round(1 / zoom)).astype(int)
    left, top = origin = np.maximum(0, low - kernel).astype(int)
    right, bottom = np.ceil(high + kernel).astype(int)
    region = cv2.blur(image[top:bottom, left:right], tuple(kernel.tolist()))
    # A filter of even length is centred half a pixel before the pixel that it writes.
    return region, origin - (1 - kernel % 2) / 2  # type: ignore[return-value]
