import json
from pathlib import Path

import numpy as np
import pytest

from bench.adapters import Detections, Setup
from bench.records.schema import migrated
from bench.tasks.detection.flips import FlippedDetector, fuse
from tests.support.coco_files import bench


class Bright:
    """Boxes the bright pixels, one pixel too far to the right."""

    def predict(self, image):
        rows, columns, _ = np.nonzero(image)
        if not len(rows):
            return Detections.none()
        return [[columns.min() + 1, rows.min(), columns.max() + 2, rows.max() + 1]], [0.8], [0]


def test_the_flips_land_on_one_box_and_cancel_a_bias():
    detector, image = FlippedDetector(Bright(), Setup({}, ("a",))), np.zeros((40, 90, 1), np.uint8)
    assert detector.predict(image).boxes.shape == (0, 4)
    image[3:15, 50:70] = 255
    found = detector.predict(image)
    assert found.boxes.tolist() == [[50, 3, 70, 15]] and found.scores == pytest.approx([0.8])


def test_fusion_keeps_classes_and_one_views_boxes_apart_and_counts_a_miss_as_zero():
    def view(*rows):
        table = np.array(rows, float)
        return Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))

    found = fuse(
        [
            view([0, 0, 10, 10, 0.9, 0], [0, 0, 10, 11, 0.2, 0]),
            view([0, 0, 14, 10, 0.3, 0], [0, 0, 10, 10, 0.8, 1]),
        ]
    )
    assert found.labels.tolist() == [0, 1, 0] and found.scores == pytest.approx([0.6, 0.4, 0.1])
    assert found.boxes[0] == pytest.approx([0, 0, 11, 10])


def test_any_adapter_takes_tta_without_training_again_and_predict_repeats_it(project):
    source = project.folder / "adapters" / "toy.py"
    source.write_text(source.read_text().replace("box = [columns.min(),", "box = [columns.min() + 2,"))
    assert project.run().exit_code == 0
    with (project.folder / "adapters" / "toy.toml").open("a") as card:
        card.write("tta = true\n")
    assert project.run().exit_code == 0

    plain, flipped = project.runs()
    assert project.fits() == [0] and plain.record.recipe != flipped.record.recipe
    assert bench("predict", flipped.folder, "squares/images/test", "--out", "now").exit_code == 0
    before, scored, now = (
        np.array([box["bbox"] for box in json.loads((folder / "predictions.json").read_text())])
        for folder in (plain.folder, flipped.folder, Path("now"))
    )
    assert scored - before == pytest.approx(np.tile([-1, 0, 0, 0], (len(before), 1)))
    assert now == pytest.approx(scored)

    refusal = bench("export", flipped.folder)
    assert refusal.exit_code == 2 and "--set tta=false" in refusal.output
    assert "true or false" in project.run("--set", "tta=4").output


def test_a_first_release_millnet_with_mirrors_opens_with_tta():
    about = {"adapter": "bench.adapters.millnet.detector:MillnetDetector"}
    old = {"about": about, "settings": {"mirrors": True, "steps": 3}, "overrides": {"mirrors": True}}
    assert migrated(old)["settings"] == {"tta": True, "steps": 3}
    assert migrated(old)["overrides"] == {"tta": True}
    assert migrated(old | {"about": {"adapter": "mine.py:Mine"}})["settings"] == old["settings"]
