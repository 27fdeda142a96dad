import pytest
import safetensors.torch
import torch
import torchvision

from bench.adapters.common import feature_cache
from bench.adapters.common.settings import TrunkSettings
from bench.adapters.common.trunk import Trunk
from bench.adapters.millnet.detector import MillnetDetector
from bench.adapters.protocol import Setup, Training
from bench.cards.models import model_card
from bench.cards.suites import suite_card
from bench.core.errors import BadInput
from bench.core.folders import cache
from bench.running.planning.imports import import_class
from bench.running.planning.settings import resolve
from tests.support.spots import spots

STRIDES = (4, 8, 16, 32)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    torch.manual_seed(0)
    network, path = torchvision.models.resnet18().eval(), tmp_path_factory.mktemp("trunk") / "r18.safetensors"
    safetensors.torch.save_file(network.state_dict(), path)
    return network, str(path)


def started(weights, channels=1, **settings):
    trunk = Trunk(TrunkSettings(backbone="resnet18", weights=weights, **settings), channels, STRIDES)
    with torch.no_grad():
        trunk.start()
    return trunk


def images(count=2, channels=1):
    return torch.randint(256, (count, 64, 96, channels), dtype=torch.uint8)


@pytest.mark.parametrize("frozen", [-1, 0, 2, 4])
def test_its_maps_are_the_networks_own_wherever_it_is_frozen(resnet, frozen):
    network, weights = resnet
    trunk, batch = started(weights, 3, frozen_stages=frozen).eval(), images(channels=3)
    latest = network.maxpool(network.bn1(network.conv1(trunk.pixels(batch))).relu())
    for number, level in enumerate(trunk(batch), start=1):
        latest = getattr(network, f"layer{number}")(latest)
        torch.testing.assert_close(level, latest)
        assert level.requires_grad == (number > frozen)
    assert trunk.backbone.conv1.weight.requires_grad == (frozen < 0)
    assert trunk.train().backbone.bn1.training == (frozen < 0)


@pytest.mark.parametrize("name", ["resnet18", "convnext_atto", "mobilenetv3_small_050", "test_vit"])
@pytest.mark.parametrize("stages", [3, 4])
def test_any_backbone_gives_the_strides_and_depths_that_it_says(name, stages):
    trunk = Trunk(TrunkSettings(backbone=name, weights="random", backbone_stages=stages), 1, STRIDES)
    shapes = [level.shape[1:] for level in trunk(images())]
    assert shapes == [
        (depth, 64 // stride, 96 // stride) for depth, stride in zip(trunk.channels, STRIDES, strict=True)
    ]


def test_a_wrong_name_or_wrong_weights_are_refused(resnet):
    with pytest.raises(BadInput, match="Did you mean 'resnet18'"):
        Trunk(TrunkSettings(backbone="resnet_18"), 1, STRIDES)
    with pytest.raises(BadInput, match="are not for mobilenetv3_small_050"):
        Trunk(TrunkSettings(backbone="mobilenetv3_small_050", weights=resnet[1]), 1, STRIDES).start()
    with pytest.raises(ValueError, match="pattern"):
        TrunkSettings(backbone="local-dir:/somewhere")


def test_cached_features_follow_the_pixels_and_the_weights(resnet, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    trunk, batch = started(resnet[1], frozen_stages=4), images(3)

    def through_cache(batch):
        with trunk.caching(batch, 10) as kept:
            levels = trunk(batch)
        torch.testing.assert_close(levels, trunk(batch), rtol=1e-3, atol=1e-3)
        return kept.saved_seconds

    assert not through_cache(batch)
    assert through_cache(torch.cat([batch[1:], images(1)])) > 0
    for path in cache("trunk_features").iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert not through_cache(batch)
    trunk.backbone.conv1.weight.mul_(2)
    assert not through_cache(batch)


def test_a_backbone_that_is_frozen_whole_caches_each_choice_of_stages_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    batch = images()
    for stages in 3, 4:
        torch.manual_seed(0)
        settings = TrunkSettings(backbone="test_efficientnet", backbone_stages=stages, frozen_stages=4)
        trunk = Trunk(settings, 1, STRIDES)
        with trunk.caching(batch, 10):
            levels = trunk(batch)
        torch.testing.assert_close(levels, trunk(batch), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("given", "start"),
    [
        ({}, "ImageNet"),
        ({"weights": "timm/resnet18.a1_in1k"}, "ImageNet"),
        ({"backbone": "resnet18.fb_swsl_ig1b_ft_in1k"}, ""),
        ({"weights": "steel_in1k.pth"}, ""),
        ({"weights": "random"}, ""),
    ],
)
def test_a_start_is_called_imagenet_by_its_weights(given, start):
    settings = {"backbone": "resnet18.tv_in1k", "backbone_stages": 2, "strides": [8]} | given
    assert MillnetDetector(Setup(settings, ("a",))).describe().pretrained_on == start


def test_the_cache_keeps_to_its_size(resnet, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(feature_cache, "LARGEST_CACHE", 300_000)
    trunk = started(resnet[1], frozen_stages=4)
    with trunk.caching(images(), 1000) as kept:
        assert kept is None
    for _ in range(3):
        with trunk.caching(images(), 2):
            trunk(images())
    assert 150_000 < sum(path.stat().st_size for path in cache("trunk_features").iterdir()) <= 300_000


@pytest.mark.parametrize("model", ["millnet", "faster_rcnn", "scfpn", "ssd", "yolov3", "yolov4", "yolo11n"])
def test_a_detector_trains_on_the_trunk_and_reloads(model, resnet, tmp_path):
    card, samples = model_card(model), spots(tmp_path, 3)
    brief = {"weights": resnet[1], "steps": 2, "batch_size": 2, "crop": 64, "min_score": 0.0}
    setup = Setup(resolve(card, suite_card("custom"), "quick", brief).values, ("a", "b"))
    adapter, again = (import_class(card.adapter, card.folder)(setup) for _ in range(2))
    adapter.fit(samples, [], Training(tmp_path, lambda *progress: None))
    adapter.save(tmp_path)
    again.load(tmp_path)

    trained = again.trunk.backbone
    assert torch.equal(trained.layer2[1].conv1.weight, resnet[0].layer2[1].conv1.weight)
    assert not torch.equal(trained.layer3[1].conv1.weight, resnet[0].layer3[1].conv1.weight)
    assert again.describe().backbone == "ResNet-18 (3 stages)"
    found = again.predict(samples[0].read())
    assert len(found.scores) and (found.boxes == adapter.predict(samples[0].read()).boxes).all()
