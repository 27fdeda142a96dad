from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from bench.training.batches import Batches, canvas_size
from bench.training.frames import FrameStore
from bench.training.settings import BatchSettings
from tests.support.spots import BACKGROUND, SHADES, spots


def draw(samples, steps=(0,), seed=0, **settings):
    settings = BatchSettings(**settings)
    with closing(FrameStore(samples)) as frames:
        return list(map(Batches(frames, settings, seed, canvas_size(samples, settings)), steps))


@pytest.mark.parametrize(
    "settings",
    [{}, {"scale": 2}, {"crop": 64}, {"transpose": True}, {"scale_jitter": 0.3}, {"mosaic": 1, "scale": 1.5}],
)
def test_boxes_follow_their_pixels(tmp_path, settings):
    (batch,) = draw(spots(tmp_path, 5), batch_size=24, **settings)
    checked = 0
    for image, boxes, labels in zip(*batch, strict=True):
        for box, label in zip(boxes[labels >= 0].tolist(), labels[labels >= 0], strict=True):
            left, top, right, bottom = map(round, box)
            assert (image[top + 1 : bottom - 1, left + 1 : right - 1] == SHADES[label]).all()
            checked += 1
    assert checked >= 20


def test_native_crops_are_exact_and_tightly_boxed(tmp_path):
    (batch,) = draw(spots(tmp_path, 3), batch_size=8, transpose=True, crop=96)
    assert set(batch.images.unique().tolist()) == {BACKGROUND, *SHADES}
    (batch,) = draw(spots(tmp_path, 3), batch_size=8, crop=0)
    for image, boxes in zip(batch.images, batch.boxes, strict=True):
        rows, columns = np.nonzero(image[..., 0].numpy() == SHADES[0])
        assert boxes[0].tolist() == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def test_wide_frames_give_crops_of_defects_and_of_clean_steel(tmp_path):
    (batch,) = draw(spots(tmp_path, 2, 512, 2048), batch_size=100, crop=64, defect_share=0.7)
    assert batch.images.shape == (100, 64, 64, 1)
    assert 55 <= (batch.labels >= 0).any(1).sum() <= 85


def test_a_batch_depends_on_the_seed_and_the_step_alone(tmp_path):
    samples = spots(tmp_path, 6)
    _, later = draw(samples, steps=(0, 5), mosaic=0.5)
    (alone,) = draw(samples, steps=(5,), mosaic=0.5)
    (other,) = draw(samples, steps=(5,), seed=1, mosaic=0.5)
    assert torch.equal(later.images, alone.images)
    assert not torch.equal(later.images, other.images)


def test_an_epoch_holds_each_image_once(tmp_path):
    samples = spots(tmp_path, 6)
    batches = draw(samples, steps=(0, 1), batch_size=3, flips=False, crop=0)
    seen = sorted(boxes.tolist() for batch in batches for boxes in batch.boxes)
    assert seen == sorted(sample.boxes.tolist() for sample in samples)


def test_mostly_clean_data_still_shows_its_defects(tmp_path):
    marked, *others = spots(tmp_path, 20)
    clean = [replace(sample, boxes=sample.boxes[:0], labels=sample.labels[:0]) for sample in others]
    (batch,) = draw([marked, *clean], batch_size=38, crop=0)
    assert (batch.labels >= 0).any(1).sum() == 19
