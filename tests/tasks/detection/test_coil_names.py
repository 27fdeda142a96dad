import numpy as np
import pytest

from bench.tasks.detection.predict.coils import frame_size, numbered_runs


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a_08.png", "a_09.png", "a_11.png", "b_0.png", "b_1.png"], {"a": [0, 1, 3], "b": [0, 1]}),
        (["1.png", "2.png"], {"coil": [0, 1]}),
        (["c7/0001_top.tif", "c7/0002_top.tif", "notes.png"], {"c7_top": [0, 1]}),
        (["a_1.png", "a_1.tif", "a_2.png"], {}),
        (["a_100.png", "a_200.png", "a_300.png"], {}),
        (["a_1.png", "a_2.png", "a_3.png", "a_20240101.png"], {}),
        (["a_1.png"], {}),
    ],
)
def test_frames_are_names_that_count_up(names, expected):
    assert {name: frames.tolist() for name, (_, frames) in numbered_runs(names, False).items()} == expected


def test_only_the_last_frame_may_be_shorter():
    images = np.arange(4)
    assert frame_size(images, {0: (9, 5), 2: (9, 5), 3: (4, 5)}) == (9, 5)
    assert frame_size(images, {0: (9, 5), 1: (4, 5), 3: (9, 5)}) is None
    assert frame_size(images, {}) is None
