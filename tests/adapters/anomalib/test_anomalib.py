from importlib.util import find_spec

import numpy as np
import pytest
import torch

from bench.adapters.anomalib.adapter import AnomalibModel
from bench.adapters.anomalib.settings import AnomalibSettings
from bench.adapters.protocol import Setup, Training
from bench.cards.models import model_card
from bench.core import extras
from bench.core.errors import BadInput
from bench.tasks.anomaly.trial import AnomalyTrial
from tests.support.guides import write_guide_files

needs_extra = pytest.mark.skipif(not find_spec("anomalib"), reason="needs pip install '.[anomalib]'")


def fitted(folder, settings, losses=None):
    model = AnomalibModel(Setup(settings | {"weights": "random", "tile": 64, "max_tiles": 16}, ()))
    report = Training(folder, lambda step, steps, named: losses is not None and losses.extend(named.values()))
    model.fit(AnomalyTrial.make(folder, None).good, [], report)
    return model


def test_without_the_extra_one_message_gives_the_command(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(BadInput, match=r"anomalib's Padim needs the extra .*pip install '\.\[anomalib\]'"):
        AnomalibSettings(model="Padim").fetch()


@needs_extra
def test_a_wide_frame_is_tiled(tmp_path):
    model = fitted(tmp_path, model_card("padim").settings_for("smoke", "anomaly"))
    frame = np.random.default_rng(1).normal(128, 6, (64, 1024, 1))
    frame[24:36, 900:912] -= 90
    heat = model.predict(frame.astype(np.uint8)).heat
    assert heat.shape == (64, 1024) and abs(heat.max(axis=0).argmax() - 906) < 16


@needs_extra
def test_the_manuals_card_descends_for_its_steps_and_reloads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_guide_files(tmp_path, "anomaly.md")
    torch.manual_seed(0)
    losses, settings = [], model_card("stfpm").settings_for("quick", "anomaly") | {"steps": 5}
    model = fitted(tmp_path, settings, losses)
    assert len(losses) == 5 and losses[-1] < losses[0]
    model.save(tmp_path)
    again, image = AnomalibModel(model.setup), np.full((64, 64, 1), 90, np.uint8)
    again.load(tmp_path)
    assert again.predict(image).score == model.predict(image).score


@needs_extra
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "Padin"}, "Did you mean 'Padim'"),
        ({"model": "Padim", "arguments": {"layer": []}}, "Did you mean 'layers'"),
        ({"model": "Ganomaly"}, 'Set backbone = "native"'),
    ],
)
def test_a_wrong_card_is_explained(tmp_path, settings, message):
    with pytest.raises(BadInput, match=message):
        fitted(tmp_path, settings)
