from collections import Counter

import cv2
import pytest

from bench.datasets.splits import overlaps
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
    monkeypatch.setattr(overlaps, "SAMPLED_PIXELS", 10**9)
    (whole,), _ = search(512, 2048, count=2)
    assert sampled.correlation == pytest.approx(whole.correlation, abs=0.002)
