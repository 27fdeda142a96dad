from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from safetensors.torch import save_file

from bench.adapters.periodic.adapter import StripClassifier
from bench.adapters.periodic.features import frozen_features
from bench.adapters.periodic.settings import StripSettings
from bench.adapters.periodic.trunk import vgg16
from bench.adapters.protocol import Setup, Training
from bench.cards.models import model_card
from bench.cards.profiles import PROFILES
from bench.core.errors import BadInput
from bench.core.folders import cache
from bench.core.sequences import CLASSES, Strips
from bench.datasets.strips.loading import load_strip_data
from bench.running.planning.division import departures
from bench.running.planning.settings import resolve
from bench.runtimes.switching import use_runtime
from tests.adapters.periodic.rate_search import SUITE, best_rates
from tests.support.strips import classifier_settings

MODELS = ("vgg16", "vgg16_lstm", "vgg16_lstm_attention", "period_scan")
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")),
]


@pytest.fixture(scope="module")
def strips():
    return load_strip_data(None, "smoke").train("original")


@pytest.fixture(scope="module")
def weights_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "vgg.safetensors"
    save_file(vgg16(1, 1.0).state_dict(prefix="features."), path)
    return str(path)


def build(model, profile="smoke", seed=0, device="cpu", **changes):
    settings = classifier_settings(model, profile) | changes
    return StripClassifier(Setup(settings, CLASSES, seed=seed, device=device))


def fitted(model, strips, folder, **options):
    adapter = build(model, **options)
    adapter.fit(strips, strips, Training(folder))
    return adapter


def scores(adapter, strips):
    return np.array([adapter.predict(strip).score for strip in strips])


def first(strips, count):
    return Strips(strips.pool, strips.layout[:count], strips.labels[:count], strips.groups[:count])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", MODELS)
def test_it_learns_a_few_strips_and_predicts_the_same_once_loaded(model, device, strips, tmp_path):
    adapter = fitted(model, strips, tmp_path, device=device, steps=150)
    before = scores(adapter, strips)
    assert ((before >= 0.5) == strips.labels).mean() >= 0.95
    adapter.save(tmp_path)
    loaded = build(model, seed=1, device=device)
    loaded.load(tmp_path)
    assert np.array_equal(scores(loaded, strips), before)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("profile", ["standard", "paper"])
@pytest.mark.parametrize("model", MODELS)
def test_the_large_profiles_fine_tune_the_whole_trunk(model, profile, device, strips, tmp_path):
    small = {"weights": "random", "width": 1 / 16, "tile_size": 64, "steps": 2, "batch_size": 2, "hidden": 8}
    adapter = build(model, profile, device=device, warmup_steps=0, **small)
    layer = adapter.model.backbone.features[0]
    before = layer.weight.clone()
    adapter.fit(first(strips, 4), strips, Training(tmp_path))
    assert not torch.equal(layer.weight, before)
    assert 0 <= adapter.predict(strips[0]).score <= 1


@pytest.mark.parametrize("model", MODELS)
def test_cached_features_are_what_the_whole_network_sees(model, strips, tmp_path):
    adapter = fitted(model, strips, tmp_path, precision="fp32", tile_size=64, steps=10)
    features = frozen_features(adapter.model.backbone, strips, adapter.settings)
    from_features = adapter.model.classify(features.vectors[features.rows.ravel()]).logits.sigmoid()
    assert scores(adapter, strips) == pytest.approx(from_features.detach().numpy(), abs=1e-4)


def test_features_are_shared_between_models_but_not_between_data(strips, weights_file, tmp_path):
    jobs = count()

    small = {"weights": weights_file, "width": 1, "blocks": 1, "slices": "max", "steps": 1}

    def reused(model, strips, job=None, **changes):
        folder = tmp_path / str(job or next(jobs))
        adapter = fitted(model, strips, folder, **small, **changes)
        return adapter.describe().details["cached_seconds"] > 0

    assert not reused("vgg16_lstm", strips, job="resumed", checkpoint_seconds=0)
    assert not reused("vgg16_lstm", strips, job="resumed")
    assert reused("vgg16_lstm", strips, job="without a checkpoint")
    assert not (tmp_path / "without a checkpoint").exists()
    assert reused("vgg16_lstm_attention", first(strips, 8))
    assert not reused("vgg16_lstm", replace(strips, pool=255 - strips.pool))
    assert reused("vgg16", strips)
    assert not reused("vgg16", strips, squeezed=True)
    assert not reused("vgg16", first(strips, 8), squeezed=True)
    for file in cache("features").iterdir():
        file.write_bytes(file.read_bytes()[:-1])
    assert [reused("vgg16", strips), reused("vgg16", strips)] == [False, True]


@pytest.mark.parametrize(("model", "frozen"), [("vgg16", True), ("vgg16_lstm", True), ("vgg16_lstm", False)])
def test_the_compiled_trunk_gives_the_same_scores(model, frozen, strips, tmp_path):
    few = first(strips, 4)
    adapter = fitted(model, few, tmp_path, frozen=frozen, tile_size=64, steps=2, batch_size=2)
    expected = scores(adapter, few)
    use_runtime(adapter, "onnx", "fp32")
    assert scores(adapter, few) == pytest.approx(expected, abs=1e-4)


def test_a_seed_repeats_and_another_differs(strips, tmp_path):
    runs = [
        scores(fitted("vgg16_lstm", strips, tmp_path, seed=seed, steps=5, dropout=0.2), strips)
        for seed in (0, 0, 1)
    ]
    assert np.array_equal(runs[0], runs[1]) and not np.array_equal(runs[0], runs[2])


def test_attention_is_spread_over_the_ten_tiles(strips, tmp_path):
    attention = fitted("vgg16_lstm_attention", strips, tmp_path, steps=5).predict(strips[0]).attention
    assert attention.shape == (10,) and attention.sum() == pytest.approx(1)


def test_period_scan_learns_without_knowing_which_tiles_hold_a_mark(strips, tmp_path):
    adapter = fitted("period_scan", first(strips, 32), tmp_path, steps=150)
    verdicts = [adapter.predict(strip) for strip in strips]
    assert np.mean([verdict.period is not None for verdict in verdicts] == strips.labels) >= 0.9


@pytest.mark.parametrize("shape", [(32, 300, 1), (320, 32, 1), (32, 320, 3), (0, 0, 1)])
def test_a_strip_of_the_wrong_shape_is_refused(shape):
    with pytest.raises(BadInput, match=f"10 square grey tiles in a row.*{shape[1]}x{shape[0]}"):
        build("vgg16_lstm").predict(np.zeros(shape, np.uint8))


@pytest.mark.parametrize("model", MODELS)
def test_only_smoke_goes_without_imagenet_weights(model):
    pretrained = [StripSettings(**classifier_settings(model, profile)).pretrained for profile in PROFILES]
    assert pretrained == [False, True, True, True]


@pytest.mark.parametrize("model", MODELS)
def test_at_quick_each_card_keeps_the_recipe_and_its_best_rate(model):
    def leaves(**changes):
        settings = resolve(model_card(model), SUITE, "quick", changes)
        return departures(model_card(model), settings, SUITE, "quick", lambda *_: {})

    assert leaves() == {} and leaves(blocks=1) == {"blocks": 1}
    assert classifier_settings(model, "quick")["learning_rate"] == best_rates()[model]


def test_the_plain_cnn_sees_the_features_that_the_lstm_does(strips):
    plain, lstm = (build(model).model.backbone for model in ("vgg16", "vgg16_lstm"))
    tiles = torch.tensor(strips.pool[:10])
    assert torch.equal(plain(tiles), lstm(tiles))


def test_the_curve_scores_as_predict_does(strips, weights_file, tmp_path):
    adapter = build("vgg16_lstm", weights=weights_file, width=1, blocks=1, slices="max", steps=100)
    curve = {}

    def validate(step, steps, predict):
        curve[step] = predict(strips[0]).score

    adapter.fit(first(strips, 8), strips, Training(tmp_path, validate=validate))
    assert curve[20] != curve[100] == pytest.approx(adapter.predict(strips[0]).score, abs=1e-3)


def test_paper_trains_for_twenty_epochs_unless_steps_cut_it_short():
    paper = classifier_settings("vgg16_lstm", "paper")
    assert StripSettings(**paper).steps_for(15_000) == 20 * 15_000 / paper["batch_size"]
    assert StripSettings(**paper, steps=7).steps_for(15_000) == 7
    with pytest.raises(ValidationError, match="steps or of epochs"):
        StripSettings(**paper | {"epochs": 0})
