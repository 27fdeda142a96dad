"""Made-up true boxes and detections, for tests of everything that scores."""

from pathlib import Path

import numpy as np

from bench.core.detection import Detections, Sample
from bench.scoring.matching import match

CLASSES = ("roll_mark", "scale", "scratch")


def sample(name, boxes=(), labels=(), group=None, size=(200, 200)):
    boxes = np.array(boxes, float).reshape(-1, 4)
    return Sample(name, Path(name), *size, boxes, np.array(labels, np.int64), group or name)


def found(*rows):
    """Each row is x1, y1, x2, y2, score, label."""
    table = np.array(rows, float).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))


def table_of(*images, classes=CLASSES, cap=100, extra_ious=()):
    """Each image is a pair: its true rows (x1, y1, x2, y2, label) and its detections' rows."""
    samples = [
        sample(f"{number}.png", [row[:4] for row in truth], [row[4] for row in truth])
        for number, (truth, _) in enumerate(images)
    ]
    return match(samples, classes, [found(*rows) for _, rows in images], cap, extra_ious)
