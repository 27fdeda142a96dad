"""How often an honestly weak detector is refused, and how often a slip of a fair one is.

python -m tests.scoring.false_refusals
"""

import tempfile
from pathlib import Path

from bench.core.errors import BadInput
from tests.scoring.test_misreadings import Case

TRIALS = 50
WEAK = [{"recall": 0, "alarms": 5}, {"recall": 0.1, "alarms": 3}, {"jitter": 0.5}, {"right_class": 0}]


def changed(key, change):
    return lambda case: [row | {key: change(row[key])} for row in case.detector()]


SLIPS = [
    changed("bbox", lambda box: [*box[:2], box[0] + box[2], box[1] + box[3]]),
    changed("bbox", lambda box: [box[0] + box[2] / 2, box[1] + box[3] / 2, *box[2:]]),
    changed("bbox", lambda box: [value * 0.7 for value in box]),
    changed("category_id", lambda number: number % 3 + 1),
]


def refused(images, detectors):
    count = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(TRIALS):
            case = Case(Path(folder), seed, images, largest=(60, 190)[seed % 2])
            for detector in detectors:
                try:
                    case.score(detector(case))
                except BadInput:
                    count += 1
    return f"{count} of {TRIALS * len(detectors)}"


if __name__ == "__main__":
    weak = [lambda case, weakness=weakness: case.detector(**weakness) for weakness in WEAK]
    for images in 5, 10, 30, 100:
        print(f"{images} images: {refused(images, weak)} weak detectors, {refused(images, SLIPS)} slips")
