"""Parts that a COCO file states, and lists that fit no image."""

import numpy as np
import PIL.Image
import pytest

from tests.support.boxes import sample
from tests.support.coco_files import bench, bench_json, coco_truth, write_json


@pytest.fixture
def truth(tmp_path):
    samples = [sample(f"{name}.png", [(5, 5, 20, 20)], [0], size=(48, 48)) for name in "abcdefghijkl"]
    for seed, one in enumerate(samples):
        PIL.Image.fromarray(np.random.default_rng(seed).integers(0, 255, (48, 48), np.uint8)).save(
            tmp_path / one.name
        )
    return coco_truth(samples, ["pit"])


def test_a_coco_image_may_state_its_part(truth, tmp_path):
    for place, image in enumerate(truth["images"]):
        image["split"] = ("train", "val", "test")[place % 3]
    write_json(tmp_path / "labels.json", truth)
    assert bench_json("data", "check", tmp_path)["splits"] == {"train": 4, "val": 4, "test": 4}


def test_a_list_that_fits_no_image_does_not_leave_them_all_to_training(truth, tmp_path):
    write_json(tmp_path / "labels.json", truth)
    (tmp_path / "test.txt").write_text("frame_a\nframe_b\n")
    result = bench("data", "check", tmp_path)
    assert (result.exit_code, "names none of the images" in result.stdout) == (2, True)
