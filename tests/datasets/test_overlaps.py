from collections import Counter

import cv2
import numpy as np
import pytest

from bench.datasets.splits import correlation, overlaps
from bench.datasets.splits.orientations import ORIENTATIONS, oriented
from tests.support.layouts import noise

COUNT = 16


def search(height=128, width=256, count=COUNT):
    steel, reads = cv2.GaussianBlur(noise(0, width, height + 3 * count), (3, 3), 0), Counter()

    def read(index):
        reads.update([index])
        return steel[3 * index : 3 * index + height] + noise(1 + index, width, height) // 16

    return overlaps.find_overlaps(count, read), reads


def test_frames_that_all_overlap_are_read_twice_and_not_for_each_pair():
    found, reads = search()
    assert len(found) > 2 * COUNT
    assert all((pair.dx, pair.dy) == (0, 3 * (pair.b - pair.a)) for pair in found)
    assert set(reads.values()) == {2}


def test_the_pairs_do_not_depend_on_how_many_frames_fit_in_memory(monkeypatch):
    found, _ = search()
    monkeypatch.setattr(overlaps, "MOST_PIXELS_HELD", 1)
    assert search()[0] == found


def test_a_sample_of_a_large_overlap_gives_its_correlation(monkeypatch):
    (sampled,), _ = search(512, 2048, count=2)
    monkeypatch.setattr(correlation, "SAMPLED_PIXELS", 10**9)
    (whole,), _ = search(512, 2048, count=2)
    assert sampled.correlation == pytest.approx(whole.correlation, abs=0.002)


def among_others(*images):
    images = [*images, *(noise(seed, 96, 80) for seed in range(100, 110))]
    return overlaps.find_overlaps(len(images), images.__getitem__)


@pytest.mark.parametrize("orientation", range(ORIENTATIONS))
def test_a_crop_is_found_and_placed_in_any_orientation(orientation):
    steel = cv2.GaussianBlur(noise(0, 300, 200), (3, 3), 0)
    one, other = steel[:120, :160], oriented(steel[30:140, 50:240], orientation)
    (pair,) = among_others(one, other)
    assert (pair.a, pair.b, pair.dx, pair.dy) == (0, 1, 50, 30)
    assert np.array_equal(oriented(other, pair.orientation)[:90, :110], one[30:, 50:])


def recompressed(pixels):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_GRAYSCALE)


@pytest.mark.parametrize("size", [(40, 40), (64, 64), (300, 200)])
@pytest.mark.parametrize(
    "saved_again",
    [
        np.fliplr,
        np.rot90,
        recompressed,
        lambda pixels: recompressed(np.flipud(pixels)),
        lambda pixels: cv2.resize(pixels, None, fx=2, fy=1.5, interpolation=cv2.INTER_CUBIC),
        lambda pixels: cv2.resize(pixels.T, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA),
    ],
)
def test_an_image_that_was_saved_again_is_a_near_duplicate(saved_again, size):
    pixels = 90 + cv2.GaussianBlur(noise(0, *size), (3, 3), 0.6) // 3
    assert [(pair.a, pair.b) for pair in among_others(pixels, saved_again(pixels))] == [(0, 1)]


def test_the_frames_of_a_camera_with_shading_and_dust_are_no_near_duplicates():
    camera = 60 + cv2.resize(noise(0, 4, 4), (128, 128), interpolation=cv2.INTER_CUBIC) // 3
    camera += noise(1, 128, 128) // 32
    assert among_others(*(camera + noise(seed, 128, 128) // 16 for seed in range(2, 10))) == []


def test_parts_of_one_shape_are_no_near_duplicates():
    shape = 60 + cv2.resize(noise(0, 32, 32), (128, 128), interpolation=cv2.INTER_LINEAR) // 4
    assert among_others(*(shape + noise(seed, 128, 128) // 10 for seed in range(2, 10))) == []
