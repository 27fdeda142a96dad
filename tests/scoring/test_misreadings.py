"""Slips are refused by name, and weak detectors are scored."""

import json

import numpy as np
import pytest

from bench.core.errors import BadInput
from bench.tasks.detection.outside_predictions import score_file
from tests.support.boxes import CLASSES, sample
from tests.support.coco_files import coco_truth, write_json

WIDTH, HEIGHT = 320, 200


def some_box(rng, largest=60):
    size = rng.uniform(12, largest, 2)
    return np.array([*rng.uniform(0, (WIDTH, HEIGHT) - size), *size])


class Case:
    def __init__(self, folder, seed=0, images=30, largest=60):
        self.rng, self.folder = np.random.default_rng(seed), folder
        samples = []
        for n in range(images):
            boxes = np.array([some_box(self.rng, largest) for _ in range(self.rng.integers(1, 4))])
            boxes[:, 2:] += boxes[:, :2]
            samples.append(
                sample(f"f{n}.png", boxes, self.rng.integers(3, size=len(boxes)), size=(WIDTH, HEIGHT))
            )
        self.truth = coco_truth(samples, CLASSES)
        write_json(folder / "truth.json", self.truth)

    def detector(self, recall=0.85, jitter=0.06, alarms=0.5, right_class=0.9):
        rng, rows = self.rng, []
        for true in self.truth["annotations"]:
            label = true["category_id"] if rng.random() < right_class else int(rng.integers(1, 4))
            box = abs(true["bbox"] + rng.normal(0, jitter, 4) * np.tile(true["bbox"][2:], 2))
            boxes = [(box, rng.uniform(0.3, 1))] * (rng.random() < recall)
            boxes += [(some_box(rng), rng.uniform(0, 0.6)) for _ in range(rng.poisson(alarms))]
            rows += [
                {"image_id": true["image_id"], "category_id": label, "bbox": box.tolist(), "score": score}
                for box, score in boxes
            ]
        return rows

    def score(self, rows):
        path = write_json(self.folder / "found.json", rows)
        return score_file(path, None, str(self.folder / "truth.json")).metrics["map50"]


@pytest.mark.parametrize(
    ("slip", "reading"),
    [
        (lambda x, y, w, h: (x, y, x + w, y + h), "two corners"),
        (lambda x, y, w, h: (x + w / 2, y + h / 2, w, h), "a centre and a size"),
        (lambda x, y, w, h: (y, x, h, w), "x and y swapped"),
        (lambda x, y, w, h: (y, x, y + h, x + w), "two corners .* with x and y swapped"),
        (lambda x, y, w, h: (x, x + w, y, y + h), "x1, x2, y1, y2"),
        (lambda x, y, w, h: (x, HEIGHT - y - h, w, h), "top to bottom"),
        (lambda x, y, w, h: (HEIGHT - y - h, x, h, w), "a quarter"),
        (lambda x, y, w, h: (2 * x, 3.2 * y, 2 * w, 3.2 * h), r"resized to about 6[34]\dx6[34]\d"),
        (lambda x, y, w, h: (x / 2, y / 2, w / 2, h / 2), "resized"),
        (lambda x, y, w, h: (2 * x, 2 * y + 120, 2 * w, 2 * h), "letterboxed"),
    ],
)
def test_misread_boxes(tmp_path, slip, reading):
    case = Case(tmp_path)
    with pytest.raises(BadInput, match=reading):
        case.score([row | {"bbox": slip(*row["bbox"])} for row in case.detector()])


@pytest.mark.parametrize(
    ("key", "slip", "reading"),
    [
        ("image_id", lambda n: n - 1, "image ids seem to be too low by 1"),
        ("image_id", lambda n: n + 1000, "too high by 1000"),
        ("image_id", lambda n: n % 30 + 1, "next image"),
        ("image_id", lambda n: 1 + sorted(map(str, range(30))).index(str(n - 1)), "order of their names"),
        ("image_id", lambda n: 7 * n % 31, "image ids seem to be in another order"),
        ("category_id", lambda n: n - 1, "class numbers seem to be too low by 1"),
        ("category_id", lambda n: n % 3 + 1, "1 as 'scratch', 2 as 'roll_mark', 3 as 'scale'"),
        ("category_id", {1: 1, 2: 3, 3: 2}.get, "2 as 'scratch', 3 as 'scale'"),
    ],
)
def test_misread_ids(tmp_path, key, slip, reading):
    case = Case(tmp_path)
    with pytest.raises(BadInput, match=reading):
        case.score([row | {key: slip(row[key])} for row in case.detector()])


@pytest.mark.parametrize("images", [4, 10, 40])
@pytest.mark.parametrize("largest", [60, 190])
@pytest.mark.parametrize(
    "weakness",
    [{"recall": 0, "alarms": 5}, {"recall": 0.1, "alarms": 3}, {"jitter": 0.5}, {"right_class": 0}],
    ids=json.dumps,
)
def test_weak_detectors_are_scored(tmp_path, images, largest, weakness):
    cases = (Case(tmp_path, seed, images, largest) for seed in range(2))
    assert np.mean([case.score(case.detector(**weakness)) for case in cases]) < 0.5


@pytest.mark.parametrize("box", [[0, 0, 10, 10], [8, 8, 16, 16], [5, 5, 20, 20], [0, 0, 64, 64]])
def test_a_constant_guess_on_like_images_is_scored(tmp_path, box):
    samples = [sample(f"{n}.png", [(40, 40, 56, 56)], [0], size=(64, 64)) for n in range(30)]
    truth = write_json(tmp_path / "truth.json", coco_truth(samples, ["pit"]))
    rows = [{"image_id": n + 1, "category_id": 1, "bbox": box, "score": 0.5} for n in range(30)]
    assert score_file(write_json(tmp_path / "found.json", rows), None, str(truth)).metrics["map50"] == 0


def test_a_detector_that_knows_one_class_is_scored(tmp_path):
    case = Case(tmp_path)
    assert 0 < case.score([row | {"category_id": 2} for row in case.detector()]) < 0.3


def test_numbers_that_no_file_explains_need_the_boxes_to_bear_them_out(tmp_path):
    case = Case(tmp_path)

    def score(rows):
        lines = [
            f"f{row['image_id'] - 1},{row['category_id'] - 1},{row['score']},{str(row['bbox'])[1:-1]}"
            for row in rows
        ]
        (tmp_path / "found.csv").write_text("\n".join(["image,class,score,x,y,width,height", *lines]))
        return score_file(tmp_path / "found.csv", None, str(tmp_path / "truth.json")).metrics["map50"]

    rows = case.detector()
    assert score(rows) == case.score(rows)
    with pytest.raises(BadInput, match="nothing says which class"):
        score(case.detector(recall=0))


def test_names_from_a_list_in_another_order_are_refused(tmp_path):
    case = Case(tmp_path)
    rows = [row | {"category_id": CLASSES[row["category_id"] % 3]} for row in case.detector()]
    with pytest.raises(BadInput, match="class names seem to be in another order"):
        case.score(rows)
