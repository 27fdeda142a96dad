import numpy as np
import pytest
import torch
from scipy import ndimage

from bench.adapters.common.framing import predict_frame
from bench.adapters.common.settings import DetectorSettings
from bench.adapters.common.suppression import BatchDetections, Candidates, suppress


def bright_blobs(images, most):
    """A perfect detector, which sees only what is in each tile."""
    rows = [
        (columns.start, lines.start, columns.stop, lines.stop, number)
        for number, image in enumerate(images.numpy())
        for lines, columns in ndimage.find_objects(ndimage.label(image[..., 0] > 200)[0])
    ]
    table = torch.tensor(rows, dtype=torch.long).reshape(-1, 5)
    return BatchDetections(
        table[:, :4].float(), torch.linspace(0.9, 0.5, len(rows)), 0 * table[:, 4], table[:, 4]
    )


def found_in(boxes, shape=(300, 700), **settings):
    image = np.zeros((*shape, 1), np.uint8)
    for left, top, right, bottom in boxes:
        image[top:bottom, left:right] = 255
    return sorted(predict_frame(image, bright_blobs, 100, DetectorSettings(**settings)).boxes.tolist())


@pytest.mark.parametrize(
    "boxes",
    [
        [],
        [[100, 20, 120, 40]],
        [[60, 20, 160, 40]],
        [[60, 60, 170, 170]],
        [[10, 100, 690, 112]],
        [[90, 20, 104, 40], [110, 20, 135, 40]],
        [[0, 0, 20, 20], [680, 280, 700, 300]],
    ],
    ids=[
        "clean",
        "in the overlap",
        "across a seam",
        "at a corner",
        "through all",
        "neighbours",
        "at the edges",
    ],
)
def test_a_defect_is_one_box_whatever_the_seams(boxes):
    assert found_in(boxes, tile=128) == boxes


def test_a_defect_is_one_box_wherever_it_lies():
    for left in range(0, 640, 7):
        box = [left, left // 3, left + 50, left // 3 + 35]
        assert found_in([box], tile=128) == [box]


@pytest.mark.parametrize(
    "settings", [{}, {"scale": 2}, {"scale": 0.5}, {"tile": 128}, {"scale": 2, "tile": 128}]
)
def test_boxes_come_back_in_the_images_own_pixels(settings):
    np.testing.assert_allclose(
        found_in([[20, 30, 60, 50]], (70, 110), **settings), [[20, 30, 60, 50]], atol=0.6
    )


def suppressed(scores):
    boxes = torch.tensor([[0, 0, 10, 10], [1, 0, 11, 10], [1, 0, 11, 10]]).float().expand(2, 3, 4)
    candidates = Candidates(boxes, torch.tensor(scores), torch.tensor([[0, 0, 1]] * 2))
    return suppress(candidates, 2, 10, DetectorSettings())


def test_suppression_stays_within_an_image_and_a_class():
    found = suppressed([[0.9, 0.8, 0.7], [0.6, 0.5, 0.0]])
    assert (found.images.tolist(), found.labels.tolist()) == ([0, 0, 1], [0, 1, 0])


def test_a_score_that_is_no_number_is_not_dropped_quietly():
    assert suppressed([[float("nan")] * 3] * 2).scores.isnan().any()
