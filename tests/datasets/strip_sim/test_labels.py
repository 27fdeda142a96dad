"""Labels are honest: each labelled defect can be seen, and nothing without a label is a defect."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from bench.datasets.strip_sim.coil import Coil
from bench.datasets.strip_sim.layout import Layout
from bench.datasets.strip_sim.recipe import CLASSES, FROZEN, HEIGHT

SIDE = 160


@pytest.fixture(scope="module")
def bare(frames):
    """The same frames with the same noise and water, but no defects and no clutter."""
    coil = Coil(FROZEN, "val", 0, len(frames))
    coil.defects = lambda number: []
    coil.clutter = lambda number, defects: []
    return [coil.frame(number).image[:, :, 0].astype(np.float32) for number in range(len(frames))]


def signal_to_noise(image, bare, box, rng):
    """A matched filter's response to a defect, in standard deviations of its response to sound steel."""
    left, top = np.maximum(box[:2], (box[:2] + box[2:] - SIDE) // 2)
    width, height = np.minimum(box[2:] - box[:2], SIDE)
    window = np.s_[top : top + height, left : left + width]
    template = image[window] - bare[window]
    template -= template.mean()
    corners = rng.integers((0, 500), (HEIGHT - height, 3400), (200, 2))
    noise = np.std([np.vdot(template, bare[y : y + height, x : x + width]) for y, x in corners])
    return np.vdot(template, template) / noise


def test_every_labelled_defect_stands_out_from_the_steel(frames, bare):
    rng = np.random.default_rng(0)
    ratios = {name: [] for name in CLASSES}
    for frame, steel in zip(frames, bare, strict=True):
        for box, label in zip(frame.boxes, frame.labels, strict=True):
            ratios[CLASSES[label]].append(signal_to_noise(frame.image[:, :, 0], steel, box, rng))
    assert min(ratios.pop("roll_mark")) > 3
    for name, own in ratios.items():
        assert min(own) > 5, name


def test_each_class_has_faint_defects_and_plain_ones(coil):
    defects = [defect for number in range(coil.frames) for defect in coil.defects(number)]
    for name, (faintest, strongest, _) in FROZEN.difficulty.items():
        contrasts = [np.abs(placed.stamp).max() for own, placed in defects if own == name]
        assert 0.8 * faintest < min(contrasts) < np.sqrt(faintest * strongest) < max(contrasts) <= strongest


def test_whatever_shows_outside_the_labelled_boxes_is_clutter(coil, frames, bare):
    for number, (frame, steel) in enumerate(zip(frames, bare, strict=True)):
        change = np.abs(frame.image[:, :, 0] - steel) / np.maximum(steel, 60)
        clutter = [placed.box for _, placed in coil.clutter(number, coil.defects(number))]
        for left, top, right, bottom in clutter:
            assert change[top:bottom, left:right].max() > 0.03
        for left, top, right, bottom in [*frame.boxes, *clutter]:
            change[max(top - 10, 0) : bottom + 10, max(left - 10, 0) : right + 10] = 0
        # The stub of a roll mark that the end of the frame cuts has no label.
        assert change[15:-15].max() < min(one.faintest for one in FROZEN.difficulty.values())


def test_nothing_covers_more_than_a_sliver_of_a_defect(coil):
    crossings = 0
    for number in range(coil.frames):
        defects = coil.defects(number)
        for (name, own), (_, other) in product(defects, defects + coil.clutter(number, defects)):
            shared = np.minimum(own.box[2:], other.box[2:]) - np.maximum(own.box[:2], other.box[:2])
            if other is not own and (shared > 0).all():
                assert name in ("scratch", "weld")
                assert shared.prod() < 0.25 * (own.box[2:] - own.box[:2]).prod()
                crossings += 1
    assert crossings


def test_clean_frames_hold_look_alikes_of_every_class():
    sound = Coil(FROZEN, "train", 3, 16)
    clean = [number for number in range(sound.frames) if not sound.defects(number)]
    counts = Counter(name for number in clean for name, _ in sound.clutter(number, []))
    assert counts.keys() == set(CLASSES) - {"roll_mark"}
    assert not len(sound.frame(clean[0]).boxes)


def test_what_finds_no_room_is_left_out():
    rng, layout = np.random.default_rng(0), Layout([], 500, 500)
    for _ in range(2):
        layout.add(rng, "wave", np.ones((HEIGHT, 100)))
    assert [placed.box.tolist() for _, placed in layout.features] == [[450, 0, 550, HEIGHT]]
