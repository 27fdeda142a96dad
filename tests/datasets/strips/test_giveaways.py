"""Marks and backgrounds here show the same texture and differ only in how they were exposed and saved.

Whatever still tells the classes apart after composing is therefore a giveaway.
"""

from dataclasses import replace

import numpy as np
import pytest

from bench.core.images import read_image
from bench.core.sequences import cut_tiles
from bench.datasets.strips.loading import load_strip_data
from bench.datasets.strips.recipe import StripRecipe
from bench.scoring.roc import area_under_roc
from tests.support.strips import fill, save, texture

SIDE = 48
CHANCE = pytest.approx(0.5, abs=0.1)


def brightness(tiles):
    return tiles.mean()


def unevenness(tiles):
    return tiles.mean(axis=(1, 2)).std()


def contrast(tiles):
    return tiles.std(axis=(1, 2)).mean()


def seams(tiles):
    return np.abs(tiles[1:, :, 0] - tiles[:-1, :, -1]).mean()


def fine_detail(tiles):
    """JPEG removes it."""
    finest = np.diff(np.diff(tiles, 2, axis=1), 2, axis=2)
    return (finest.std(axis=(1, 2)) / tiles.std(axis=(1, 2))).mean()


def blockiness(tiles):
    """Steps on JPEG's grid against those off it, both ways, away from the faded seams."""
    inner = tiles[:, 8:-8, 8:-8]
    steps = np.abs(np.diff(inner, axis=2)) + np.abs(np.diff(inner, axis=1)).swapaxes(1, 2)
    return steps[:, :, 7::8].mean() / steps.mean()


def similarity(tiles):
    """Of the two tiles that are most alike, wherever their content lies."""
    spectra = np.fft.rfft2(tiles - tiles.mean(axis=(1, 2), keepdims=True))
    return np.sort(np.corrcoef(np.abs(spectra).reshape(len(tiles), -1)).ravel())[-len(tiles) - 1]


def separation(clue, labels, samples):
    return area_under_roc(np.array(labels), np.array([clue(tiles.astype(float)) for tiles in samples]))


def strip_separation(clue, strips):
    return separation(clue, strips.labels, map(cut_tiles, strips))


def with_tests(data, size):
    return replace(data, recipe=StripRecipe(size, test=400, held_out_families=100)).tests()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("giveaways")
    fill(root / "marks", 400, seed=1, mean=90, contrast=10)
    rng = np.random.default_rng(2)
    for number in range(400):
        save(root / "backgrounds" / f"{number}.jpg", texture(rng, mean=160, contrast=12), quality=85)
    return root


@pytest.fixture(scope="module")
def photographed(folder):
    return with_tests(load_strip_data(str(folder), "smoke"), SIDE)


@pytest.mark.parametrize("clue", [brightness, contrast, fine_detail, blockiness])
def test_the_clue_does_tell_the_source_pictures_apart(folder, clue):
    paths = sorted(folder.glob("*/*"))
    labels = [path.parent.name == "marks" for path in paths]
    assert (
        abs(separation(clue, labels, (read_image(path, 1).transpose(2, 0, 1) for path in paths)) - 0.5) > 0.2
    )


@pytest.mark.parametrize("test", ["paper", "strong_scale", "aperiodic"])
@pytest.mark.parametrize(
    "clue", [brightness, unevenness, contrast, seams, fine_detail, blockiness, similarity]
)
def test_no_clue_survives_composing(photographed, test, clue):
    assert strip_separation(clue, photographed[test]) == CHANCE


@pytest.mark.parametrize("clue", [brightness, unevenness, seams])
def test_simulated_strips_give_nothing_away(clue):
    for strips in with_tests(load_strip_data(None, "smoke"), 32).values():
        assert strip_separation(clue, strips) == CHANCE


def test_no_strip_holds_a_tile_twice_even_from_a_batch_of_one_picture(photographed):
    for strips in photographed.values():
        assert all(len({tile.tobytes() for tile in cut_tiles(strip)}) == 10 for strip in strips)


@pytest.mark.parametrize("clue", [brightness, unevenness, contrast, seams, blockiness])
def test_x_sdd_gives_nothing_away(real_data, clue):
    real_data("x_sdd")
    assert strip_separation(clue, with_tests(load_strip_data("x_sdd", "smoke"), 128)["paper"]) == CHANCE
