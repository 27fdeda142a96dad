from contextlib import closing

import numpy as np
import PIL.Image
import pytest
import torch
from scipy import ndimage

from bench.adapters.common.framing import predict_frame
from bench.adapters.common.settings import DetectorSettings
from bench.adapters.common.squeezing import MARGIN, detect_in_views, squeezed
from bench.adapters.common.suppression import BatchDetections
from bench.core.detection import Sample
from bench.exporting.formats import open_model, write_model
from bench.runtimes.on_onnx import open_session
from bench.runtimes.onnx_files import write_onnx
from bench.training.batches import PADDING, Batches
from bench.training.frames import FrameStore

VIEWS = [(3, 1 / 8), (1 / 16, 1)]
REACH = 160


def short_sighted(images, most):
    """Finds every bright blob, but returns one that is longer than its reach in pieces."""
    rows = [
        (x, y, min(x + REACH, columns.stop), min(y + REACH, lines.stop), number)
        for number, image in enumerate(images.numpy())
        for lines, columns in ndimage.find_objects(ndimage.label(image[..., 0] > 185)[0])
        for x in range(columns.start, columns.stop, REACH)
        for y in range(lines.start, lines.stop, REACH)
    ]
    table = torch.tensor(rows, dtype=torch.long).reshape(-1, 5)
    return BatchDetections(
        table[:, :4].float(), torch.linspace(0.9, 0.8, len(rows)), 0 * table[:, 4], table[:, 4]
    )


def found_in(boxes, **settings):
    image = np.full((1000, 2048, 1), PADDING, np.uint8)
    for left, top, right, bottom in boxes:
        image[top:bottom, left:right] = 255
    return sorted(predict_frame(image, short_sighted, 100, DetectorSettings(**settings)).boxes.tolist())


@pytest.mark.parametrize("settings", [{}, {"tile": 192}])
@pytest.mark.parametrize(
    "boxes",
    [
        [],
        [[0, 500, 2048, 520], [300, 100, 315, 115]],
        [[300, 100, 315, 115], [701, 0, 705, 1000]],
        [[701, 0, 705, 400], [701, 440, 705, 1000]],
        [[701, 0, 705, 1000], [721, 0, 725, 1000]],
    ],
    ids=["clean", "weld and pit", "pit and scratch", "two in one lane", "neighbouring lanes"],
)
def test_each_defect_comes_back_as_one_whole_box(boxes, settings):
    np.testing.assert_allclose(found_in(boxes, squeezed_views=VIEWS, **settings), boxes, atol=0.01)


def test_without_views_the_same_detector_returns_pieces():
    assert len(found_in([[701, 0, 705, 1000]])) == 7


def merged(plain, long):
    """The scores that survive, of rows of box, score and label that the frame and one view of it give."""
    settings = DetectorSettings(squeezed_views=[(1, 1 / 8)])
    in_view = torch.tensor(long) * torch.tensor([1, 1 / 8, 1, 1 / 8, 1, 1])
    answers = iter([torch.tensor(plain).reshape(-1, 6), in_view + torch.tensor([0, MARGIN, 0, MARGIN, 0, 0])])

    def detect(frame):
        rows = next(answers)
        return rows[:, :4], rows[:, 4], rows[:, 5].long()

    return detect_in_views(torch.zeros(1024, 64, 1, dtype=torch.uint8), detect, settings)[1].tolist()


@pytest.mark.parametrize(
    ("plain", "long", "scores"),
    [
        ([[10, 100, 14, 200, 0.9, 0]], [[11, 0, 15, 1000, 0.7, 0]], [0.7]),
        ([[10, 100, 14, 200, 0.9, 1]], [[11, 0, 15, 1000, 0.7, 0]], [0.9, 0.7]),
        ([[10, 100, 14, 200, 0.9, 0]], [[11, 0, 15, 1000, 0.1, 0]], [0.9, 0.1]),
        ([[10, 0, 14, 180, 0.6, 0]], [[10, 0, 14, 176, 0.8, 0]], [0.8]),
        ([[10, 0, 14, 176, 0.8, 0]], [[10, 0, 14, 180, 0.6, 0]], [0.8]),
        ([], [[10, 0, 25, 16, 0.9, 0]], []),
    ],
    ids=["a part", "another class", "a faint whole", "a repeat", "a repeat in the view", "too short"],
)
def test_which_boxes_survive_the_merge(plain, long, scores):
    assert merged(plain, long) == pytest.approx(scores)


def test_a_score_that_is_no_number_is_not_merged_away():
    assert np.isnan(merged([[10, 0, 14, 99, 0.9, 0]], [[10, 0, 14, 999, np.nan, 0]])).any()


@pytest.mark.parametrize(("view", "channels"), [((3, 1 / 8), 1), ((1 / 4, 1), 3), ((1 / 2, 1 / 3), 1)])
def test_training_and_prediction_see_the_same_pixels(tmp_path, view, channels):
    image = np.random.default_rng(0).integers(0, 255, (96, 64, channels), np.uint8)
    PIL.Image.fromarray(image.squeeze()).save(tmp_path / "noise.png")
    box, label = np.array([[0.0, 0, 64, 96]]), np.array([0])
    sample = Sample("noise", tmp_path / "noise.png", 64, 96, box, label, "noise", channels)
    width, height = (round(side) for side in np.multiply((64, 96), view))
    settings = DetectorSettings(squeezed_views=[view], flips=False, batch_size=30)
    with closing(FrameStore([sample])) as frames:
        crops = Batches(frames, settings, 0, (height, width))(0).images
    left, top = (MARGIN * (factor < 1) for factor in view)
    seen = squeezed(torch.from_numpy(image), view)[top : top + height, left : left + width]
    # Stretching treats the outermost pixels otherwise.
    assert (crops.int() - seen)[:, :, 1:-1].abs().amax((1, 2, 3)).min() <= 3


class Squeeze(torch.nn.Module):
    def forward(self, frame):
        return tuple(squeezed(frame, view) for view in [(3, 1 / 8), (1 / 32, 2), (4, 1 / 16)])


def test_an_exported_graph_makes_the_very_same_views(tmp_path):
    frame = torch.from_numpy(np.random.default_rng(0).integers(0, 255, (64, 2048, 1), np.uint8))
    write_onnx(Squeeze(), (frame,), tmp_path / "views.onnx", ["frame"])
    exported = open_session(tmp_path / "views.onnx").run(None, {"frame": frame.numpy()})
    for theirs, ours in zip(exported, Squeeze()(frame), strict=True):
        np.testing.assert_array_equal(theirs, ours)


class Brightest(torch.nn.Module):
    """One box in each view that has a pixel above 200, and none in the others."""

    def forward(self, image):
        return detect_in_views(image[0], self.detect, DetectorSettings(squeezed_views=[(1, 1 / 8)]))

    def detect(self, frame):
        scores = frame.float().max()[None] / 255
        kept = (scores > 200 / 255).nonzero()[:, 0]
        return torch.tensor([[0.0, 16, 8, 48]])[kept], scores[kept], 0 * kept


@pytest.mark.parametrize("name", ["model.onnx", "model.xml"])
def test_an_exported_merge_takes_views_in_which_nothing_is_found(tmp_path, name):
    clean, speck, line = np.zeros((3, 1, 256, 32, 1), np.uint8)
    speck[0, 20, 4], line[0, :, 4] = 255, 255
    write_model(Brightest(), torch.from_numpy(line), ["boxes", "scores", "labels"], "{}", tmp_path / name)
    graph = open_model(tmp_path / name)
    found = [graph(image)[0].tolist() for image in (clean, speck, line)]
    assert found == [[], [[0, 16, 8, 48]], [[0, 0, 8, 256]]]
