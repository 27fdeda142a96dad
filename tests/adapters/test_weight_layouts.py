"""Stored weights outlive our code: they name no module or class of ours, and their layout stands."""

import hashlib
import json

import pytest
import safetensors

from bench.adapters.protocol import Setup
from bench.cards.models import model_card
from bench.running.planning.imports import import_class

TWO_STAGE = {"weights": "random", "depth": 18, "width": 8, "channels": 8, "hidden": 8}
STRIPS = {"weights": "random", "width": 1 / 16, "tile_size": 32, "hidden": 8, "steps": 1}
# Each digest is of the names and shapes that version 0.1.0 stored for these settings.
LAYOUTS = {
    "fpn": (TWO_STAGE, "b112ebe3"),
    "faster_rcnn": (TWO_STAGE | {"pyramid": False}, "1f3dbb18"),
    "ssd": ({"weights": "random", "width": 1 / 16, "tile": 64}, "1bdb387f"),
    "yolov4": ({"model": "yolov4.yaml", "width": 1 / 16, "depth": 0.1}, "7b0e7150"),
    "millnet": (
        {"weights": "random", "blocks": [1, 1, 1], "widths": [8, 8, 8], "strides": [8, 16]},
        "918b4f14",
    ),
    "vgg16": (STRIPS | {"head": "squeezed"}, "1ae5d8da"),
    "vgg16_lstm": (STRIPS | {"head": "lstm", "projection": 8}, "7c04b779"),
    "vgg16_lstm_attention": (STRIPS | {"head": "attention"}, "6428e6af"),
    "period_scan": (STRIPS | {"head": "period_scan"}, "57b62ca0"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_weights_are_stored_as_they_were_released(name, tmp_path):
    (settings, released), card = LAYOUTS[name], model_card(name)
    import_class(card.adapter, card.folder)(Setup(settings, ("a", "b"))).save(tmp_path)
    for file in tmp_path.iterdir():
        assert file.suffix in (".safetensors", ".json") and b"bench" not in file.read_bytes()
    with safetensors.safe_open(tmp_path / "weights.safetensors", "numpy") as stored:
        layout = json.dumps({key: stored.get_slice(key).get_shape() for key in sorted(stored.keys())})
    digest = hashlib.sha256(layout.encode()).hexdigest()[:8]
    assert digest == released, f"Earlier runs of {name} no longer load. Convert their weights in `load`."
