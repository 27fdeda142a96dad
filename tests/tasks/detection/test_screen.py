"""The screen's geometry and thresholds, on made-up score maps and a detector of bright blobs."""

from dataclasses import replace

import cv2
import numpy as np
import PIL.Image
import pytest

from bench.adapters import Detections, Setup
from bench.core.detection import DetectionData, Sample
from bench.core.errors import BadInput
from bench.tasks.detection.flips import FlippedDetector
from bench.tasks.detection.screen.calibration import Scored, measured, thresholds_for
from bench.tasks.detection.screen.detector import Rule, predict_sheets
from bench.tasks.detection.screen.kinds import Kind, kinds_in
from bench.tasks.detection.screen.layout import choose_layout
from bench.tasks.detection.screen.sheets import STEP, free_formats, packed
from bench.tasks.detection.screen.suitability import check_screenable
from bench.tasks.detection.screen.training import train_network
from bench.tasks.detection.screen.windows import Window, around
from bench.training.views import views_within
from tests.support.spots import spots

SIZE, CELL = (1000, 2040), 16
SETUP = Setup({}, ("spot", "scratch", "weld"))
KINDS = [Kind(label, label == 2, label == 1, (10, 10), (40, 40)) for label in range(3)]
RULE = Rule(kinds=KINDS, thresholds=[0.5] * 3, layout="sheets")
SPOTS = [[0, 0, 20, 12], [500, 250, 530, 262], [545, 250, 560, 270], [2020, 985, 2040, 1000]]
SCRATCH, WELD = [1500, 0, 1510, 1000], [0, 600, 2040, 620]


class Blobs:
    """Each class is one bit of the pixels, so that defects may cross."""

    def predict(self, image):
        rows = [
            (x, y, x + width, y + height, label)
            for label in range(3)
            for x, y, width, height, _ in cv2.connectedComponentsWithStats(
                np.uint8((image >= 128) & (image >> label & 1))
            )[2][1:]
        ]
        table = np.array(rows).reshape(-1, 5)
        return Detections(table[:, :4], np.full(len(table), 0.9), table[:, 4])


def scene(boxes, labels, score=0.9):
    image, maps = np.zeros((*SIZE, 1), np.uint8), np.full((3, 63, 128), 1e-3, np.float32)
    for (x0, y0, x1, y1), label in zip(boxes, labels, strict=True):
        image[y0:y1, x0:x1] |= 128 + 2**label
        maps[label, y0 // CELL : (y1 - 1) // CELL + 1, x0 // CELL : (x1 - 1) // CELL + 1] = score
    return image, maps


def sample(boxes, labels, path=None):
    return Sample("a", path, *SIZE[::-1], np.float32(boxes).reshape(-1, 4), np.int64(labels), "a")


def found_in(image, windows, rule=RULE):
    return sorted(predict_sheets(Blobs(), SETUP, image, rule.sheets(windows, SIZE)).boxes.tolist())


def test_each_defect_comes_back_once_and_whole_though_only_a_piece_of_a_long_one_is_flagged():
    boxes = [*SPOTS, [1490, 570, 1520, 596], SCRATCH, WELD]
    image, maps = scene(boxes, [0] * 5 + [1, 2])
    maps[1, 10:], maps[2, :, 10:] = 0, 0
    assert found_in(image, RULE.windows(maps, SIZE)) == sorted(boxes)


def test_of_two_windows_the_one_that_does_not_cut_a_defect_reports_it():
    image, _ = scene([box := [300, 300, 360, 340]], [0])
    assert found_in(image, [Window(128, 256, 352, 384), Window(256, 256, 384, 512)]) == [box]


def test_a_clean_image_gets_no_call_and_a_crowded_or_unscorable_one_goes_whole():
    _, maps = scene([], [])
    assert RULE.sheets(RULE.windows(maps, SIZE), SIZE) == []
    maps[0, ::6, ::6] = 1
    assert RULE.sheets(RULE.windows(maps, SIZE), SIZE) is None
    assert RULE.sheets(RULE.windows(maps * np.nan, SIZE), SIZE) is None
    assert RULE.sheets([Window(0, 0, 64, 64)], (200, 200)) is None


@pytest.mark.parametrize("size", [SIZE, (250, 1601), (3000, 130)])
def test_windows_never_overlap_in_a_sheet_nor_leave_it(size):
    rng = np.random.default_rng(0)
    corners = rng.integers(0, size[::-1], (80, 2))
    windows = [around([*low, *low + rng.integers(1, 600, 2) // rng.integers(1, 9)], size) for low in corners]
    windows = [window for window in windows if not (window.wide and window.tall)]
    sheets, taken = packed(windows, free_formats(size)), 0
    for sheet in sheets:
        pixels = np.zeros(sheet.size, bool)
        for window, left, top in sheet.placed:
            pixels[top : top + window.height, left : left + window.width] = True
        taken += pixels.sum()
    assert taken == sum(window.area for window in windows)
    assert all(sheet.size[sheet.format.upright] % STEP == 0 for sheet in sheets)


def test_a_sheet_evens_out_the_lamps_but_not_black_and_white():
    image = np.repeat(np.uint8([100, 110, 120, 250]), 64).reshape(1, -1, 1).repeat(64, axis=0)
    (sheet,) = packed([Window(left, 0, left + 64, 64) for left in range(0, 256, 64)], free_formats(SIZE))
    assert np.unique(sheet.drawn(image)).tolist() == [110, 234]


@pytest.mark.parametrize(("asked", "reached"), [(1, 1), (0.75, 0.75), (0.7, 0.75)])
def test_a_faint_class_keeps_its_recall_beside_a_plain_one(asked, reached):
    validation = []
    for score in (0.02, 0.1, 0.6, 0.7):
        maps = np.maximum(scene([SPOTS[1]], [0], score)[1], scene([WELD], [2])[1])
        maps[0, 50, ::16] = 0.05
        validation.append(Scored(sample([SPOTS[1], WELD], [0, 2]), maps))
    thresholds = thresholds_for(asked, KINDS, validation)
    figures = measured(RULE.model_copy(update={"thresholds": thresholds}), validation, SETUP.classes)
    assert figures["recall"] == {"spot": reached, "scratch": None, "weld": 1}
    assert (thresholds[0] > 0.05) == (asked < 1) and thresholds[1] == thresholds[0] < thresholds[2] < 0.5
    assert 0.1 < figures["area_passed"] < 0.3


def test_a_detector_gets_the_layout_that_it_can_take(tmp_path):
    class Declared(Blobs):
        def predict(self, image, largest=None):
            return super().predict(image)

    class OfFixedSize(Blobs):
        def predict(self, image):
            return super().predict(image) if image.shape[:2] == SIZE else Detections.none()

    image, maps = scene(boxes := [*SPOTS, WELD], labels := [0, 0, 0, 0, 2])
    PIL.Image.fromarray(image[..., 0]).save(tmp_path / "a.png")
    val = [sample(boxes, labels, tmp_path / "a.png")]
    detectors = FlippedDetector(Declared(), SETUP), FlippedDetector(Blobs(), SETUP), OfFixedSize()
    assert [choose_layout(one, SETUP, KINDS, val) for one in detectors] == ["sheets", "band", "whole"]
    band = RULE.model_copy(update={"layout": "band"})
    assert found_in(image, band.windows(maps, SIZE), band) == sorted(boxes)
    assert band.sheets([around(SCRATCH, SIZE)], SIZE) is None


def test_only_the_views_that_a_sheet_needs_are_run():
    along, across = views = [(2, 1 / 8), (1 / 64, 2)]
    needed = [views_within(sides, views, 100) for sides in ((110, 110), (110, 700), (3000, 110))]
    assert needed == [[], [along], [across]]


def test_a_seed_repeats_the_network(tmp_path):
    train = spots(tmp_path, 4)
    first, again, other = (
        train_network(train, kinds_in(train), seed, 4, lambda step: None).layers[0].weight
        for seed in (1, 1, 2)
    )
    assert first.equal(again) and not first.equal(other)


def test_data_without_validation_boxes_or_sound_steel_is_refused():
    marked, clean = sample([SPOTS[0]], [0]), sample([], [])
    small = replace(marked, width=200, height=200)
    check_screenable(DetectionData("d", ("a",), (small, clean), (small,), (), ""))
    for train, val, reason in ((marked, clean, "holds no boxes"), (small, small, "nothing to skip")):
        with pytest.raises(BadInput, match=reason):
            check_screenable(DetectionData("d", ("a",), (train,), (val,), (), ""))
