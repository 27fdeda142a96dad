"""Trains the screening network on crops: of defects, of any steel, and of what it mistook for a defect."""

from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.core.detection import Boxes, Sample
from bench.core.images import Image
from bench.tasks.detection.screen.kinds import Kind, kind_of_boxes
from bench.tasks.detection.screen.network import LEVEL, STRIDE, Scorer, ScreenNetwork, shrink_for, view_of

STEPS, SMOKE_STEPS = 1800, 60
LEARNING_RATE, WEIGHT_DECAY = 0.012, 0.05
CROP, ACROSS = 32, 9
"""A batch is one mosaic of ACROSS x ACROSS crops, so that few cells learn to rely on padding."""
DEFECT_SHARE, MISTAKE_SHARE = 0.4, 0.4
MINED_AT = (0.25, 0.55)
MISTAKES_PER_KIND = 500
MOST_VIEW_PIXELS = 128 * 2**20
DEFECT_WEIGHT = 6.0
GAINS = (0.75, 1.3)
MOST_MIXED_IN = 0.85


class View(NamedTuple):
    pixels: Image
    boxes: Boxes
    kinds: NDArray[np.int64]


class Place(NamedTuple):
    view: int
    box: Sequence[float]


def train_network(
    train: Sequence[Sample], kinds: Sequence[Kind], seed: int, steps: int, report: Callable[[int], None]
) -> ScreenNetwork:
    """On the processor, whatever the job's device. `report` takes the steps done."""
    rng = np.random.default_rng(seed)
    crops = Crops(_views(train, kinds, rng), len(kinds), rng)
    torch.manual_seed(seed)
    network = ScreenNetwork(train[0].channels, len(kinds))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for step in range(steps):
        report(step)
        if step in [int(share * steps) for share in MINED_AT]:
            crops.mistakes += _mistakes(Scorer(network, kinds, "cpu", compiled=False), crops.views)
        mosaic, targets, weights = crops.batch()
        loss = nn.functional.binary_cross_entropy_with_logits(network(mosaic)[0], targets, weights)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def _views(train: Sequence[Sample], kinds: Sequence[Kind], rng: np.random.Generator) -> list[View]:
    """As many as memory allows, taken in turn from the images of each kind and from the clean ones."""
    shrink, kind_of = shrink_for(kinds), [kind_of_boxes(sample, kinds) for sample in train]
    queues: dict[int, list[int]] = {}
    for index in rng.permutation(len(train)).tolist():
        for kind in set(kind_of[index].tolist()) or {-1}:
            queues.setdefault(kind, []).append(index)
    views, pixels = list[View](), 0
    for index in dict.fromkeys(chain(*zip_longest(*queues.values()))):
        if index is not None and (pixels < MOST_VIEW_PIXELS or len(views) < len(queues)):
            view = view_of(train[index].read(), shrink)
            lacking = [(0, max(CROP - length, 0)) for length in view.shape[:2]]
            view = np.pad(view, [*lacking, (0, 0)], constant_values=LEVEL)
            views.append(View(view, train[index].boxes / shrink, kind_of[index]))
            pixels += view.size
    return views


class Crops:
    def __init__(self, views: Sequence[View], kinds: int, rng: np.random.Generator) -> None:
        self.views, self._kinds, self._rng = views, kinds, rng
        self.mistakes: list[Place] = []
        by_kind: dict[int, list[Place]] = {}
        for index, view in enumerate(views):
            for box, kind in zip(view.boxes.tolist(), view.kinds.tolist(), strict=True):
                by_kind.setdefault(kind, []).append(Place(index, box))
        self._defects = list(by_kind.values())
        # A crop of a small defect teaches few cells, so small kinds get more crops.
        sizes = np.array([np.median([_cells(place.box) for place in places]) for places in self._defects])
        self._shares = 1 / sizes / (1 / sizes).sum()

    def batch(self) -> tuple[Tensor, Tensor, Tensor]:
        """A mosaic, and for each kind and cell a target and its weight."""
        rng, count, side = self._rng, ACROSS**2, CROP // STRIDE
        places = [
            self._one_of(self._defects[kind])
            for kind in rng.choice(len(self._defects), int(DEFECT_SHARE * count), p=self._shares)
        ]
        places += [self._one_of(self.mistakes) for _ in range(int(MISTAKE_SHARE * count)) if self.mistakes]
        places += [self._anywhere() for _ in range(count - len(places))]
        pixels = np.empty((count, CROP, CROP, self.views[0].pixels.shape[2]), np.float32)
        labels = np.zeros((count, 2, self._kinds, side, side), np.float32)
        labels[:, 1] = 1
        for slot, place in zip(rng.permutation(count), places, strict=True):
            crop, boxes, kinds = self._crop(place)
            _label(labels[slot, 0], labels[slot, 1], boxes, kinds)
            # Other steel, mixed in at the same total power, makes each defect fainter and its noise new.
            other, others, _ = self._crop(self._anywhere())
            mixed = 0 if len(others) else MOST_MIXED_IN * rng.random()
            pixels[slot] = rng.uniform(*GAINS) * ((1 - mixed**2) ** 0.5 * crop + mixed * other) + LEVEL
        mosaic = pixels.reshape(ACROSS, ACROSS, CROP, CROP, -1).swapaxes(1, 2)
        maps = labels.reshape(ACROSS, ACROSS, 2, -1, side, side).transpose(2, 3, 0, 4, 1, 5)
        targets, weights = torch.from_numpy(maps.reshape(2, -1, ACROSS * side, ACROSS * side))
        return torch.from_numpy(mosaic.reshape(1, ACROSS * CROP, ACROSS * CROP, -1)), targets, weights

    def _one_of(self, places: Sequence[Place]) -> Place:
        return places[int(self._rng.random() * len(places))]

    def _anywhere(self) -> Place:
        index = int(self._rng.random() * len(self.views))
        return Place(index, (0, 0, *self.views[index].pixels.shape[1::-1]))

    def _crop(self, place: Place) -> tuple[NDArray[np.float32], list[list[float]], list[int]]:
        """Around a point of the place, flipped at random, about 0. With the boxes that reach into it."""
        view, (x0, y0, x1, y1) = self.views[place.view], place.box
        x, y, shift_x, shift_y, flip_x, flip_y = self._rng.random(6).tolist()
        height, width = view.pixels.shape[:2]
        left = int(min(max(x0 + x * (x1 - x0) - CROP * (0.35 + 0.3 * shift_x), 0), width - CROP))
        top = int(min(max(y0 + y * (y1 - y0) - CROP * (0.35 + 0.3 * shift_y), 0), height - CROP))
        crop = view.pixels[top : top + CROP, left : left + CROP] - np.float32(LEVEL)
        boxes, kinds = [], []
        for (x0, y0, x1, y1), kind in zip(view.boxes.tolist(), view.kinds.tolist(), strict=True):
            if x1 > left and x0 < left + CROP and y1 > top and y0 < top + CROP:
                x0, x1 = (left + CROP - x1, left + CROP - x0) if flip_x < 0.5 else (x0 - left, x1 - left)
                y0, y1 = (top + CROP - y1, top + CROP - y0) if flip_y < 0.5 else (y0 - top, y1 - top)
                boxes.append([x0, y0, x1, y1])
                kinds.append(kind)
        return crop[:: -1 if flip_y < 0.5 else 1, :: -1 if flip_x < 0.5 else 1], boxes, kinds


def _cells(box: Sequence[float]) -> float:
    """About how many cells of a crop it fills."""
    width, height = (min(max(side, STRIDE), CROP) for side in (box[2] - box[0], box[3] - box[1]))
    return width * height / STRIDE**2


def _label(
    targets: NDArray[np.float32], weights: NDArray[np.float32], boxes: list[list[float]], kinds: list[int]
) -> None:
    """Cells whose middle is in a box are its kind's. Those that it only touches teach that kind nothing."""

    def span(low: float, high: float, reach: float) -> slice:
        first, last = (round(end / STRIDE) for end in (low - reach, high + reach))
        if first == last:
            first = int((low + high) / 2 // STRIDE)
        return slice(max(first, 0), max(last, first + 1, 0))

    for (x0, y0, x1, y1), kind in zip(boxes, kinds, strict=True):
        weights[kind, span(y0, y1, STRIDE / 2), span(x0, x1, STRIDE / 2)] = 0
    for (x0, y0, x1, y1), kind in zip(boxes, kinds, strict=True):
        inside = kind, span(y0, y1, 0), span(x0, x1, 0)
        targets[inside], weights[inside] = 1, DEFECT_WEIGHT / _cells((x0, y0, x1, y1)) ** 0.5


def _mistakes(scorer: Scorer, views: Sequence[View]) -> list[Place]:
    """Hard negative mining: for each kind, the highest peaks of its score away from every defect."""
    peaks = []
    for index, view in enumerate(views):
        maps = scorer.of_view(view.pixels)
        for x0, y0, x1, y1 in (view.boxes / STRIDE + (-1, -1, 2, 2)).clip(0).astype(int).tolist():
            maps[:, y0:y1, x0:x1] = 0
        for kind, scores in enumerate(maps):
            rows, columns = np.nonzero((scores == cv2.dilate(scores, np.ones((5, 5)))) & (scores > 0))
            best = np.argsort(-scores[rows, columns], kind="stable")[:MISTAKES_PER_KIND]
            rows, columns = rows[best], columns[best]
            peaks.append(np.stack(np.broadcast_arrays(scores[rows, columns], kind, index, columns, rows), 1))
    table = np.concatenate(peaks)
    table = table[np.argsort(-table[:, 0], kind="stable"), 1:].astype(int)
    return [
        Place(index, [STRIDE * end for end in (column, row, column + 1, row + 1)])
        for kind in np.unique(table[:, 0])
        for _, index, column, row in table[table[:, 0] == kind][:MISTAKES_PER_KIND].tolist()
    ]
