"""A detector that draws one box around the pixels that differ most from the rest."""

import numpy as np

from bench.core.detection import Detections


class Outlier:
    def __init__(self, setup):
        self.grey_levels = setup.settings["grey_levels"]
        self.label = 0

    def fit(self, train, val, training):
        self.label = int(np.bincount(np.concatenate([sample.labels for sample in train])).argmax())

    def predict(self, image):
        grey = image.mean(axis=2)
        distance = np.abs(grey - np.median(grey))
        rows, columns = np.nonzero(distance > self.grey_levels)
        if not len(rows):
            return Detections.none()
        box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        return Detections(np.array([box], float), np.array([distance.max() / 255]), np.array([self.label]))

    def save(self, folder):
        (folder / "label.txt").write_text(str(self.label))

    def load(self, folder):
        self.label = int((folder / "label.txt").read_text())
