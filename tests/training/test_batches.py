from contextlib import closing
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import torch
from scipy import ndimage

from bench.core.detection import Sample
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


def test_light_jitter_varies_contrast_and_brightness_within_its_range_and_moves_no_box(tmp_path):
    options = {"batch_size": 200, "crop": 0, "flips": False}
    samples = spots(tmp_path, 1)
    (plain,), (jittered,) = draw(samples, **options), draw(samples, light_jitter=0.2, **options)
    assert torch.equal(jittered.boxes, plain.boxes)
    before, after = plain.images[0].numpy(), jittered.images.numpy().astype(float)
    background, light, dark = (after[:, before == shade] for shade in (BACKGROUND, *SHADES))
    assert not any(np.ptp(pixels, axis=1).any() for pixels in (background, light, dark))

    brightness = background[:, 0] / BACKGROUND - 1
    unclipped = dark[:, 0] > 0
    contrast = ((background - dark[:, :1])[:, 0] / (BACKGROUND - SHADES[1]) - 1)[unclipped]
    for change in (brightness, contrast):
        assert -0.21 < change.min() < -0.15 and 0.15 < change.max() < 0.21
    # Bright pixels saturate. In uint8 arithmetic they would wrap round to black.
    assert light.max() == 255 and (light[:, 0] > background[:, 0]).all()


def long_defects(folder):
    """A frame with a dark weld, a bright scratch beside it, and a bright pit."""
    image = np.full((1000, 2048), BACKGROUND, np.uint8)
    boxes = np.array([[0, 960, 2048, 980], [701, 3, 705, 930], [300, 400, 315, 415]])
    for (left, top, right, bottom), shade in zip(boxes, (14, 214, 214), strict=True):
        image[top:bottom, left:right] = shade
    PIL.Image.fromarray(image).save(folder / "frame.png")
    return [Sample("frame", folder / "frame.png", 2048, 1000, boxes.astype(float), np.arange(3), "frame")]


@pytest.mark.parametrize("settings", [{}, {"transpose": True}, {"scale": 0.8, "scale_jitter": 0.2}])
def test_a_long_defect_is_learnt_whole_and_its_box_follows_its_pixels(tmp_path, settings):
    views = [(3, 1 / 16), (1 / 16, 1)]
    (batch,) = draw(long_defects(tmp_path), batch_size=60, crop=192, squeezed_views=views, **settings)
    assert np.bincount(batch.labels[batch.labels >= 0]).min() >= 6
    for image, boxes, labels in zip(*(part.numpy() for part in batch), strict=True):
        for box, label in zip(boxes[labels >= 0], labels[labels >= 0], strict=True):
            if box.min() == 0 or box.max() == 192:
                continue
            signal = (image[..., 0].astype(float) - BACKGROUND) * (1 if label else -1) / 100
            left, top, right, bottom = (box + np.array([-2, -2, 3, 3])).clip(0).astype(int)
            signal = signal[top:bottom, left:right].clip(0)
            assert signal.sum() == pytest.approx(np.prod(box[2:] - box[:2]), rel=0.08)
            centre = np.array(ndimage.center_of_mass(signal)[::-1]) + 0.5 + (left, top)
            assert centre == pytest.approx((box[:2] + box[2:]) / 2, abs=0.4)
    assert (batch.boxes[..., 2:] - batch.boxes[..., :2]).max() <= 129


def test_distinct_crops_are_each_seen_once_in_a_round(tmp_path):
    settings = BatchSettings(batch_size=4, distinct_crops=12, scale_jitter=0.2, light_jitter=0.3)
    batches = Batches(FrameStore(spots(tmp_path, 5)), settings, 0, (64, 64))
    crops = [image.numpy().tobytes() for step in range(6) for image in batches(step).images]

    assert len(set(crops)) == 12
    assert set(crops[:12]) == set(crops[12:]) and crops[:12] != crops[12:]
