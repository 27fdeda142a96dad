from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from bench.adapters.common.settings import DetectorSettings
from bench.core.detection import Sample
from bench.training.data_defaults import fit_to_data
from bench.training.views import PLAIN, fits

FRAME = (2048, 1000)
PITS, WELDS, SCRATCHES = [(15, 15)] * 50, [(2048, 20)] * 5, [(4, 1000)] * 5


def resolved(size, *classes, profile="quick", **given):
    """The settings for images of `size`, given the widths and heights of each class's boxes."""
    samples = [
        Sample("", Path(), *size, np.array([[0, 0, *sides]], float), np.array([label]), "")
        for label, own in enumerate(classes)
        for sides in own
    ]
    clean = Sample("", Path(), *size, np.zeros((0, 4)), np.zeros(0, np.int64), "")
    settings = DetectorSettings(**given).model_dump(mode="json")
    derived = fit_to_data(settings, given, [*samples, clean], profile)
    assert not derived.keys() & {key for key, value in given.items() if value != "auto"}
    return DetectorSettings(**settings | derived)


def test_welds_and_scratches_get_a_view_each_and_pits_keep_their_pixels():
    settings = resolved(FRAME, PITS, WELDS, SCRATCHES)
    assert (settings.scale, settings.crop) == (1, 192)
    assert settings.squeezed_views == ((4, 1 / 16), (1 / 32, 1))


@pytest.mark.parametrize("profile", ["smoke", "quick", "standard", "paper"])
@pytest.mark.parametrize("given", [{}, {"crop": 0}, {"crop": 128}, {"tile": 192}, {"scale": 0.5}])
def test_all_but_a_stray_defect_have_a_view_that_holds_them_whole(profile, given):
    scratches = [(width, length) for width in (3, 9, 90) for length in range(40, 1001, 60)]
    classes = PITS, WELDS, scratches, [(1500, 900)]
    settings = resolved(FRAME, *classes, profile=profile, **given)
    sides = np.concatenate(classes) * settings.scale
    held = [fits(sides, view, settings.longest_box) for view in (PLAIN, *settings.squeezed_views)]
    assert (~np.any(held, axis=0)).sum() <= 0.03 * len(scratches)
    assert settings.longest_box <= (settings.tile or settings.crop or np.inf)


@pytest.mark.parametrize(
    ("size", "classes", "given"),
    [
        ((640, 640), [[(30, 35)] * 99 + [(40, 260)]], {"crop": 128}),
        ((200, 200), [[(200, 200), (10, 200), (20, 20)]], {}),
        ((200, 200), [[(200, 200), (10, 200), (20, 20)]], {"crop": 0, "scale": 2.08}),
        ((200, 200), [[(200, 200), (10, 200), (20, 20)]], {"tile": 128}),
        (FRAME, [], {}),
    ],
    ids=["one stray long box", "small images", "enlarged small images", "small tiles", "no boxes"],
)
def test_data_without_long_defects_pays_for_no_views(size, classes, given):
    settings = resolved(size, *classes, **given)
    assert (settings.squeezed_views, settings.scale) == ((), given.get("scale", 1))


@pytest.mark.parametrize(("profile", "side"), [("quick", 192), ("standard", 448)])
@pytest.mark.parametrize("size", [(100, 100), (200, 200), (400, 400), (1600, 256), (4096, 1024)])
@pytest.mark.parametrize("share", [0.05, 0.3, 1])
def test_a_training_image_costs_about_the_same_on_any_data(profile, side, size, share):
    settings = resolved(size, [np.multiply(size, share)], profile=profile)
    canvas = np.minimum(np.multiply(size, settings.scale), settings.crop or np.inf)
    assert canvas.max() <= side + 32
    assert canvas.max() >= min(2 * max(size), side / 1.5)


@pytest.mark.parametrize(
    ("classes", "scale"),
    [([[(300, 320)]], 0.5), ([[(300, 320)] * 9, [(12, 12)]], 1), ([[(300, 6)]], 1), ([[(4, 4)]], 2)],
    ids=["all large", "one class small", "long but thin", "specks"],
)
def test_the_scale_follows_the_smallest_class(classes, scale):
    assert resolved(FRAME, *classes).scale == scale


def test_given_values_win():
    settings = resolved(FRAME, PITS, WELDS, crop=320, scale=0.75, squeezed_views=[])
    assert (settings.crop, settings.scale, settings.squeezed_views) == (320, 0.75, ())
    assert resolved(FRAME, PITS, crop="auto").crop == 192


def test_an_outside_adapters_own_scale_is_left_alone():
    sample = Sample("", Path(), *FRAME, np.array([[0.0, 0, 2048, 20]]), np.array([0]), "")
    assert fit_to_data({"scale": 3, "crop": "centre"}, (), [sample], "quick") == {}


@pytest.mark.parametrize("view", [(1, 1), (2, 1), (1, 0.3), (1.5, 0.25), (1, 0), (0.25,)])
def test_a_view_that_cannot_be_made_is_refused(view):
    with pytest.raises(ValidationError):
        DetectorSettings(squeezed_views=[view])
