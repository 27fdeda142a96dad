"""A small detector with a loop of its own: it classifies pixels, and draws a box around each patch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage, special

from bench.adapters import Description, Detections, Sample, Setup, Training

FEATURES = 4
PIXELS_PER_STEP = 2000
SMALLEST_PATCH = 16


def features(image: np.ndarray) -> np.ndarray:
    """For each pixel: how much brighter, darker and rougher it is than the image's usual, and a 1."""
    grey = image.mean(axis=2, dtype=np.float32)
    level = ndimage.uniform_filter(grey - np.median(grey), 3) / 32
    roughness = ndimage.uniform_filter(np.abs(ndimage.laplace(grey)), 5) / 128
    return np.stack([level.clip(min=0), -level.clip(max=0), roughness, np.ones_like(level)], axis=-1)


class Detector:
    def __init__(self, setup: Setup) -> None:
        self.settings = setup.settings
        # Take every random choice from the seed.
        self.random = np.random.default_rng(setup.seed)
        self.background = len(setup.classes)
        self.weights = np.zeros((FEATURES, self.background + 1))

    def fit(self, train: Sequence[Sample], val: Sequence[Sample], training: Training) -> None:
        steps = self.settings["steps"]
        for step in range(steps):
            sample = train[int(self.random.integers(len(train)))]
            truth = np.full((sample.height, sample.width), self.background)
            for (left, top, right, bottom), label in zip(
                sample.boxes.astype(int), sample.labels, strict=True
            ):
                truth[top:bottom, left:right] = label
            pixels = self.random.integers(truth.size, size=PIXELS_PER_STEP)
            inputs = features(sample.read()).reshape(-1, FEATURES)[pixels]
            wanted = np.eye(self.background + 1)[truth.ravel()[pixels]]
            logs = special.log_softmax(inputs @ self.weights, axis=1)
            self.weights += self.settings["learning_rate"] * inputs.T @ (wanted - np.exp(logs)) / len(pixels)
            training.report(step + 1, steps, {"pixels": -(wanted * logs).sum(axis=1).mean()})
            training.validate(step + 1, steps, self.predict)  # It keeps as many points as are cheap.

    def predict(self, image: np.ndarray) -> Detections:
        """`image` is uint8 (height, width, 1 or 3). Boxes are xyxy, in its pixels. Labels count from 0."""
        chances = special.softmax(features(image) @ self.weights, axis=2)
        patches, _ = ndimage.label(chances.argmax(axis=2) != self.background)
        boxes, scores, labels = [], [], []
        for number, (rows, columns) in enumerate(ndimage.find_objects(patches), 1):
            inside = chances[rows, columns][patches[rows, columns] == number]
            if len(inside) >= SMALLEST_PATCH:
                by_class = inside.mean(axis=0)[: self.background]
                boxes.append([columns.start, rows.start, columns.stop, rows.stop])
                scores.append(by_class.max())
                labels.append(by_class.argmax())
        return Detections(np.array(boxes, float).reshape(-1, 4), np.array(scores), np.array(labels, np.int64))

    def save(self, folder: Path) -> None:
        np.save(folder / "weights.npy", self.weights)

    def load(self, folder: Path) -> None:
        """Called on a new instance, in place of `fit`."""
        self.weights = np.load(folder / "weights.npy")

    def describe(self) -> Description:
        return Description(backbone="none", pretrained=False, parameters=self.weights.size)
