"""Folders of tiles and strips, as a user of the periodic suite would bring them."""

import numpy as np
import PIL.Image
from scipy import ndimage

from bench.cards.models import model_card
from bench.cards.suites import suite_card


def texture(rng, height=48, width=48, mean=128, contrast=10):
    grain = ndimage.gaussian_filter(rng.normal(size=(height, width)), 0.8)
    return (mean + contrast * grain / grain.std()).round().clip(0, 255).astype(np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path, **options)


def fill(folder, count, seed, suffix=".png", **look):
    rng = np.random.default_rng(seed)
    for number in range(count):
        save(folder / f"{number}{suffix}", texture(rng, **look))


def tile_folders(root, batches=6, each=3, backgrounds=24):
    for batch in range(batches):
        fill(root / "marks" / f"roll {batch}", each, seed=batch)
    fill(root / "backgrounds", backgrounds, seed=100)
    return root


def strip_folders(root, count=10, seed=200):
    fill(root / "positive", count, seed, height=32, width=320)
    fill(root / "negative", count, seed + 1, height=32, width=320)
    return root


def classifier_settings(model, profile):
    """The recipe's, and the card's over them."""
    return suite_card("periodic").settings_for(profile) | model_card(model).settings_for(profile, "periodic")
